"""`Ppo`: sb3-contrib's MaskablePPO as one of our agents."""

import dataclasses
from typing import Any

import numpy as np

from spmdp_gym.core.settings import bounded
from spmdp_gym.errors import import_extra

from ..base.linear import LinearAgent
from ..base.scoring_agent import BeamSettings
from ..training.plan import Plan
from ..training.run import Run


@dataclasses.dataclass(frozen=True)
class PpoSettings(BeamSettings):
    """Stable-Baselines3's name for a setting is in brackets."""

    passes: int = bounded(50, 1)
    batch_size: int = bounded(128, 1, 2**16)  # How many episodes run in lockstep (n_envs).
    horizon: int = bounded(32, 2)  # Each one's steps between updates (n_steps).
    minibatches: int = bounded(4, 1)  # How many parts a rollout is cut into.
    epochs: int = bounded(2, 1)  # Sweeps over each rollout (n_epochs).
    rate: float = bounded(0.02, above=True)  # Adam's first step size.
    decay: float = bounded(0.0)  # After t passes the step size is rate / (1 + decay * t).
    adam_epsilon: float = bounded(1e-5, above=True)  # More slows the rare features down.
    discount: float = bounded(0.9, 0, 1)  # (gamma)
    gae_lambda: float = bounded(0.9, 0, 1)
    clip: float = bounded(0.2, above=True)  # (clip_range)
    entropy: float = bounded(0.05)  # The first bonus (ent_coef). It falls to 0 over the run.
    average: bool = True  # Whether the model is an average of the weights over the run.
    # Those of `PaddedCandidates`.
    max_entries: int | None = bounded(None, 1)
    max_runs: int | None = bounded(None, 1)
    max_links: int | None = bounded(None, 1)


class Ppo(LinearAgent):
    """MaskablePPO with a linear `CandidatePolicy`, from rewards alone.

    The model is the policy's `theta`, so only learning needs the `sb3` extra.
    """

    name = "ppo"
    Settings = PpoSettings
    settings: PpoSettings
    resumable = False  # Stable-Baselines3 draws from global generators, and owns the loop.

    def fit(self, env: Any, plan: Plan) -> None:
        self._training = import_extra(f"{__package__}.training", "sb3")
        self._env = env
        try:
            super().fit(env, plan)
        finally:
            del self._training, self._env

    def train(self, run: Run, theta: np.ndarray) -> None:
        self._training.train(self._env, run, theta, self.settings)
