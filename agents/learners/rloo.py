"""REINFORCE with a leave-one-out baseline (Kool, van Hoof and Welling 2019; Ahmadian et al. 2024).

With `standardise` it has the advantage of GRPO (Shao et al. 2024).
"""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent, LinearSettings

if TYPE_CHECKING:
    from spmdp_gym.core.candidates import Choice

    from ..training.run import Run

_SAME = 1e-9  # Returns that are closer than this differ only by rounding.


@dataclasses.dataclass(frozen=True)
class RlooSettings(LinearSettings):
    """RLOO's settings, beside those that every linear learner has."""

    # How many examples are played between two updates, each by a whole group.
    batch_size: int = bounded(16, 1, 2**16)
    rate: float = bounded(0.5, above=True)
    # How many episodes are played on each example. Each one's baseline is the mean of the others.
    group: int = bounded(4, 2, 1024)
    # False gives RLOO's advantage: the return less the mean of the group's other returns. True
    # gives GRPO's: the return less the group's mean, divided by the group's standard deviation.
    standardise: bool = False
    # The weight of the entropy bonus at the start. It falls to 0 over the run.
    entropy: float = bounded(0.15)
    # The share of the examples, the shortest ones, that the run starts with. It grows to all of
    # them. In a short episode, fewer decisions share the credit for the reward.
    shortest: float = bounded(1.0, 0, 1, above=True)
    # Whether each feature has its own step size, which shrinks as its errors add up (AdaGrad).
    adaptive: bool = True


class Rloo(LinearAgent):
    """Plays each example several times, and makes the better episodes' actions more likely."""

    name = "rloo"
    learns_from = "reward"
    Settings = RlooSettings
    settings: RlooSettings

    def train(self, run: "Run", theta: np.ndarray) -> None:
        """theta += alpha * (G - the mean G of the group's other episodes) * grad log pi(a | s),
        for every step of every episode. G is the episode's return."""
        settings = self.settings
        errors = np.zeros_like(theta) if settings.adaptive else None
        run.keep(errors=errors)
        # A wrapped env may have fewer slots than a group, which is then played in several rounds.
        count = math.lcm(run.size, settings.group) // settings.group
        while run.going:
            share = settings.shortest + (1 - settings.shortest) * run.progress**2
            rounds = run.draw(count, share).repeat(settings.group).reshape(-1, run.size)
            played = [_play(run, theta, examples) for examples in rounds]
            if run.active.any():  # The budget ran out before the returns were known.
                break
            returns = np.reshape([returns for _, returns in played], (count, settings.group))
            advantages = self._advantages(returns).reshape(rounds.shape)
            alpha = run.decayed(settings.rate, settings.decay)
            bonus = settings.entropy * (1 - run.progress)
            for (choices, _), advantage in zip(played, advantages, strict=True):
                for a in choices:
                    a.candidates.reinforce(
                        theta, a.flat(advantage), alpha, settings.normalise, errors, entropy=bonus
                    )

    def _advantages(self, returns: np.ndarray) -> np.ndarray:
        """From the returns of one group in each row."""
        centred = returns - returns.mean(axis=1, keepdims=True)
        centred[np.abs(centred) < _SAME] = 0
        if self.settings.standardise:
            return centred / (returns.std(axis=1, ddof=1, keepdims=True) + _SAME)
        # G less the mean of the others is a fixed multiple of `centred`. All advantages are divided
        # by their usual size, so that one rate suits any reward, and that multiple cancels.
        return centred / np.sqrt(np.mean(centred[centred != 0] ** 2)) if centred.any() else centred


def _play(run: "Run", theta: np.ndarray, examples: np.ndarray) -> tuple[list["Choice"], np.ndarray]:
    """Sample an episode in each slot. Gives every step's choices, and each slot's return."""
    choices, returns = [], np.zeros(run.size)
    run.start(index=examples)
    while run.active.any() and not run.finished:
        s = run.candidates()
        choices.append(s.sample(s.scores(theta), run.rng))
        returns += run.step(choices[-1].actions)[0]
    return choices, returns
