"""What alignment fits on its training data: a lexicon. And the batch that plays it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TextIO

import numpy as np

from ...core.problem import Examples, Predict, Problem, digest
from ...core.task_batch import OracleTaskBatch
from ...data.files import deliver
from ...data.formats.bitext import Bitext, Pair, read_bitext, stream_bitext
from ...data.text import TextStream
from ...errors import InputError
from ...features.ids import FeatureSpace
from .features import Grid
from .lexicon import Lexicon
from .rules import NEXT, Aligning, error_rate, links_of

LONGEST = 250  # Time and memory grow with the product of a pair's lengths.

_BITS = 16
_PAIRS_AT_ONCE = 256  # A pair's features are kept for as long as its batch is.
_ACTION_IDS = {action: action + 1 for action in range(NEXT, LONGEST)}


class AlignmentBatch(OracleTaskBatch):
    """Action 0 moves on, and action 1 + j links with target word j."""

    def action_name(self, slot: int, action: int) -> str:
        _, x, y, _ = self._states[slot]
        return (
            f"link {x.source[y.word]} - {action - 1}:{x.target[action - 1]}" if action else "next"
        )

    def keys(self) -> np.ndarray:
        """From the links, which is far quicker than from a finished slot's matrix."""
        return np.array([hash(state.y) for state in self._states], np.int64).view(np.uint64)


class AlignmentProblem(Problem):
    """An input is a (source words, target words) pair, and an output is a matrix of 0 and 1."""

    family = "alignment"

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.space = FeatureSpace.hashed(_BITS, 1, digest(self.state()))

    def encode(self, examples: Examples) -> Examples:
        pairs = [_checked(x, f"Input {number}") for number, x in enumerate(examples.inputs)]
        return Examples([Grid(*pair, self.lexicon) for pair in pairs], examples.golds)

    def batch(self, encoded: Examples, size: int) -> AlignmentBatch:
        return AlignmentBatch(Aligning(), encoded, size, self.space, _ACTION_IDS)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        return {"aer": error_rate(outputs, golds)}

    def show(self, x: Any, partial: Any) -> str:
        from . import view

        return view.show(x, partial)

    def draw(self, x: Any, partial: Any) -> np.ndarray:
        from . import view

        return view.draw(x, partial)

    def read(self, path: Path, encoding: str | None = None) -> Examples:
        return read_aligned(path, encoding)

    def convert(
        self,
        predict: Predict,
        source: Path,
        target: Path | None,
        stdout: TextIO,
        encoding: str | None = None,
        format: str | None = None,
    ) -> Iterator[InputError]:
        def aligned(bitext: Bitext) -> str:
            return bitext.with_links(list(map(links_of, predict(_pairs(bitext)))))

        if format is not None:
            raise InputError("An aligner reads only `source ||| target` lines. Drop --format.")
        parts = stream_bitext(TextStream.open(source, encoding), _PAIRS_AT_ONCE)
        deliver(map(aligned, parts), target, stdout)
        return iter(())

    def state(self) -> dict[str, Any]:
        names = ("sources", "targets", "keys", "probabilities")
        return {name: getattr(self.lexicon, name) for name in names}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(Lexicon(**state))


def read_aligned(path: Path, encoding: str | None = None) -> Examples:
    """A file of pairs with their links."""
    bitext = read_bitext(path, encoding)
    if not bitext.fields:
        raise InputError(f"{bitext.source}: has no sentence pairs.")
    return Examples(_pairs(bitext), bitext.links())


def _pairs(bitext: Bitext) -> list[Pair]:
    places = (f"{bitext.source}, line {line + 1}" for line in bitext.fields)
    return list(map(_checked, bitext.pairs(), places))


def _checked(x: Any, where: str) -> Pair:
    def is_words(side: Any) -> bool:
        return isinstance(side, list | tuple) and all(isinstance(word, str) for word in side)

    if not (isinstance(x, list | tuple) and len(x) == 2 and all(map(is_words, x))):
        raise InputError(
            f"{where}: {x!r:.40} is not a pair of lists of words. "
            "Pass a list of pairs, such as [(['the', 'house'], ['la', 'maison'])]."
        )
    if (longest := max(map(len, x))) > LONGEST:
        raise InputError(f"{where}: {longest} words, and the limit is {LONGEST}. Split the pair.")
    return list(x[0]), list(x[1])
