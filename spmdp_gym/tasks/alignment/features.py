"""The features of a link: what the lexicon and the spelling say, and where the other links are."""

import functools
import unicodedata
from collections.abc import Sequence

import numpy as np

from ...data.tokens.bitext import Link
from ...features.word_shapes import folded
from .lexicon import Lexicon

_FREQUENT = 40  # Features name this many of each language's commonest words.


class Grid:
    """A pair of sentences, with the features of its cells that no link changes."""

    def __init__(self, source: Sequence[str], target: Sequence[str], lexicon: Lexicon) -> None:
        self.source, self.target, self._lexicon = source, target, lexicon
        self._seen: tuple[int, Sequence[Link]] | None = None
        self._placed: list[dict[str, float]] = []

    def features(self, i: int, j: int, links: Sequence[Link]) -> dict[str, float]:
        """The features of linking source word i and target word j, after `links`."""
        if self._seen != (i, links):  # A state's candidates are asked for one after another.
            self._seen, self._placed = (i, links), self._among(i, links)
        return self._cells[i][j] | self._placed[j]

    @functools.cached_property
    def _kinds(self) -> tuple[list[str], list[str]]:
        """A frequent word stands for itself, and any other for how rare it is."""

        def kind(word: str, ranks: dict[str, int]) -> str:
            rank = ranks.get(word := folded(word))
            if rank is not None and rank < _FREQUENT:
                return word
            return "<unknown>" if rank is None else "<common>" if rank < 1500 else "<rare>"

        return (
            [kind(word, self._lexicon.source_rank) for word in self.source],
            [kind(word, self._lexicon.target_rank) for word in self.target],
        )

    @functools.cached_property
    def _numbers(self) -> dict[str, np.ndarray]:
        """[m, n] values between 0 and 1."""
        source, target = list(map(folded, self.source)), list(map(folded, self.target))
        m, n = len(source), len(target)
        forward, backward, strength = self._lexicon.evidence(source, target)
        agreed, spelling = np.sqrt(forward * backward), _spelling(source, target)
        likely = np.maximum(agreed, spelling * (spelling > 0.5))
        padded = np.pad(likely, 2)

        def beside(down: int, across: int) -> np.ndarray:
            return padded[2 + down : 2 + down + m, 2 + across : 2 + across + n]

        slant = (np.arange(m)[:, None] + 0.5) / m - (np.arange(n) + 0.5) / n
        return {
            "forward": forward,
            "backward": backward,
            "agreed": agreed,
            "strength": np.log(strength) / 10 + 1,
            "spelling": spelling,
            "off the diagonal": np.abs(slant),
            "best for the source": agreed == agreed.max(axis=1, keepdims=True),
            "best for the target": agreed == agreed.max(axis=0),
            "source's best rival": likely.max(axis=1, keepdims=True) - likely,
            "target's best rival": likely.max(axis=0) - likely,
            "likely before": beside(-1, -1),
            "likely after": beside(1, 1),
            "likely soon after": np.maximum.reduce([beside(1, 2), beside(2, 1), beside(2, 2)]),
            "likely swapped": np.maximum(beside(1, -1), beside(-1, 1)),
            "likely in the row": np.maximum(beside(0, -1), beside(0, 1)),
            "likely in the column": np.maximum(beside(-1, 0), beside(1, 0)),
        }

    @functools.cached_property
    def _cells(self) -> list[list[dict[str, float]]]:
        names, values = list(self._numbers), np.stack(list(self._numbers.values()), 2)
        return [
            [
                {name: value for name, value in zip(names, cell, strict=True) if value}
                | {f"source={source}": 0.5, f"target={target}": 0.5}
                | {f"source={source} target={target}": 0.5}
                for target, cell in zip(self._kinds[1], row, strict=True)
            ]
            for source, row in zip(self._kinds[0], values.round(3).tolist(), strict=True)
        ]

    def _among(self, i: int, links: Sequence[Link]) -> list[dict[str, float]]:
        """For each target word, the features that the links so far give it."""
        own = [j for word, j in links if word == i]
        holder = {j: word for word, j in links}
        last = next((link for link in reversed(links) if link[0] < i), (-1, -1))
        skipped, found = min(i - last[0] - 1, 2), []
        for j in range(len(self.target)):
            jump = j - last[1]
            jump = jump if abs(jump) < 5 else (9 if abs(jump) > 8 else 5) * (1 if jump > 0 else -1)
            features = {f"jump={jump}": 0.5, f"jump={jump} skipped={skipped}": 0.5}
            if own:
                features[f"links={min(len(own), 3)}"] = 0.5
                features[f"from its last link={min(3, *(abs(j - k) for k in own))}"] = 0.5
            if j in holder:
                features[f"taken, words ago={min(i - holder[j], 3)}"] = 1.0
            found.append(features)
        return found


def _spelling(source: Sequence[str], target: Sequence[str]) -> np.ndarray:
    """Dice's coefficient of letter pairs without accents, which finds names and cognates."""

    def pairs(word: str) -> set[str]:
        bare = "".join(
            c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c)
        )
        return {f" {bare} "[k : k + 2] for k in range(len(bare) + 1)}

    theirs = list(map(pairs, target))
    return np.array(
        [[2 * len(a & b) / (len(a) + len(b)) for b in theirs] for a in map(pairs, source)]
    )
