"""Lets agents play other Gymnasium envs, such as CartPole, through an `Adapter`."""

from typing import Any, NoReturn

import gymnasium

from ..errors import InputError
from ..features.ids import MAX_FEATURES, SLACK, FeatureSpace, padded
from .problem import Problem, digest
from .settings import check_bounds, check_count

# Such an env has no examples, so schedules, history and callbacks count this many as one pass.
EPISODES_PER_PASS = 10


class AdaptedProblem(Problem):
    """The problem of such an env. It only says what the feature ids mean.

    `features` describes them in JSON values. `n_rows` counts them, or is None if they are hashed.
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

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "This model plays a Gymnasium environment, which has no inputs to predict from. "
            "Use act or evaluate on that environment, wrapped in CandidateObservation."
        )

    encode = batch = metrics = show = _refuse

    def state(self) -> dict[str, Any]:
        return dict(self._state)


class Adapter(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A wrapper whose observations are `Candidates` with the ids of its `problem`."""

    problem: AdaptedProblem
    corpus = None

    @property
    def traits(self) -> dict[str, Any]:
        """The facts about this env that choose an agent's preset."""
        return {"family": self.problem.family, "reward": "per-decision"}


def adapter_of(env: Any) -> Adapter | None:
    """The outermost adapter among an env's wrappers, if there is one."""
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, Adapter):
            return env
        env = env.env
    return None
