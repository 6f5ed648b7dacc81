"""What is shown of a parser's stack, buffer and arcs, and which of its arcs were wrong."""

import itertools
from collections.abc import Collection, Iterable, Sequence

from ...render import scenes
from ...render.scenes import Caption, Sentence, quoted
from .batch import Configuration
from .lexicon import Word
from .treebanks import checked_words

_KEY = [("stack", "on the stack"), ("focus", "first in the buffer"), ("buffer", "behind it")]


def scene(x: Sequence[Word], state: Configuration, wrong: Collection[int] = ()) -> Sentence:
    """The words under the arcs that they have so far, with the stack and the buffer."""
    x = checked_words(x, "The input")
    looks = dict.fromkeys(state.stack, "stack") | dict.fromkeys(state.buffer, "buffer")
    looks[state.front] = "focus"
    places = dict.fromkeys(state.stack, "(stack)") | {state.front: "(next)"}
    words, rows = [], []
    for word, ((form, tag, *_), arc) in enumerate(zip(x, state.arcs, strict=True), 1):
        words.append(scenes.Word(form, tag, looks.get(word, "")))
        rows.append((str(word), form, tag, arc[1] if arc else places.get(word, "")))
    captions = [
        Caption("stack", " ".join(x[word - 1][0] for word in state.stack), "stack", keeps_end=True),
        Caption("buffer", " ".join(x[word - 1][0] for word in state.buffer), "focus"),
    ]
    key = _KEY if None in state.arcs else []
    return Sentence(words, state.arcs, state.front, captions, rows, key, wrong)


class Review(scenes.Review):
    """Finds the wrong arcs. The oracle adds the steps that put a gold arc out of reach."""

    def mistakes(self, states: Iterable[Configuration]) -> dict[int, str]:
        forms, found = [quoted(form) for form, *_ in checked_words(self.x, "The input")], {}
        for step, (before, after) in enumerate(itertools.pairwise(states)):
            for word in self._wrong(after) - self._wrong(before):
                head, label = self.gold[word - 1]
                role = f"the {quoted(label)} of {forms[head - 1]}" if head else "the root"
                found[step] = f"In the gold parse, {forms[word - 1]} is {role}."
        return found

    def scene(self, state: Configuration) -> Sentence:
        return scene(self.x, state, self._wrong(state))

    def gold_scene(self) -> Sentence:
        return scene(self.x, Configuration((), (), tuple(map(tuple, self.gold))))

    def _wrong(self, state: Configuration) -> set[int]:
        pairs = enumerate(zip(state.arcs, self.gold, strict=True), 1)
        return {word for word, (arc, gold) in pairs if arc and arc != tuple(gold)}
