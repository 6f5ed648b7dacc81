"""Word alignment as a plain `Task`: each source word in turn takes any number of links."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...data.tokens.bitext import Link, Links
from .features import Grid

NEXT = -1  # The action that moves on. Any other is the target word to link with.


class Alignment(NamedTuple):
    """The links so far, in order, and the source word whose turn it is."""

    word: int
    links: tuple[Link, ...]


class Aligning:
    """The loss is the numerator of the alignment error rate, so the oracle is exact."""

    oracle_is_optimal = True

    def initial(self, x: Grid) -> Alignment:
        return Alignment(0, ())

    def actions(self, x: Grid, y: Alignment) -> list[int]:
        if y.word == len(x.source):
            return []
        taken = {j for i, j in y.links if i == y.word}
        return [NEXT, *(j for j in range(len(x.target)) if j not in taken)]

    def apply(self, x: Grid, y: Alignment, action: int) -> Alignment:
        if action == NEXT:
            return Alignment(y.word + 1, y.links)
        return Alignment(y.word, tuple(sorted((*y.links, (y.word, action)))))

    def features(self, x: Grid, y: Alignment, action: int) -> dict[str, float]:
        """Moving on has only a bias feature, so a link is made if it scores above that bias."""
        return {"next": 1.0} if action == NEXT else x.features(y.word, action, y.links)

    def loss(self, y: Alignment, gold: Links) -> float:
        """Sure links that are missing, and links that are not even possible."""
        return len(gold.sure.difference(y.links)) + len(set(y.links) - gold.possible)

    def oracle_costs(self, x: Grid, y: Alignment, gold: Links) -> list[int]:
        missing = sum(i == y.word for i, _ in gold.sure.difference(y.links))
        wrong = [int((y.word, j) not in gold.possible) for j in self.actions(x, y)[1:]]
        return [missing, *wrong]

    def output(self, x: Grid, y: Alignment) -> np.ndarray:
        """The m by n matrix."""
        matrix = np.zeros((len(x.source), len(x.target)), np.int8)
        for link in y.links:
            matrix[link] = 1
        return matrix


def links_of(matrix: object) -> list[Link]:
    """A matrix's links, in order."""
    return [(i, j) for i, j in np.argwhere(np.atleast_2d(np.asarray(matrix))).tolist()]


def error_rate(outputs: Sequence[object], golds: Sequence[Links]) -> float:
    """Och and Ney's AER over a corpus, as a percentage: 1 - (|A&S| + |A&P|) / (|A| + |S|)."""
    right = total = 0
    for output, (sure, possible) in zip(outputs, golds, strict=True):
        links = set(links_of(output))
        right += len(links & sure) + len(links & possible)
        total += len(links) + len(sure)
    return 100 * (total - right) / max(1, total)
