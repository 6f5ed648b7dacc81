"""Any task's output as plain text, where there is no state for the task's own view to show."""

import pprint
from collections.abc import Iterator
from typing import Any

import numpy as np

from spmdp_gym.data.tree import Tree


def one_line(output: Any) -> str:
    """A partial output, with a dot for what is still open."""
    if output is None:
        return "·"
    if isinstance(output, Tree):
        return f"{output.label}({' '.join(map(one_line, _children(output)))})"
    if isinstance(output, np.ndarray):
        output = output.tolist()
    if isinstance(output, set | frozenset):
        output = sorted(output, key=str)
    if not isinstance(output, list | tuple):
        return str(output) or "∅"
    parts = (
        ":".join(map(one_line, part)) if isinstance(part, list | tuple) else one_line(part)
        for part in output
    )
    return " ".join(parts) or "∅"


def outline(output: Any, indent: str = "") -> Iterator[str]:
    """A tree with a line for each element, a record as Python prints it, or else one line."""
    parts = output if isinstance(output, list) else [output]
    if any(isinstance(part, dict) for part in parts):
        yield from pprint.pformat(output, sort_dicts=False).splitlines()
        return
    if not isinstance(output, Tree):
        yield indent + one_line(output)
        return
    head = indent + output.label + "".join(f" {k}={v!r}" for k, v in output.attributes)
    children = _children(output)
    if len(children) == 1 and isinstance(children[0], str):
        yield f"{head}: {children[0]}"
        return
    yield head
    for child in children:
        yield from outline(child, indent + "  ")


def _children(tree: Tree) -> list[Tree | str]:
    """Without the document's spacing."""
    parts = (" ".join(each.split()) if isinstance(each, str) else each for each in tree.children)
    return [part for part in parts if part != ""]
