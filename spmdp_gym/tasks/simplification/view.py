"""What is shown of a sentence's kept and deleted words, and which choices were wrong."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from ...render import scenes
from ...render.scenes import Caption, Sentence, looks, quoted
from .features import Word
from .problem import Progress


def scene(x: Sequence[Word], state: Progress, gold: Sequence[Any] | None = None) -> Sentence:
    """The words under their parse, and the sentence that is kept so far."""
    words, rows = [], []
    for k, ((form, _, _, label), kept) in enumerate(zip(x, state.kept, strict=True)):
        choice, is_next = {True: "keep", False: "delete", None: ""}[kept], k + 1 == state.word
        wrong = gold is not None and kept is not None and kept != gold[k]
        marks = looks(focus=is_next, keep=kept, delete=kept is False, wrong=wrong)
        words.append(scenes.Word(form, choice or "·", marks))
        rows.append((form, label, "(next)" if is_next else choice))
    arcs = [(head, label) for _, _, head, label in x]
    text = " ".join(word[0] for word in itertools.compress(x, state.kept))
    captions, key = [Caption("kept", text, "keep")], [("", f"kept: {text}")]
    return Sentence(words, arcs, state.word, captions, rows, key)


class Review(scenes.Review):
    """Each step decides one word, rightly or not."""

    complete = True

    def mistakes(self, states: Iterable[Progress]) -> dict[int, str]:
        found = {}
        for step, ((_, word), (kept, _)) in enumerate(itertools.pairwise(states)):
            if kept[word - 1] != self.gold[word - 1]:
                verb = "keeps" if self.gold[word - 1] else "deletes"
                found[step] = f"The gold output {verb} {quoted(self.x[word - 1][0])}."
        return found

    def scene(self, state: Progress) -> Sentence:
        return scene(self.x, state, self.gold)

    def gold_scene(self) -> Sentence:
        return scene(self.x, Progress(list(map(bool, self.gold)), 0))
