"""Agents that play argmax <theta, phi(s, a)> (the paper's section 3.5)."""

import contextlib
import dataclasses
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from spmdp_gym import CandidateBatch, Candidates, InputError
from spmdp_gym.core.batch import Batch, Greedy
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import bounded
from spmdp_gym.features.ids import aligned_zeros
from spmdp_gym.features.jit import in_place

from ..search.decoding import play_examples
from ..search.scorer import FunctionScorer, linear_scorer
from ..search.selection import diverged
from ..storage.model_file import MAX_WEIGHT, checked_array
from ..training.plan import Plan
from ..training.run import Run
from .explanation import Explanation, explain
from .scoring_agent import BeamSettings, ScoringAgent


@dataclasses.dataclass(frozen=True)
class LinearSettings(BeamSettings):
    """The settings that every linear learner has."""

    # How many times each training example is played.
    passes: int = bounded(20, 1)
    # How many episodes are played side by side. Higher is faster, but too high can make learning
    # unstable.
    batch_size: int = bounded(32, 1, 2**16)
    # The learning rate at the start.
    rate: float = bounded(0.3, above=True)
    # How fast the learning rate falls. After t passes it is rate / (1 + decay * t).
    decay: float = bounded(0.0)
    # Whether each update is divided by |phi(s, a)|^2, the squared length of the feature vector. One
    # learning rate then suits most tasks.
    normalise: bool = True
    # Whether the model is an average of the weights over the run, with later ones counted more.
    # That is usually better than the last weights.
    average: bool = True


class LinearAgent(ScoringAgent):
    """The base of linear learners, which score an action by <theta, phi(s, a)>.

    A subclass writes the method `train`. For settings of its own, it sets `Settings` to a frozen
    dataclass that extends `LinearSettings`. This class adds averaging, checkpoints, prediction,
    beams and saving.
    """

    Settings: ClassVar[type] = LinearSettings
    resumable = True
    theta: np.ndarray | None = None

    @abstractmethod
    def train(self, run: Run, theta: np.ndarray) -> None:
        """Improve the weights `theta` in place, while `run.going`."""

    def fit(self, env: ResolvedEnv, plan: Plan) -> None:
        theta = aligned_zeros(self.learned_problem().space.n_features)
        if self.theta is not None:
            theta[:] = self.theta
        # A user's learner with no such setting plays in the groups of the vector env.
        group = getattr(self.settings, "group", env.group if self.user_class else 1)
        run = Run(env, plan, self.settings.batch_size, group)
        self.theta, average = theta, self.averaging(run, theta)
        run.keep(theta=theta, average=average)

        def publish() -> None:
            self.theta = average.current() if self.settings.average else theta

        with self._naming_class(), run.running(publish, average.add if average else lambda: None):
            self.train(run, theta)
        with self._naming_class():
            if not -MAX_WEIGHT < self.theta.min() <= self.theta.max() < MAX_WEIGHT:
                raise diverged()

    @contextlib.contextmanager
    def _naming_class(self) -> Iterator[None]:
        """An error in the loop of a user's subclass says whose loop it is."""
        try:
            yield
        except InputError as error:
            if not self.user_class:
                raise
            raise InputError(f"{self.user_class.__name__}.train: {error}") from error

    def averaging(self, run: Run, theta: np.ndarray) -> Any:
        """What averages the weights over a run: an object like `_Average`, or None."""
        return _Average(theta) if self.settings.average else None

    def act(self, observation: Candidates | CandidateBatch) -> Any:
        self.check_observation(observation)
        scores = observation.scores(self.learned_theta())
        if isinstance(observation, CandidateBatch):
            return np.maximum(observation.argmax(scores).actions, 0)
        if not len(scores):
            raise InputError("The episode is over, so there is no action to choose.")
        return int(observation.actions[scores.argmax()])

    def choose(self, batch: Batch) -> np.ndarray:
        candidates = batch.candidates()
        scores = candidates.scores(self.learned_theta())
        if batch.on_scores:
            batch.on_scores(candidates, scores)
        return candidates.argmax(scores).actions

    def play(self, batch: Batch) -> list[Any]:
        if isinstance(batch, Greedy):  # The task has a compiled shortcut.
            return play_examples(batch, partial(batch.play_greedily, self.learned_theta()))
        return super().play(batch)

    def explain(self, observation: Candidates, *, top: int = 5) -> Explanation:
        if not isinstance(observation, Candidates):
            kind = type(observation).__name__
            raise InputError(f"explain needs one state's Candidates, not {kind}.")
        self.check_observation(observation)
        return explain(self.learned_theta(), observation, top)

    def scorer(self, batch: Batch) -> FunctionScorer:
        return linear_scorer(self.learned_theta())

    def learned_theta(self) -> np.ndarray:
        """`theta`, or an error if the agent has not learned yet."""
        self.learned_problem()
        assert self.theta is not None
        return self.theta

    def weights(self) -> dict[str, Any]:
        return {"theta": self.learned_theta()}

    def restore(self, weights: Mapping[str, Any]) -> None:
        saved, theta = weights["theta"], aligned_zeros(self.learned_problem().space.n_features)
        theta[:] = checked_array(saved, len(theta))
        self.theta = theta


class _Average:
    """The mean of evenly spaced snapshots of the weights, the k-th counted k times.

    Snapshots cost nothing per step, and favouring late ones discounts the poor first weights.
    """

    def __init__(self, theta: np.ndarray) -> None:
        self._theta, self._mean, self._count = theta, aligned_zeros(len(theta)), 0

    def add(self) -> None:
        self._count += 1
        _blend(self._mean, self._theta, 2 / (self._count + 1))

    def current(self) -> np.ndarray:
        """The mean as it would be with one more snapshot now."""
        out = aligned_zeros(len(self._theta))
        out[:] = self._mean
        _blend(out, self._theta, 2 / (self._count + 2))
        return out

    def state(self) -> list[Any]:
        return [self._mean, self._count]

    def restore(self, state: list[Any]) -> None:
        self._mean[:], self._count = state


@in_place
def _blend(mean: np.ndarray, theta: np.ndarray, share: float) -> None:
    for k in range(len(mean)):
        mean[k] += np.float32(share) * (theta[k] - mean[k])
