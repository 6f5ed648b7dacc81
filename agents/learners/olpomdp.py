"""OLPOMDP (Baxter, Bartlett and Weaver) with a log-linear policy (the paper's section 3.4)."""

import dataclasses
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent, LinearSettings
from .targets import RewardBaseline

if TYPE_CHECKING:
    from spmdp_gym.core.candidates import Choice

    from ..training.run import Run

# A gradient is dropped from the trace when it has decayed to less than this share of itself.
_FORGOTTEN = 1e-6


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


class Gradient(NamedTuple):
    """For each state s, the sparse vector scale[s] * (the sum over a of weights[a] * phi(s, a))."""

    candidates: CandidateBatch
    weights: np.ndarray  # [candidates]
    scale: np.ndarray  # [states] 0 in an idle slot.

    def add_to(self, theta: np.ndarray, step: np.ndarray | float) -> None:
        """theta += step * gradient. `step` is one number, or one for each state."""
        self.candidates.add_features(theta, self.weights, step * self.scale)


def grad_log_pi(a: "Choice", pi: np.ndarray, temperature: float, normalise: bool) -> Gradient:
    """(phi(s, a) - the mean of phi(s, .) under pi) / temperature.

    With `normalise`, it is also divided by |phi(s, a)|^2.
    """
    s, playing = a.candidates, a.indices >= 0
    weights, scale = -pi, playing / temperature
    weights[a.indices[playing]] += 1
    if normalise:
        norms = s.squared_norms()[a.indices[playing]]
        scale[playing] /= np.where(norms > 0, norms, 1)
    return Gradient(s, weights, scale)


def grad_entropy(like: Gradient, pi: np.ndarray) -> Gradient:
    """The gradient of the policy's entropy H, in the same states and at the same scale as `like`.

    The weight of each phi(s, a) is -pi(a | s) * (log pi(a | s) + H).
    """
    s, surprise = like.candidates, -pi * np.log(np.maximum(pi, np.float32(1e-30)))
    entropy = s.totals(surprise).repeat(s.offsets[1:] - s.offsets[:-1])  # For each candidate.
    return Gradient(s, surprise - pi * entropy, like.scale)


class EligibilityTrace:
    """The trace z of each of a run's slots.

    A dense z would be as long as theta. This stores the recent gradients instead, and the
    coefficient that each has in z.
    """

    def __init__(self, run: "Run", update_every: int = 1) -> None:
        self._run, self._update_every = run, update_every
        self._gradients: deque[Gradient] = deque()
        self._coefficients = np.zeros((0, run.size))  # [gradient, slot]
        # [gradient, slot] How much of each gradient is still to be added to theta.
        self._pending = np.zeros((0, run.size))
        self._steps_pending = 0
        run.keep(trace=self)

    def decay(self, beta: float) -> None:
        """z = beta * z"""
        self._coefficients *= beta
        self._coefficients[self._coefficients < _FORGOTTEN] = 0

    def add(self, gradient: Gradient) -> None:
        """z += gradient"""
        self._gradients.append(gradient)
        self._coefficients = np.concatenate([self._coefficients, [gradient.scale > 0]])
        self._pending = np.concatenate([self._pending, [np.zeros_like(gradient.scale)]])

    def add_to(self, theta: np.ndarray, step: np.ndarray) -> None:
        """theta += step * z. Only every `update_every`-th call, and the run's last, writes."""
        self._pending += self._coefficients * step
        self._steps_pending += 1
        if self._steps_pending < self._update_every and not self._run.finished:
            return
        for number in np.flatnonzero(self._pending.any(axis=1)).tolist():
            self._gradients[number].add_to(theta, self._pending[number])
        forgotten = int(np.append(self._coefficients.any(axis=1), True).argmax())
        for _ in range(forgotten):
            self._gradients.popleft()
        self._coefficients = self._coefficients[forgotten:]
        self._pending, self._steps_pending = np.zeros_like(self._coefficients), 0

    def clear(self, ended: np.ndarray) -> None:
        """z = 0 in these slots."""
        self._coefficients[:, ended] = 0

    def state(self) -> list[Any]:
        return [list(self._gradients), self._coefficients, self._pending, self._steps_pending]

    def restore(self, state: list[Any]) -> None:
        gradients, self._coefficients, self._pending, self._steps_pending = state
        self._gradients = deque(Gradient(*each) for each in gradients)
