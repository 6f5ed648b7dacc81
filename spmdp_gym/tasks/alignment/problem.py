"""What alignment fits on its training data: a lexicon. And the batch that plays it."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ...core.plain_tasks.task import OracleTaskBatch
from ...core.problem import Examples, Problem, digest
from ...data.tokens.bitext import Pair
from ...errors import InputError
from ...features.ids import FeatureSpace
from .features import Grid
from .lexicon import Lexicon
from .rules import NEXT, Aligning, error_rate
from .wording import feature_in_words

LONGEST = 250  # Time and memory grow with the product of a pair's lengths.

_BITS = 16
_ACTION_IDS = {action: action + 1 for action in range(NEXT, LONGEST)}


class AlignmentBatch(OracleTaskBatch):
    """Action 0 moves on, and action 1 + j links with target word j."""

    def action_name(self, slot: int, action: int) -> str:
        _, x, y, _ = self._states[slot]
        return (
            f"link {x.source[y.word]} - {action - 1}:{x.target[action - 1]}" if action else "next"
        )

    def describe_in_words(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """The features of `describe`, with names for people."""
        return [(feature_in_words(code), k, v) for code, k, v in self.describe(slot, action)]

    def keys(self) -> np.ndarray:
        """Hashes the links, which is far quicker than hashing the output matrix."""
        return np.array([hash(state.y) for state in self._states], np.int64).view(np.uint64)


class AlignmentProblem(Problem):
    """An input is a (source words, target words) pair, and an output is a matrix of 0 and 1."""

    family = "alignment"

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.space = FeatureSpace.hashed(_BITS, 1, digest(self.state()))

    def encode(self, examples: Examples) -> Examples:
        pairs = [checked_pair(x, f"Input {number}") for number, x in enumerate(examples.inputs)]
        return Examples([Grid(*pair, self.lexicon) for pair in pairs], examples.golds)

    def batch(self, encoded: Examples, size: int) -> AlignmentBatch:
        return AlignmentBatch(Aligning(), encoded, size, self.space, _ACTION_IDS)

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> dict[str, float]:
        return {"aer": error_rate(outputs, golds)}

    def most_actions(self, inputs: Sequence[Any]) -> int:
        return 1 + max(len(target) for _, target in inputs)

    def state(self) -> dict[str, Any]:
        names = ("sources", "targets", "keys", "probabilities")
        return {name: getattr(self.lexicon, name) for name in names}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(Lexicon(**state))


def checked_pair(x: Any, where: str) -> Pair:
    """An input as two lists of words. Errors begin with `where`."""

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
