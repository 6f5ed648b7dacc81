"""What agents need of an env that is not ours: an `Adapter` stands in for `StructuredEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Self

import gymnasium

from ..errors import InputError
from ..features.ids import MAX_FEATURES, SLACK, FeatureSpace, padded
from .problem import Examples, Problem, digest
from .settings import check_bounds, check_count

# Such an env has no examples, so schedules, history and callbacks count this many as one pass.
EPISODES_PER_PASS = 10


class AdaptedProblem(Problem):
    """Only the meaning of the feature ids. There are no inputs or outputs, just episodes.

    `features` describes them in JSON values. They are `n_rows` numbered rows, or None for hashes.
    """

    family = "gymnasium"
    fixed_actions = True

    def __init__(self, features: Any, n_rows: int | None, n_actions: int, bits: int) -> None:
        check_bounds("bits", check_count("bits", bits), 8, MAX_FEATURES.bit_length() - 1)
        stride = padded(check_count("n_actions", n_actions))
        if 4 * stride > 2**bits:
            raise InputError(f"bits={bits} leaves no room for {n_actions} actions. Raise it.")
        if n_rows is not None and check_count("n_rows", n_rows) * stride + SLACK > 2**bits:
            n_rows = None
        self._state = {"features": features, "n_rows": n_rows, "n_actions": n_actions, "bits": bits}
        if n_rows is None:
            self.space = FeatureSpace.hashed(bits, n_actions, digest(self._state))
        else:
            self.space = FeatureSpace.of_rows(n_rows, n_actions, digest(self._state))

    def encode(self, examples: Examples) -> NoReturn:
        raise _only_episodes()

    def batch(self, encoded: Any, size: int) -> NoReturn:
        raise _only_episodes()

    def metrics(self, outputs: Sequence[Any], golds: Sequence[Any]) -> NoReturn:
        raise _only_episodes()

    def show(self, x: Any, partial: Any) -> NoReturn:
        raise _only_episodes()

    def state(self) -> dict[str, Any]:
        return dict(self._state)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(state["features"], state["n_rows"], state["n_actions"], state["bits"])


class Adapter(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A wrapper whose observations are `Candidates` with the ids of its `problem`."""

    problem: AdaptedProblem
    corpus = None

    @property
    def traits(self) -> dict[str, Any]:
        """What presets are chosen by."""
        return {"family": self.problem.family, "corpus": "own", "reward": "per-decision"}


def adapter_of(env: Any) -> Adapter | None:
    """The outermost adapter among an env's wrappers, if there is one."""
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, Adapter):
            return env
        env = env.env
    return None


def _only_episodes() -> InputError:
    return InputError(
        "This model plays a Gymnasium environment, which has no inputs to predict from. "
        "Use act or evaluate on that environment, wrapped in CandidateObservation."
    )
