"""For the API reference: the comment beside an attribute is its description."""

from typing import Any

import griffe


class AttributeComments(griffe.Extension):
    """mkdocstrings finds this class by the path in `mkdocs.yml`."""

    def on_attribute_instance(self, *, attr: griffe.Attribute, agent: Any, **_: Any) -> None:
        if attr.docstring is None and isinstance(agent, griffe.Visitor) and attr.endlineno:
            line = agent.code.split("\n")[attr.endlineno - 1]
            if comment := line.partition("  # ")[2]:
                attr.docstring = griffe.Docstring(comment, parent=attr)
