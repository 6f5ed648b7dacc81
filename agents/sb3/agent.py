"""`Ppo`: sb3-contrib's MaskablePPO as one of our agents."""

import dataclasses
from types import ModuleType

import numpy as np

from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import bounded
from spmdp_gym.errors import import_extra

from ..base.linear import LinearAgent
from ..base.scoring_agent import BeamSettings
from ..training.run import Run


@dataclasses.dataclass(frozen=True)
class PpoSettings(BeamSettings):
    """PPO's settings. Stable-Baselines3's name for each is in brackets."""

    # How many times each training example is played.
    passes: int = bounded(50, 1)
    # How many episodes are played side by side (`n_envs`).
    batch_size: int = bounded(128, 1, 2**16)
    # How many steps each of those takes between two updates (`n_steps`).
    horizon: int = bounded(32, 2)
    # How many minibatches the steps collected for an update are split into.
    minibatches: int = bounded(4, 1)
    # How many times an update goes over the collected steps (`n_epochs`).
    epochs: int = bounded(2, 1)
    # Adam's learning rate at the start (`learning_rate`).
    rate: float = bounded(0.02, above=True)
    # How fast the learning rate falls. After t passes it is rate / (1 + decay * t).
    decay: float = bounded(0.0)
    # The constant in Adam's denominator. Higher gives rare features smaller steps.
    adam_epsilon: float = bounded(1e-5, above=True)
    # The discount factor (`gamma`). At 0 only the next reward counts, and at 1 all later ones do.
    discount: float = bounded(0.9, 0, 1)
    # The trade-off in the estimate of advantages. Near 1 has less bias but more noise.
    gae_lambda: float = bounded(0.9, 0, 1)
    # How far one update may change an action's probability, as a share of it (`clip_range`).
    clip: float = bounded(0.2, above=True)
    # The weight of the entropy bonus at the start (`ent_coef`). It falls to 0 over the run. Higher
    # explores more.
    entropy: float = bounded(0.05)
    # Whether the model is an average of the weights over the run, with later ones counted more.
    # That is usually better than the last weights.
    average: bool = True
    # How many feature values an observation has room for, as in `PaddedCandidates`. None measures
    # it on the env.
    max_entries: int | None = bounded(None, 1)
    # How many groups of features an observation has room for, as in `PaddedCandidates`. None
    # measures it on the env.
    max_runs: int | None = bounded(None, 1)
    # How many links from candidates to those groups an observation has room for, as in
    # `PaddedCandidates`. None measures it on the env.
    max_links: int | None = bounded(None, 1)


class Ppo(LinearAgent):
    """MaskablePPO with a linear `CandidatePolicy`, from rewards alone.

    The model is the policy's `theta`, so only learning needs the `sb3` extra. Like any SB3 model,
    it seeds the global random generators of Python, NumPy and torch when it learns.
    """

    name = "ppo"
    learns_from = "reward"
    Settings = PpoSettings
    settings: PpoSettings
    resumable = False  # Stable-Baselines3 draws from global generators, and owns the loop.

    def check_env(self, env: ResolvedEnv) -> None:
        self._training()  # Say at once if the extra is missing.
        super().check_env(env)

    def train(self, run: Run, theta: np.ndarray) -> None:
        self._training().train(run, theta, self.settings)

    def _training(self) -> ModuleType:
        return import_extra(f"{__package__}.training", "sb3")
