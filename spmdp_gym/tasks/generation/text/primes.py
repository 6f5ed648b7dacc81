"""An input of text generation is a *prime*: the first words of a sentence, which may be none."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ....core.problem import Examples
from ....data.tokens.plain_text import pieces, text_of
from ....errors import InputError


class Opening(NamedTuple):
    """The prime of a training or test example. Its gold output may have unknown words, so `<unk>`
    is a legal action. After a prime given as a string it is not, so samples never show it."""

    prime: str


def as_examples(sentences: Iterable[Sequence[str]], prime_length: int, max_length: int) -> Examples:
    """Each sentence's first tokens, and the rest. A long one makes several examples."""
    parts = [part for each in sentences for part in pieces(each, max_length)]
    cuts = [(part, min(prime_length, len(part) - 1)) for part in parts]
    inputs = [Opening(text_of(part[:cut])) for part, cut in cuts]
    return Examples(inputs, [text_of(part[cut:]) for part, cut in cuts])


def prime_of(x: Any) -> str:
    """The text of an input."""
    if not isinstance(x, str | Opening):
        raise InputError(f"A prime is a string, which may be empty, not {x!r:.40}.")
    return x if isinstance(x, str) else x.prime
