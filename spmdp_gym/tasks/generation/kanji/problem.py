"""Kanji generation fits a codebook of pen moves."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ....core.problem import Examples
from ....errors import InputError
from ..problem import GenerationProblem
from ..symbols import Encoded
from . import features
from .moves import Drawing, Moves

_MOVES = 256  # Of each kind.


class KanjiProblem(GenerationProblem):
    """There is no input, so pass None. An output is a tuple of strokes of (x, y) points."""

    family = "kanji"
    generates = True

    def __init__(self, moves: Moves, max_length: int, mean_length: float) -> None:
        self.moves, self.first_opening = moves, moves.first_lift
        super().__init__(len(moves.offsets), features.templates(moves), max_length, mean_length)

    @classmethod
    def fit(cls, drawings: Sequence[Drawing], max_length: int) -> Self:
        """Learn the moves from drawings that are in the box."""
        points = sum(len(stroke) for drawing in drawings for stroke in drawing)
        return cls(Moves.fit(drawings, _MOVES), max_length, points / len(drawings))

    def encode(self, examples: Examples) -> Encoded:
        if any(x is not None for x in examples.inputs):
            raise InputError("A character is drawn from no input. Pass None for each one.")
        return super().encode(examples)

    def symbol_name(self, symbol: int) -> str:
        return self.moves.name(symbol)

    def symbols(self, output: Drawing) -> list[int]:
        return self.moves.symbols(output)

    def output(self, symbols: Sequence[int]) -> Drawing:
        return self.moves.drawing(symbols)

    def context(self, history: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return features.context(history, lengths, self.moves.offsets, self.moves.first_lift)

    def state(self) -> dict[str, Any]:
        return {"draws": self.moves.draws, "lifts": self.moves.lifts, **super().state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(Moves(state["draws"], state["lifts"]), state["max_length"], state["mean_length"])
