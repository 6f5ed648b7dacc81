"""Linear SARSA(0) with Gibbs exploration (the paper's section 3.4)."""

import dataclasses
from typing import Literal, cast

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.gym_batch import GymBatch
from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent, LinearSettings
from ..search.selection import Choice, explore
from ..training.run import Run


@dataclasses.dataclass(frozen=True)
class SarsaSettings(LinearSettings):
    """`LinearSettings`, and these."""

    beam_norm: Literal["local", "global"] = "global"
    discount: float = bounded(0.5, 0, 1)
    temperature: float = bounded(1.0, above=True)  # The first one.
    cooling: float = bounded(1.0)  # After t passes it is temperature / (1 + cooling * t).


class Sarsa(LinearAgent):
    """Learns Q(s, a) = <theta, phi(s, a)> from rewards alone."""

    name = "sarsa"
    Settings = SarsaSettings
    settings: SarsaSettings

    def train(self, run: Run, theta: np.ndarray) -> None:
        """Move Q(s, a) towards r + discount * Q(s', a')."""
        settings = self.settings
        run.start()
        last = self._explore(run, theta, run.batch.candidates())
        while run.going:
            run.checkpoint(indices=last.indices, actions=last.actions)
            rate = run.decayed(settings.rate, settings.decay)
            reward, terminated, truncated = run.step(last.actions)
            following = self._explore(run, theta, run.batch.candidates())
            target = reward + settings.discount * np.where(terminated, 0.0, following.values)
            if truncated.any():  # The slot has started anew, but its last state has a value too.
                final = self._explore(run, theta, cast(GymBatch, run.batch).truncated_candidates())
                target = np.where(truncated, reward + settings.discount * final.values, target)
            last.candidates.regress(theta, last.indices, target, rate, settings.normalise)
            last = following

    def _explore(self, run: Run, theta: np.ndarray, candidates: CandidateBatch) -> Choice:
        temperature = run.decayed(self.settings.temperature, self.settings.cooling)
        return explore(candidates, candidates.scores(theta), temperature, run.rng)
