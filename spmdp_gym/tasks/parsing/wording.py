"""The parser's features in words, for `explain`, `replay` and `play`. See `templates`."""

import re
from collections.abc import Mapping
from typing import Any

from ...render.phrases import counted, joined, listed, shape
from ...render.scenes import quoted
from .lexicon import NONE, RARE
from .templates import Template, parts

_RELATIVES = {
    "": "{}",
    "l": "the leftmost child of {}",
    "l2": "the 2nd leftmost child of {}",
    "r": "the rightmost child of {}",
    "r2": "the 2nd rightmost child of {}",
    "-": "the word before {}",
    "+": "the word after {}",
    "a": "the buffer's word that agrees with {}",
    "u": "the stack's word that agrees with {}",
}
_GAPS = {5: "5 to 7 words", 6: "8 to 12 words", 7: "13 or more words"}
_SIDES = {"l": "left", "r": "right"}
# The attributes that a word may lack. Any other is `NONE` only where there is no word.
_OPTIONAL = {"case": "case", "verb": "mood, voice or person"}
_SAID = {
    "tag": "has the tag {}",
    "label": "has the label {}",
    "case": "has the case {}",
    "verb": "has the mood, voice and person {}",
    "role": "has the tag and inflection {}",
    "feats": "has the features {}",
}


def node_in_words(node: str) -> str:
    """Such as `s0l`."""
    place = ("top" if node[0] == "s" else "first", "2nd", "3rd", "4th")[int(node[1])]
    return _RELATIVES[node[2:]].format(
        f"the {'stack' if node[0] == 's' else 'buffer'}'s {place} word"
    )


def template_in_words(template: Template, values: Mapping[str, Any]) -> str:
    """`values` has each atom's value. That of `ls` or `rs` is a list of labels."""
    facts = [(node_in_words(parts(atom)[0]), _said(atom, values[atom])) for atom in template]
    missing = {subject for subject, said in facts if said == "is missing"}
    return joined((who, "is missing" if who in missing else said) for who, said in facts)


def _said(atom: str, value: Any) -> str:
    _, other, attribute = parts(atom)
    if other:
        return _compared(attribute, value, node_in_words(other))
    if attribute in ("nl", "nr"):
        return f"has {counted(value, _SIDES[attribute[1]] + ' dependent')}"
    if attribute in ("ls", "rs"):
        side = _SIDES[attribute[0]]
        return f"has {'+'.join(value) or 'no dependent'} on its {side}"
    if value == NONE:
        return f"has no {_OPTIONAL[attribute]}" if attribute in _OPTIONAL else "is missing"
    if attribute in ("ahead", "phrase"):
        return _following(attribute, [tag for tag in value.split() if tag != NONE])
    if attribute in _SAID:
        return _SAID[attribute].format(value.removesuffix(f"+{NONE}"))
    if attribute == "kind":
        return _kind(value.replace(f"+{NONE}", ""))
    if attribute == "shape":
        return f"has the shape {shape(value)}"
    if attribute == "word" and value == RARE:
        return "is a rare word"
    verb = {"word": "is", "form": "is written", "suffix": "ends in"}[attribute]
    return f"{verb} {quoted(value)}"


def _kind(kind: str) -> str:
    if frequent := re.fullmatch("([^-]+?):(.+)", kind):
        return f"is the {frequent[1]} {quoted(frequent[2])}"
    if other := re.fullmatch("(.+?)-(.{1,2})", kind):
        return f"has the tag {other[1]} and ends in {quoted(other[2])}"
    return f"has the tag and inflection {kind}"


def _following(attribute: str, tags: list[str]) -> str:
    what = "phrase" if attribute == "phrase" else "verb, conjunction or punctuation"
    return f"has {', then '.join(tags)} as its next {what}" if tags else f"has no later {what}"


def _compared(attribute: str, value: int, other: str) -> str:
    if not value:
        return f"has no {'distance to' if attribute == 'gap' else 'agreement with'} {other}"
    if attribute == "gap":
        distance = _GAPS.get(abs(value), counted(abs(value), "word"))
        return f"is {distance} {'before' if value > 0 else 'after'} {other}"
    found = list(zip(("case", "number", "gender"), str(value), strict=True))
    said = [
        f"{verb} in {listed(names)}"
        for verb, digit in (("agrees", "2"), ("disagrees", "3"))
        if (names := [name for name, own in found if own == digit])
    ]
    return f"{' but '.join(said) or 'has no case, number or gender to compare'} with {other}"
