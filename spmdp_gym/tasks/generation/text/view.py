"""A prime and its continuation, as text and as a picture."""

import textwrap
from typing import Any

import numpy as np

from ....data.tokens.plain_text import text_of, tokens_of
from ....render import review
from ....render.image import ACCENT, FAINT, INK, canvas, font
from ....render.terminal import printable
from ..batch import Progress
from .primes import prime_of

_WIDTH, _HEIGHT, _LINE = 768, 256, 24
_COLUMNS, _LINES = 72, 8


def show(x: Any, state: Progress) -> str:
    """The part of the prime that has been read, and what has been written after it."""
    prime = prime_of(x)
    lines = [f"prime: {_read(prime, state)}"] if prime else []
    return "\n".join(map(printable, [*lines, f"text:  {state.written()}"]))


def draw(x: Any, state: Progress) -> np.ndarray:
    """The same as a picture. Of a long text, the last lines."""
    image, pen = canvas(_WIDTH, _HEIGHT)
    pen.text((16, 12), f"step {state.steps}", FAINT, font(14))
    lines = [
        (line, colour)
        for text, colour in ((_read(prime_of(x), state), ACCENT), (state.written(), INK))
        for line in textwrap.wrap(printable(text), _COLUMNS)
    ]
    for number, (line, colour) in enumerate(lines[-_LINES:]):
        pen.text((16, 44 + number * _LINE), line, colour, font(17))
    return np.array(image)


def _read(prime: str, state: Progress) -> str:
    tokens = tokens_of(prime)
    read, unread = text_of(tokens[: state.steps]), text_of(tokens[state.steps :])
    return f"{read} [{unread}]".lstrip() if unread else read


class Review(review.Review):
    """The oracle marks the steps, since one slip shifts every symbol after it."""

    def gold_state(self) -> Progress:
        steps = len(self.problem.symbols(prime_of(self.x))) + len(self.problem.symbols(self.gold))
        return Progress(self.gold, steps, ended=True)

    def scene(self, state: Progress) -> review.Scene:
        return {}  # The text alone, which wraps to the page's width.
