"""The emoji, split so that no held-out picture has a near copy of itself in training."""

import functools
import re

from ....core.problem import Examples, Splits
from ....data.corpora.emoji import Emoji, emoji
from ....features.ids import stable_hash
from .problem import captioned

_VARIANT = re.compile(r"\b(?:(?:wo)?m[ae]n|person|people|and|facing right)\b")
_NAMED_AFTER_COLON = ("flag", "keycap")
_MOST_HELD_OUT = 100  # A subject with more pictures would outweigh the rest of a small split.
# One figure, whose genders are different words.
_SAME_FIGURE = {
    "merman": "merperson",
    "mermaid": "merperson",
    "boy": "child",
    "girl": "child",
    "older": "old",
    "prince": "with crown",
    "princess": "with crown",
    "Santa Claus": "Mx Claus",
    "Mrs. Claus": "Mx Claus",
}


def subject(name: str) -> str:
    """What an emoji shows, whatever its skin tone, hair, gender and direction."""
    head = name.partition(":")[0]
    if head in _NAMED_AFTER_COLON:
        return name
    head = " ".join(_VARIANT.sub("", head).split())
    return _SAME_FIGURE.get(head, head)


@functools.cache
def emoji_splits() -> Splits:
    """An eighth of the subjects is `test` and an eighth `dev`, by a hash of the subject."""
    parts: dict[str, list[Emoji]] = {"train": [], "dev": [], "test": []}
    subjects: dict[str, list[Emoji]] = {}
    for each in emoji():
        subjects.setdefault(subject(each.name), []).append(each)
    for name, pictures in subjects.items():
        split = {0: "test", 1: "dev"}.get(stable_hash(name) % 8, "train")
        parts["train" if len(pictures) > _MOST_HELD_OUT else split] += pictures
    # Some territories fly another's flag.
    seen = {each.pixels.tobytes() for each in parts["train"]}
    for split in ("dev", "test"):
        parts[split] = [each for each in parts[split] if each.pixels.tobytes() not in seen]
    return Splits(**{split: _examples(each, split) for split, each in parts.items()})


def _examples(part: list[Emoji], split: str) -> Examples:
    return captioned([(each.pixels, each.name) for each in part], split)
