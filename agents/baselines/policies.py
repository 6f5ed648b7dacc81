"""Policies that do not learn (the paper's section 6.5). They break ties at random."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from spmdp_gym import CandidateBatch, Candidates, InputError
from spmdp_gym.core import batch as capabilities
from spmdp_gym.core.batch import Batch, require
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.resolved import ResolvedEnv, structured

from ..base.agent import Agent
from ..search.selection import any_best
from ..training.plan import Plan


class _FixedPolicy(Agent):
    """`learn` only takes note of the env and the seed."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._seed, self._rng = 0, np.random.default_rng(0)
        self._env: Any = None

    @abstractmethod
    def preferences(self, batch: Batch, candidates: CandidateBatch) -> np.ndarray:
        """A score for every candidate."""

    def fit(self, env: ResolvedEnv, plan: Plan) -> None:
        self._seed, self._rng, self._env = plan.seed, np.random.default_rng(plan.seed), env.env
        if self.needs_gold:  # Fail now if the task lacks what this policy needs.
            batch = env.ours.batch(1)
            self.preferences(batch, batch.candidates())

    def choose(self, batch: Batch) -> np.ndarray:
        candidates = batch.candidates()
        return any_best(candidates, self.preferences(batch, candidates), self._rng).actions

    def act(self, observation: Candidates | CandidateBatch) -> Any:
        """Observations never show the gold output, so this asks the env given to `learn`."""
        batch = None if self._env is None else self._env.unwrapped.live_batch
        many = isinstance(observation, CandidateBatch)
        if batch is None or observation != (batch.candidates() if many else batch.candidates()[0]):
            raise InputError(
                f"{self.name} acts only in the current state of the env it learned on."
            )
        structured(self._env).check_open(self.name)
        actions = np.maximum(self.choose(batch), 0)
        return actions if many else int(actions[0])

    def decode(self, problem: Problem, examples: Examples) -> list[Any]:
        self._rng = np.random.default_rng(self._seed)
        return super().decode(problem, examples)

    def weights(self) -> dict[str, Any]:
        return {"seed": self._seed}

    def restore(self, weights: Mapping[str, Any]) -> None:
        self._seed, self._rng = int(weights["seed"]), np.random.default_rng(weights["seed"])


class Random(_FixedPolicy):
    """A uniformly random legal action."""

    name = "random"

    def preferences(self, batch: Batch, candidates: CandidateBatch) -> np.ndarray:
        return np.zeros(len(candidates.actions), np.float32)

    def act(self, observation: Candidates | CandidateBatch) -> Any:
        if isinstance(observation, CandidateBatch):
            return np.array([self.act(state) if state else 0 for state in observation])
        if not observation:
            raise InputError("The episode is over, so there is no action to choose.")
        return int(self._rng.choice(observation.actions))


class Oracle(_FixedPolicy):
    """The task's reference policy."""

    name = "oracle"
    needs_gold = True

    def preferences(self, batch: Batch, candidates: CandidateBatch) -> np.ndarray:
        return -require(batch, capabilities.Oracle, self.name).oracle_costs()


class GreedyStructure(_FixedPolicy):
    """The action that raises F_structure most at once."""

    name = "greedy-structure"
    needs_gold = True
    metric: ClassVar[str] = "f_structure"

    def preferences(self, batch: Batch, candidates: CandidateBatch) -> np.ndarray:
        return require(batch, capabilities.Gains, self.name).gains(self.metric)


class GreedyPath(GreedyStructure):
    """The action that raises F_path most at once."""

    name = "greedy-path"
    metric = "f_path"
