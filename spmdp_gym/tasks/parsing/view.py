"""A parser's stack, buffer and arcs, as text and as a picture."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from ...render import arcs, review
from ...render.image import ACCENT, HIGHLIGHT, INK, PAPER, canvas, font, shortened
from ...render.terminal import printable
from .batch import Configuration
from .lexicon import Word
from .treebanks import checked_words

_WIDTH, _HEIGHT = 896, 400
_STACK = (191, 219, 254)


def show(x: Sequence[Word], state: Configuration) -> str:
    """The stack and the buffer, and then a word a line, with the arcs down the left."""
    x = checked_words(x, "The input")
    stack, buffer = _stack_and_buffer(x, state)
    places = dict.fromkeys(state.stack, "(stack)") | {state.front: "(next)"}
    rows = [
        (str(word), form, tag, arc[1] if arc else places.get(word, ""))
        for word, ((form, tag, *_), arc) in enumerate(zip(x, state.arcs, strict=True), 1)
    ]
    header = [printable(f"stack:  {stack}".rstrip()), printable(f"buffer: {buffer}".rstrip()), ""]
    return "\n".join(header + arcs.as_text(state.arcs, rows))


def draw(x: Sequence[Word], state: Configuration) -> np.ndarray:
    """The same as a picture. Of a long sentence, the part around the buffer's front."""
    x = checked_words(x, "The input")
    image, pen = canvas(_WIDTH, _HEIGHT)
    fills = dict.fromkeys(state.stack, _STACK) | dict.fromkeys(state.buffer, HIGHLIGHT)
    cells = [arcs.Cell(word[0], word[1], fills.get(k, PAPER), INK) for k, word in enumerate(x, 1)]
    arcs.draw(pen, (_WIDTH, _HEIGHT - 72), cells, state.arcs, focus=state.front)
    stack, buffer = _stack_and_buffer(x, state)
    lines = [("stack", _STACK, shortened(stack[::-1], 80)[::-1]), ("buffer", HIGHLIGHT, buffer)]
    for row, (name, fill, text) in enumerate(lines):
        middle = _HEIGHT - 50 + 28 * row
        pen.rounded_rectangle((16, middle - 11, 80, middle + 11), 4, fill)
        pen.text((48, middle), name, ACCENT, font(14), anchor="mm")
        pen.text((92, middle), shortened(text, 90), INK, font(15), anchor="lm")
    return np.array(image)


def _stack_and_buffer(x: Sequence[Word], state: Configuration) -> tuple[str, str]:
    stack = " ".join(x[word - 1][0] for word in state.stack)
    return stack, " ".join(x[word - 1][0] for word in state.buffer)


class Review(review.Review):
    """Finds the wrong arcs. The oracle adds the steps that put a gold arc out of reach."""

    def mistakes(self, states: Iterable[Configuration]) -> dict[int, str]:
        forms, found = [review.quoted(form) for form, *_ in checked_words(self.x, "The input")], {}
        for step, (before, after) in enumerate(itertools.pairwise(states)):
            for word in self._wrong(after) - self._wrong(before):
                head, label = self.gold[word - 1]
                role = f"the {review.quoted(label)} of {forms[head - 1]}" if head else "the root"
                found[step] = f"In the gold parse, {forms[word - 1]} is {role}."
        return found

    def scene(self, state: Configuration) -> review.Scene:
        looks = dict.fromkeys(state.stack, "stack") | {state.front: "focus"}
        words = [
            review.Word(shortened(form, 30), shortened(tag, 12), looks.get(word, ""))
            for word, (form, tag, *_) in enumerate(checked_words(self.x, "The input"), 1)
        ]
        key = [("stack", "on the stack"), ("focus", "first in the buffer")] * (None in state.arcs)
        return {"words": words, "arcs": arcs.for_scene(state.arcs, self._wrong(state)), "key": key}

    def gold_state(self) -> Configuration:
        return Configuration((), (), tuple(map(tuple, self.gold)))

    def _wrong(self, state: Configuration) -> set[int]:
        pairs = enumerate(zip(state.arcs, self.gold, strict=True), 1)
        return {word for word, (arc, gold) in pairs if arc and arc != tuple(gold)}
