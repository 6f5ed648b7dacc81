"""Alignment's features in words, for `explain`, `replay` and `play`. Their ids hash their codes."""

import re

from ...render.phrases import counted
from ...render.scenes import quoted

_NUMBERS = {
    "next": "always present (the score that a link must beat)",
    "forward": "the link's probability in the source-to-target lexicon",
    "backward": "the link's probability in the target-to-source lexicon",
    "agreed": "how likely both lexicons find the link",
    "strength": "how often the two words translate each other",
    "spelling": "how alike the two words are spelled",
    "off the diagonal": "how far the link is from the diagonal",
    "best for the source": "this is the source word's likeliest link",
    "best for the target": "this is the target word's likeliest link",
    "source's best rival": "how much likelier the source word's best link is",
    "target's best rival": "how much likelier the target word's best link is",
    "likely before": "how likely a link of the two previous words is",
    "likely after": "how likely a link of the two next words is",
    "likely soon after": "how likely a link up to two words further on is",
    "likely swapped": "how likely a link of two neighbours is that would cross this one",
    "likely in the row": "how likely the source word's link with a neighbouring target word is",
    "likely in the column": "how likely the target word's link with a neighbouring source word is",
}
_KINDS = {"<unknown>": "unknown", "<common>": "a common word", "<rare>": "a rare word"}
_JUMPS = {5: "5 to 8 words", 9: "9 or more words"}


def feature_in_words(code: str) -> str:
    """A feature of `Grid`, or the one of moving on."""
    if code in _NUMBERS:
        return _NUMBERS[code]
    pair = re.fullmatch(r"((?:source|jump)=.*?) ((?:target|skipped)=.*)", code, re.DOTALL)
    return ", and ".join(map(_fact, pair.groups() if pair else [code]))


def _fact(code: str) -> str:
    name, _, value = code.partition("=")
    match name:
        case "source" | "target":
            return f"the {name} word is {_KINDS.get(value) or quoted(value)}"
        case "jump" if jump := int(value):
            distance = _JUMPS.get(abs(jump), counted(abs(jump), "word"))
            side = "after" if jump > 0 else "before"
            return f"the target word is {distance} {side} that of the last source word's link"
        case "jump":
            return "the target word is that of the last source word's link"
        case "skipped":
            return f"{counted(value, 'source word', most=2)} since then had no link"
        case "links":
            return f"the source word has {counted(value, 'link', most=3)} already"
        case "from its last link":
            return f"the source word has a link {counted(value, 'word', most=3)} from this one"
    return f"the target word was linked {counted(value, 'source word', most=3)} ago"
