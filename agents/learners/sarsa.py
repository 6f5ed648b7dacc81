"""Linear SARSA with Gibbs exploration.

It follows section 3.4 of Maes, Denoyer and Gallinari, "Structured Prediction with Reinforcement
Learning". An env's presets (`presets/*.toml`) override the defaults below.
"""

import dataclasses
from typing import TYPE_CHECKING, Literal

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent, LinearSettings
from .targets import FullReturns, NStepReturns, RewardBaseline, TargetRange

if TYPE_CHECKING:
    from spmdp_gym.core.candidates import Choice

    from ..training.run import Run


@dataclasses.dataclass(frozen=True)
class SarsaSettings(LinearSettings):
    """SARSA's settings, beside those that every linear learner has."""

    # How a beam adds up a path's scores. `global` sums the raw action values. `local` sums each
    # step's log-probability.
    beam_norm: Literal["local", "global"] = "global"
    # The discount factor gamma. At 0 only the next reward counts, and at 1 all later ones do.
    discount: float = bounded(0.5, 0, 1)
    # The Gibbs temperature at the start. Higher explores more.
    temperature: float = bounded(1.0, above=True)
    # How fast exploration falls. After t passes the temperature is temperature / (1 + cooling * t).
    cooling: float = bounded(1.0)
    # Lowers the temperature further, evenly over the run, until this share of it is left. Unlike
    # `cooling`, it need not change with the number of passes.
    anneal_temperature: float = bounded(1.0, 0, 1, above=True)
    # The same for the learning rate.
    anneal_rate: float = bounded(1.0, 0, 1, above=True)
    # How many real rewards a target includes before it relies on Q. The paper's SARSA(0) has 1.
    # More helps when a mistake shows only some steps later, but makes the targets noisier.
    # None includes all the episode's rewards (Monte Carlo).
    n_steps: int | None = bounded(1, 1, 100)
    # Whether to subtract the reward to expect from each reward. With per-episode rewards, Q then
    # need not predict how long or how hard the whole example is.
    baseline: bool = False
    # Whether each feature has its own step size, which shrinks as its errors add up (AdaGrad).
    # Rare features, such as most words, are then learned in fewer passes.
    adaptive: bool = False
    # Whether a value that is beyond all the targets so far counts as the nearest of them. It helps
    # where the same few targets recur, as with discount=0 on labelling.
    clip: bool = False


class Sarsa(LinearAgent):
    """Learns the action values Q(s, a) = <theta, phi(s, a)> from rewards alone."""

    name = "sarsa"
    learns_from = "reward"
    Settings = SarsaSettings
    settings: SarsaSettings

    def train(self, run: "Run", theta: np.ndarray) -> None:
        """theta += alpha * (r + gamma * Q(s', a') - Q(s, a)) * phi(s, a), after every step.

        Many episodes run side by side, so `a`, `r` and `target` have one entry for each.
        """
        settings, gamma = self.settings, self.settings.discount

        def pi(s: CandidateBatch) -> "Choice":
            """Draw each action with a probability in proportion to exp(Q(s, a) / temperature)."""
            temperature = run.decayed(
                settings.temperature, settings.cooling, settings.anneal_temperature
            )
            return s.sample(s.scores(theta), run.rng, temperature)

        n = settings.n_steps
        returns = NStepReturns(run, n, gamma) if n else FullReturns(run, gamma, settings.baseline)
        seen, baseline = TargetRange(run), RewardBaseline(run)
        errors = np.zeros_like(theta) if settings.adaptive else None
        run.keep(errors=errors)
        run.start()
        a = run.choose(pi)
        while run.going:
            alpha = run.decayed(settings.rate, settings.decay, settings.anneal_rate)
            r, terminated, _ = run.step(a.actions)
            if settings.baseline:
                r = baseline.subtract_from(r)
            a_next = run.choose(pi)
            q_next = np.where(terminated, 0.0, a_next.values)  # Q(s', a'), or 0 in a final state.
            for b, target in returns.due(a, r + gamma * q_next):  # With n_steps=1, b is a.
                if settings.clip:
                    target = seen.skip_beyond(b.values, target)
                # theta += alpha * (target - Q(s, a)) * phi(s, a)
                b.candidates.regress(theta, b.indices, target, alpha, settings.normalise, errors)
            a = a_next
