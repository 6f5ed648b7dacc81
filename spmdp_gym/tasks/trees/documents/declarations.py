"""What the targets declare, which outputs must repeat to be valid against the same schema."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ....data.tree import Declarations, Tree


def fit_declarations(targets: Iterable[Tree]) -> Declarations:
    """The commonest DOCTYPE, and every prefix that an attribute's value uses."""
    found = [target.declarations for target in targets]
    doctypes = Counter(each.doctype for each in found if each.doctype)
    doctype = max(doctypes, key=doctypes.__getitem__, default="")
    values = dict(pair for each in reversed(found) for pair in each.value_prefixes)
    inner = {uri for each in found if each.doctype == doctype for uri in each.inner_namespaces}
    return Declarations(doctype, tuple(sorted(values.items())), tuple(sorted(inner)), bool(doctype))


def without_doctype(declarations: Declarations) -> Declarations:
    """What is left with `doctype=False`."""
    return Declarations(value_prefixes=declarations.value_prefixes)


def declarations_state(declarations: Declarations) -> dict[str, Any]:
    """The entry for a model file. Without declarations there is none, as in format 1."""
    return {"declarations": list(declarations[:3])} if any(declarations) else {}


def stored_declarations(state: dict[str, Any]) -> Declarations:
    """The reverse of `declarations_state`."""
    doctype, values, inner = state.get("declarations", ("", (), ()))
    pairs = tuple((prefix, uri) for prefix, uri in values)
    return Declarations(doctype, pairs, tuple(inner), bool(doctype))
