"""Simplification's features in words, for `explain`, `replay` and `play`. See `features`."""

from collections.abc import Iterable

from ...render.phrases import about, counted, joined, listed, shape
from ...render.scenes import quoted
from .features import NONE

_RELATIVES = {
    "": "this word",
    "head": "its head",
    "grand": "its head's head",
    "elder": "its left sibling",
    "younger": "its right sibling",
    "prev": "the previous word",
    "next": "the next word",
    "first": "its subtree's first word",
    "last": "its subtree's last word",
    "before": "the word before its subtree",
    "after": "the word after its subtree",
}
_FATES = {"yes": "was kept", "no": "was deleted", "<open>": "is undecided"}


def template_in_words(atoms: Iterable[tuple[str, str]]) -> str:
    """From each atom of a template, and its value."""
    return joined(_fact(atom, value) for atom, value in atoms)


def _fact(atom: str, value: str) -> tuple[str, str]:
    if atom == "length.kept":
        return "the output so far", f"has about {counted(int(value[:-1]) + 1, 'word')}"
    if atom == "length":
        return "the sentence", f"has {_band(int(value), 8, 6)} words"
    relative, _, attribute = atom.rpartition(".")
    return _RELATIVES[relative], "is missing" if value == NONE else _said(attribute, value)


def _said(attribute: str, value: str) -> str:
    match attribute:
        case "word":
            return f"is {quoted(value)}"
        case "kept":
            return _FATES[value]
        case "shape":
            return f"has the shape {shape(value)}"
        case "depth":
            return f"is at depth {value}{' or more' * (value == '7')} in the parse"
        case "size":
            return f"has a subtree of {about(value, 'word')}"
        case "place":
            return f"is at position {_band(int(value), 3, 12)}"
        case "side":
            return f"is to the {value} of its head"
        case "path":
            labels = reversed(value.replace(f"{NONE}>", "").split(">"))
            return f"is the {' of the '.join(labels)}"
        case "children":
            return f"has {'+'.join(value.split(',')) or 'no'} dependents"
        case "commas":
            sides = (side.split() for side in value.split(", "))
            counts = (f"{counted(count, 'comma', most=2)} {side}" for count, side in sides)
            return f"has {listed(counts)} it"
    return f"has the {attribute} {value}"


def _band(band: int, width: int, last: int) -> str:
    low = max(band * width, 1)
    return f"{low} or more" if band == last else f"{low} to {(band + 1) * width - 1}"
