"""OLPOMDP (Baxter, Bartlett and Weaver) with a log-linear policy (the paper's section 3.4)."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent, LinearSettings
from ..base.n_step import RewardBaseline
from ..base.policy_gradient import EligibilityTrace, grad_entropy, grad_log_pi

if TYPE_CHECKING:
    from ..training.run import Run


@dataclasses.dataclass(frozen=True)
class OlpomdpSettings(LinearSettings):
    """OLPOMDP's settings, beside those that every linear learner has."""

    # The learning rate alpha at the start.
    rate: float = bounded(1.0, above=True)
    # The share of the eligibility trace that is kept at each step. At 0 a reward is credited to the
    # last action only. Near 1 it is credited to the whole episode, with less bias but more noise.
    beta: float = bounded(0.5, 0, 1)
    # The Gibbs temperature at the start. Higher explores more.
    temperature: float = bounded(1.0, above=True)
    # How fast exploration falls. After t passes the temperature is temperature / (1 + cooling * t).
    cooling: float = bounded(0.0)
    # The weight of the entropy bonus at the start. It falls to 0 over the run. Without it, the
    # policy soon plays only the most frequent actions.
    entropy: float = bounded(0.3)
    # Whether to subtract the recent mean reward from each reward, which makes updates less noisy.
    baseline: bool = False
    # How many steps' updates are collected before they are applied. Higher is faster when `beta`
    # is near 1.
    update_every: int = bounded(1, 1, 1000)


class Olpomdp(LinearAgent):
    """Learns a policy pi(a | s), in proportion to exp(<theta, phi(s, a)> / temperature), by
    climbing the gradient of the mean reward per step.

    It differs from the paper's in two ways: its trace ends with the episode, and it has an
    entropy bonus.
    """

    name = "olpomdp"
    learns_from = "reward"
    Settings = OlpomdpSettings
    settings: OlpomdpSettings

    def train(self, run: "Run", theta: np.ndarray) -> None:
        """z = beta * z + grad log pi(a | s), and then theta += alpha * r * z, after every step.

        Many episodes run side by side, so `a`, `r` and `z` have one entry for each.
        """
        settings = self.settings
        z, baseline = EligibilityTrace(run, settings.update_every), RewardBaseline(run, whiten=True)
        run.start()
        while run.going:
            alpha = run.decayed(settings.rate, settings.decay)
            temperature = run.decayed(settings.temperature, settings.cooling)
            bonus = settings.entropy * (1 - run.progress)

            s = run.candidates()
            scores = s.scores(theta)
            pi = s.softmax(scores, temperature)
            a = s.sample(scores, run.rng, probabilities=pi)
            r, _, _ = run.step(a.actions)
            if settings.baseline:
                r = baseline.subtract_from(r)

            gradient = grad_log_pi(a, pi, temperature, settings.normalise)
            z.decay(settings.beta)
            z.add(gradient)
            z.add_to(theta, alpha * r)
            z.clear(run.last.ended)
            if bonus:
                grad_entropy(gradient, pi).add_to(theta, alpha * bonus)
