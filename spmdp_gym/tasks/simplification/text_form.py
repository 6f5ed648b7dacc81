"""Simplification in words: the answer is the shortened sentence."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...language import chat
from ...language.chat import one_line
from ...language.text_task import AnswerForm, Decision
from .features import Word
from .problem import Progress

_TASK = "Shorten the sentence to its main point, by deleting words."
_NOTHING = "(nothing)"
# Words are compared in pieces, so that `didn't go.` matches the words `did n't go .`
_PIECE = re.compile(r"\w+?(?=n['\N{RIGHT SINGLE QUOTATION MARK}]t\b)|\w+|\S")
_MOST_LINES = 20  # The shortened sentence is looked for in this many last lines.


def describe(problem: Any, x: Sequence[Word], state: Progress) -> Decision:
    """Words are numbered from 1."""
    marks = {True: "keep", False: "delete", None: "?"}
    rows = [
        f"{number} {one_line(form)} (head {head}, {one_line(label)}) -> {marks[kept]}"
        for number, ((form, _, head, label), kept) in enumerate(zip(x, state.kept, strict=True), 1)
    ]
    return Decision(
        f"{_TASK} Keep or delete one word at a time, from the root of its parse down.",
        "\n".join(["The words, and the choices so far:", *rows]),
        f'Keep or delete word {state.word}, "{one_line(x[state.word - 1][0])}"?',
    )


def short_names(name: str) -> list[str]:
    """`keep` and `delete` need no word."""
    return name.split()[:1]


class SentenceForm(AnswerForm):
    """An output says which words stay. After those it has a True for each word that was added."""

    metric = "f1"

    def prompt(self, index: int) -> str:
        return (
            f"{_TASK} Do not add, change or reorder words.\n"
            f"Answer with the shortened sentence, on one line.\n\n{' '.join(self._words(index))}"
        )

    def answer(self, index: int) -> str:
        pairs = zip(self._words(index), self.golds[index], strict=True)
        return " ".join(word for word, kept in pairs if kept) or _NOTHING

    def blank(self, index: int) -> list[bool]:
        return [False] * len(self.inputs[index])

    def read(self, index: int, text: str) -> list[bool] | None:
        """The answer is the last line that is mostly words of the sentence, in their order."""
        words, gold = self._words(index), self.golds[index]
        if chat.says(text, _NOTHING) and not (any(gold) and _NOTHING in words):
            return self.blank(index)
        wanted = [_pieces(word) for word in words]
        known, most = set().union(*wanted), 2 * sum(map(len, wanted))

        def may_fit(pieces: list[str]) -> bool:  # A quick test, since `_kept` is quadratic.
            return len(pieces) < min(most, 2 * sum(piece in known for piece in pieces))

        for line in reversed(chat.lines_of(text)[-_MOST_LINES:]):
            ends = filter(may_fit, map(_pieces, chat.endings(line)))
            if not (readings := [_kept(wanted, gold, end) for end in ends]):
                continue
            kept, others = max(readings, key=lambda each: _matched(wanted, each[0]) - len(each[1]))
            if _matched(wanted, kept) > len(others):
                return kept + [True] * sum(piece.isalnum() for piece in others)
        return None

    def metrics(self, outputs: Sequence[Any], indices: Sequence[int]) -> dict[str, float]:
        pairs = zip(outputs, (self.golds[index] for index in indices), strict=True)
        padded = [[*gold, *[False] * (len(y) - len(gold))] for y, gold in pairs]
        return dict(self.problem.metrics(outputs, padded))

    def score(self, index: int, output: Any, metric: str) -> float:
        if not any(self.golds[index]):  # F1 would be 0 / 0.
            return float(not any(output))
        return super().score(index, output, metric)

    def _words(self, index: int) -> list[str]:
        return [one_line(word[0]) for word in self.inputs[index]]


answer_form = SentenceForm


def _pieces(text: str) -> list[str]:
    return _PIECE.findall(text.casefold())


def _matched(words: list[list[str]], kept: list[bool]) -> int:
    return sum(len(word) for word, stays in zip(words, kept, strict=True) if stays)


def _kept(
    words: list[list[str]], gold: Sequence[Any], written: list[str]
) -> tuple[list[bool], list[str]]:
    """The words that spell most of the written pieces, in order, and the pieces that are left.

    Where a word repeats, the text cannot say which one stays. The tie goes to the gold's choice.
    """
    places = defaultdict(list)
    for at, piece in enumerate(written):
        places[piece].append(at)
    # best[i, j] is the worth of the best match between the first i words and the first j pieces.
    best = np.zeros((len(words) + 1, len(written) + 1), np.int64)
    for i, word in enumerate(words):
        starts = np.array([j for j in places[word[0]] if written[j : j + len(word)] == word], int)
        worth = len(word) * 2 * len(words) + (1 if gold[i] else -1)
        row, stops = best[i].copy(), starts + len(word)
        row[stops] = np.maximum(row[stops], best[i, starts] + worth)
        np.maximum.accumulate(row, out=best[i + 1])
    kept, others, j = [False] * len(words), [], len(written)
    for i in reversed(range(len(words))):
        while j and best[i + 1, j - 1] == best[i + 1, j]:
            j -= 1
            others.append(written[j])
        if best[i + 1, j] > best[i, j]:
            kept[i], j = True, j - len(words[i])
    return kept, others + written[:j]
