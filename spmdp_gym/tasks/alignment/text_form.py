"""Alignment in words: links such as `0-1`, as the files have them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.tokens.bitext import Link, Pair
from ...language import chat
from ...language.chat import one_line
from ...language.text_task import AnswerForm, Decision
from .rules import Alignment

_TASK = (
    "Align a sentence with its translation: link each source word to the target words that "
    "translate it. A word may have several links, or none."
)
_NONE = "none"
_LINK = re.compile(r"(?<![0-9])([0-9]{1,6}) ?[-\N{EN DASH}] ?([0-9]{1,6})(?![0-9])")
_LINK_NAME = re.compile(r"link .* - ([0-9]+):(.*)")


def describe(problem: Any, x: Pair, y: Alignment) -> Decision:
    """Words are numbered from 0."""
    task = f"{_TASK} Add one link at a time. next moves on to the next source word."
    word = one_line(x[0][y.word]) if y.word < len(x[0]) else ""
    question = f'Which further link does source word {y.word}, "{word}", have?'
    return Decision(task, f"{_sides(x)}\nThe links so far: {_written(y.links)}", question)


def short_names(name: str) -> list[str]:
    """A link may be answered with the target word's number alone."""
    found = _LINK_NAME.fullmatch(name)
    ends = [found[1], f"{found[1]}:{found[2]}"] if found else []
    return [start + end for start in ("", "link ") for end in ends]


class LinksForm(AnswerForm):
    """The gold answer has the sure links. The score is 1 minus the alignment error rate."""

    metric = "aer"

    def prompt(self, index: int) -> str:
        return (
            f"{_TASK}\nAnswer with one line of links such as 0-0 1-2: a source word's number, a "
            f"hyphen and a target word's number. If there is no link, answer {_NONE}.\n\n"
            + _sides(self.inputs[index])
        )

    def answer(self, index: int) -> str:
        return _written(sorted(self.golds[index].sure))

    def blank(self, index: int) -> np.ndarray:
        return np.zeros(tuple(map(len, self.inputs[index])), np.int8)

    def read(self, index: int, text: str) -> np.ndarray | None:
        """Links count on the lines that begin with one, and not in the prose around those."""
        links: set[Link] = set()
        for line in chat.lines_of(text):
            ends = (end.lstrip("`'\"*[( ") for end in chat.endings(line))
            listed = next(filter(_LINK.match, ends), "")
            links.update((int(i), int(j)) for i, j in _LINK.findall(listed))
        if not links:
            return self.blank(index) if chat.says(text, _NONE) else None
        rows, columns = map(len, self.inputs[index])
        inside = [(i, j) for i, j in links if i < rows and j < columns]
        # Links to words that do not exist are wrong. They go in a row that no gold link is in.
        outside = len(links) - len(inside)
        matrix = np.zeros((rows + 1, max(columns, outside)), np.int8)
        matrix[rows, :outside] = 1
        for link in inside:
            matrix[link] = 1
        return matrix

    def score(self, index: int, output: Any, metric: str) -> float:
        return 1 - super().score(index, output, metric)


answer_form = LinksForm


def _sides(x: Pair) -> str:
    source, target = (" ".join(f"{k}:{one_line(w)}" for k, w in enumerate(side)) for side in x)
    return f"Source: {source}\nTarget: {target}"


def _written(links: Sequence[Link]) -> str:
    return " ".join(f"{i}-{j}" for i, j in links) or _NONE
