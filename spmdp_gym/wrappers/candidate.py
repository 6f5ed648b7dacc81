"""`CandidateObservation`, which lets our agents play any Gymnasium env with discrete actions."""

import operator
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from ..core.adapter import AdaptedProblem, Adapter
from ..core.batch import STEP_COUNTER
from ..core.candidates import Candidates
from ..core.settings import check_count
from ..core.spaces import CandidatesSpace, LegalActions
from ..errors import InputError, check_choice
from ..features.factors import NO_ENDS, NO_LINKS, Factors
from .feature_functions import TileCoding, feature_function


class CandidateObservation(Adapter, RecordConstructorArgs):
    """Presents an env with `Discrete` actions as `Candidates`, so that linear agents play it.

    Features come from the observation, and each action has its own weights for them. `features` is
    a `TileCoding`, or a function from an observation to `{name: value}` or to a list of numbers. A
    saved model cannot check a function, so use the same one after `load`. Features are hashed if
    they need over `2**bits` weights, and a function's always are. The default depends on the space:

    - Discrete parts get a feature for each value, and up to eight parts one for each combination.
    - A `Box` of bytes, such as a console's RAM, gets each byte's value and its upper four bits.
    - Any other `Box` gets `TileCoding()`. One of over 4,096 numbers needs a function of yours.

    Actions are numbered from 0, whatever the space's `start`. Where the env gives
    `info["action_mask"]`, only the actions that it allows are candidates.

    A pass is ten episodes. Rewards are not rescaled, so SARSA's `temperature` must suit their size,
    and OLPOMDP's `baseline` cancels a reward that never varies. There is no `predict`, beam,
    checkpoint or oracle.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        features: TileCoding | Callable[[Any], Any] | None = None,
        *,
        bits: int = 20,
    ) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"CandidateObservation wraps a single env, not {env!r:.60}.")
        actions = env.action_space
        if not isinstance(actions, spaces.Discrete):
            raise InputError(
                f"CandidateObservation needs Discrete actions, but this env's are {actions!s:.80}. "
                "Wrap it in an ActionWrapper that offers a few of them."
            )
        if isinstance(env.observation_space, CandidatesSpace):
            raise InputError("This env's observations are Candidates already. Use it as it is.")
        if isinstance(features, dict):  # How a `TileCoding` comes back from a spec's JSON.
            for name in features:
                check_choice("TileCoding setting", name, vars(TileCoding()))
            features = TileCoding(**features)
        bits = check_count("bits", bits)
        RecordConstructorArgs.__init__(self, features=features, bits=bits, _disable_deepcopy=True)
        Adapter.__init__(self, env)
        self._features = function = feature_function(env.observation_space, features)
        self._start, count = int(actions.start), int(actions.n)
        self.problem = AdaptedProblem(function.description, function.n_rows, count, bits)
        self.action_space = self._choices = LegalActions(count)
        self.observation_space = CandidatesSpace(count, self.problem.space)
        self._all = self._shown = np.arange(count, dtype=np.int32)
        self._return = 0.0  # The episode's return so far, for a step counter.

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copied action space forgets which actions are legal, but a copied env does not."""
        vars(self).update(state)
        self._choices.legal = self._shown

    @property
    def n_features(self) -> int:
        """The length of a weight vector."""
        return self.problem.space.n_features

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Candidates, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._return = 0.0
        return self._candidates(observation, self._legal(info, needed=True)), info

    def step(self, action: Any) -> tuple[Candidates, Any, bool, bool, dict[str, Any]]:
        """Play `action`. A truncated state keeps its candidates, so that SARSA can value it."""
        played = self._start + operator.index(action)
        observation, reward, terminated, truncated, info = self.env.step(played)
        legal = self._all[:0] if terminated else self._legal(info, needed=not truncated)
        if counter := STEP_COUNTER.get():
            self._return += float(reward)
            counter(1, np.array([-self._return] if terminated or truncated else []))
        return self._candidates(observation, legal), reward, terminated, truncated, info

    def _legal(self, info: dict[str, Any], needed: bool) -> np.ndarray:
        if info.get("action_mask") is None:
            return self._all
        mask = np.asarray(info["action_mask"])
        if mask.shape != self._all.shape:
            raise InputError(
                f"info['action_mask'] has shape {mask.shape}, but there are {len(self._all)} "
                "actions."
            )
        legal = self._all[mask != 0]
        if needed and not len(legal):
            raise InputError("info['action_mask'] allows no action, but the episode has not ended.")
        return legal

    def _candidates(self, observation: Any, legal: np.ndarray) -> Candidates:
        """Store the observation's features once, for all legal actions (see `features.factors`)."""
        self._choices.legal = self._shown = legal
        space = self.problem.space
        rows, values = self._features(observation) if len(legal) else (legal, None)
        size = len(rows)
        if legal is self._all:
            runs = [(0, size, 0, len(legal), 0)]
        else:
            runs = [(0, size, action, 1, term) for term, action in enumerate(legal.tolist())]
        factors = Factors(
            space.place(rows),
            np.ones(size, np.float32) if values is None else values,
            np.array(runs, np.int32).reshape(-1, 5),
            NO_LINKS,
            NO_ENDS,
            np.array([(0, 0, 0), (size, len(runs), 0)], np.int32),
            np.array([0, len(legal)], np.int32),
        )
        return Candidates(factors, legal, space)
