"""Reads HTML as browsers do, with the Lexbor parser."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ...errors import InputError
from ..tree import Tree

_HIDDEN = frozenset({"script", "style", "template", "iframe", "noembed", "noframes"})


def page_tree(text: str, source: str, max_depth: int) -> Tree:
    """The page's elements and text."""

    def convert(element: LexborNode, depth: int) -> Tree:
        if depth > max_depth:
            raise InputError(f"{source}: nested deeper than the limit of {max_depth} elements.")
        children: list[Tree | str] = []
        for node in () if element.tag in _HIDDEN else element.iter(include_text=True):
            if node.is_element_node:
                children.append(convert(node, depth + 1))
            elif run := node.text_content:
                if children and isinstance(children[-1], str):
                    children[-1] += run
                else:
                    children.append(run)
        attributes = sorted((name, value or "") for name, value in element.attributes.items())
        return Tree(str(element.tag), tuple(children), tuple(attributes))

    root = LexborHTMLParser(text).root
    assert root is not None
    return convert(root, 1)
