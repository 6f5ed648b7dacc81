"""What the generation problems share. Each names its symbols and describes a history of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.problem import Examples, Problem, digest
from ...core.settings import check_bounds, check_count, checked
from ...errors import InputError
from ...features.ids import FeatureSpace
from . import losses
from .alphabet import Alphabet, Template
from .batch import GenerationBatch
from .symbols import Encoded, Ragged

MAX_LENGTH = 1000


class GenerationProblem(Alphabet, Problem):
    """A problem whose outputs are written in an `Alphabet`."""

    fixed_actions = True

    def __init__(
        self, n_symbols: int, templates: Sequence[Template], max_length: int, mean_length: float
    ) -> None:
        self.n_symbols, self.templates = n_symbols, templates
        self.max_length = check_max_length(max_length)
        self.mean_length = checked("mean_length", mean_length, float)
        check_bounds("mean_length", self.mean_length, above=True)
        *self.first_rows, n_rows = np.cumsum([0, *(each.size for each in templates)]).tolist()
        self.space = FeatureSpace.of_rows(n_rows, n_symbols, digest(self.state()))

    def encode(self, examples: Examples) -> Encoded:
        """With no primes, and every symbol legal. A task adds what its inputs give."""
        golds = empty = Ragged.of([()] * len(examples))
        if examples.golds is not None:
            symbols = [self.symbols(gold) for gold in examples.golds]
            if len(symbols) != len(examples) or not all(symbols):
                raise InputError("Every example needs a gold output that is not empty.")
            golds = Ragged.of(symbols)
        return Encoded(examples, empty, golds, np.full(len(examples), self.n_symbols))

    def batch(self, encoded: Encoded, size: int) -> GenerationBatch:
        return GenerationBatch(self, encoded, size)

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return self.n_symbols

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        """The mean of 1 - edit distance / the longer sequence's length."""
        pairs = zip(map(self.symbols, outputs), map(self.symbols, golds), strict=True)
        shares = [losses.edit_distance(y, gold) / max(1, len(y), len(gold)) for y, gold in pairs]
        return {"edit_similarity": 100 * (1 - sum(shares) / max(1, len(shares)))}

    def state(self) -> dict[str, Any]:
        return {"max_length": self.max_length, "mean_length": self.mean_length}


def check_max_length(value: Any) -> int:
    """`value` as a length limit."""
    check_bounds("max_length", check_count("max_length", value), 1, MAX_LENGTH)
    return int(value)
