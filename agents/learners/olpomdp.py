"""OLPOMDP (Baxter, Bartlett and Weaver) with a log-linear policy (the paper's section 3.4)."""

import dataclasses
from collections import deque
from typing import Any

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.settings import bounded
from spmdp_gym.features.factors import Factors

from ..base.linear import LinearAgent, LinearSettings
from ..search.selection import gibbs, pick, sample, spread, totals
from ..training.run import Run

# A gradient leaves the trace when its weight falls below this.
_FORGOTTEN = 1e-6


@dataclasses.dataclass(frozen=True)
class OlpomdpSettings(LinearSettings):
    """`LinearSettings`, and these."""

    rate: float = bounded(1.0, above=True)
    beta: float = bounded(0.5, 0, 1)  # How much of the trace is kept at each step.
    temperature: float = bounded(1.0, above=True)  # The first one.
    cooling: float = bounded(0.0)  # After t passes it is temperature / (1 + cooling * t).
    entropy: float = bounded(0.3)  # The first weight of the entropy bonus. It ends at 0.
    baseline: bool = False  # Whether the recent mean reward is subtracted from each reward.
    update_every: int = bounded(1, 1, 1000)  # Steps between updates. More makes long traces cheap.


class Olpomdp(LinearAgent):
    """Climbs the gradient of the reward per step. Unlike the paper's, its trace ends with the
    episode, and an entropy bonus keeps it from collapsing onto frequent actions."""

    name = "olpomdp"
    Settings = OlpomdpSettings
    settings: OlpomdpSettings

    def train(self, run: Run, theta: np.ndarray) -> None:
        """z = beta * z + grad log pi(a | s), then theta += rate * r * z."""
        settings, trace, baseline = self.settings, _Trace(run), _Baseline(run)
        run.start()
        while run.going:
            run.checkpoint(trace=trace, baseline=baseline)
            rate = run.decayed(settings.rate, settings.decay)
            temperature = run.decayed(settings.temperature, settings.cooling)
            bonus = settings.entropy * (1 - run.progress)
            candidates = run.batch.candidates()
            scores = candidates.scores(theta)
            policy = gibbs(candidates, scores, temperature)
            choice = sample(candidates, scores, policy, run.rng)
            examples = run.examples.copy()
            reward, terminated, truncated = run.step(choice.actions)
            playing, ended = choice.indices >= 0, terminated | truncated
            if settings.baseline:
                reward = baseline.subtracted(reward, examples, playing, ended)

            scale = playing / temperature
            if settings.normalise:
                norms = pick(candidates, candidates.squared_norms(), choice.indices).values
                scale /= np.where(norms > 0, norms, 1)
            gradient = -policy
            gradient[choice.indices[playing]] += 1
            trace.add(candidates, gradient, scale, settings.beta)
            trace.earn(rate * reward, ended)
            if trace.unpaid_steps >= settings.update_every or not run.going:
                trace.pay(theta)
            if bonus:
                uphill = _entropy_gradient(candidates, policy)
                candidates.add_features(theta, uphill, rate * bonus * scale)


def _entropy_gradient(candidates: CandidateBatch, policy: np.ndarray) -> np.ndarray:
    """The derivative of each state's entropy H by each logit: -p * (log p + H)."""
    surprise = -policy * np.log(np.maximum(policy, np.float32(1e-30)))
    return surprise - policy * spread(candidates, totals(candidates, surprise))


class _Trace:
    """Each slot's eligibility trace z, kept as its recent gradients and never as a dense vector."""

    def __init__(self, run: Run) -> None:
        size, self._space = run.batch.size, run.agent.problem.space
        self.unpaid_steps = 0
        self._gradients: deque[tuple[CandidateBatch, np.ndarray, np.ndarray]] = deque()
        self._weights = np.zeros((0, size))  # [gradient, slot] Its share of z.
        self._owed = np.zeros((0, size))  # [gradient, slot] Its multiple not yet added to theta.

    def add(
        self, candidates: CandidateBatch, gradient: np.ndarray, scale: np.ndarray, beta: float
    ) -> None:
        """z = beta * z + scale * gradient, for a gradient given as a weight on each candidate."""
        self._gradients.append((candidates, gradient, scale))
        self._weights = np.concatenate([self._weights * beta, [scale > 0]])
        self._weights[self._weights < _FORGOTTEN] = 0
        self._owed = np.concatenate([self._owed, [np.zeros_like(scale)]])

    def earn(self, steps: np.ndarray, ended: np.ndarray) -> None:
        """Owe theta `steps * z`, and clear z where the episode ended."""
        self._owed += self._weights * steps
        self._weights[:, ended] = 0
        self.unpaid_steps += 1

    def pay(self, theta: np.ndarray) -> None:
        """Add what is owed to theta, and forget the gradients that no slot's z has any more."""
        owing = np.count_nonzero(self._owed, axis=1).tolist()
        for (candidates, gradient, scale), owed, any_owed in zip(
            self._gradients, self._owed, owing, strict=True
        ):
            if any_owed:
                candidates.add_features(theta, gradient, owed * scale)
        spent = int(np.append(self._weights.any(axis=1), True).argmax())
        for _ in range(spent):
            self._gradients.popleft()
        self._weights = self._weights[spent:]
        self._owed = np.zeros_like(self._weights)
        self.unpaid_steps = 0

    def state(self) -> list[Any]:
        gradients = [(c.factors, c.actions, *rest) for c, *rest in self._gradients]
        return [gradients, self._weights, self._owed, self.unpaid_steps]

    def restore(self, state: list[Any]) -> None:
        gradients, self._weights, self._owed, self.unpaid_steps = state
        self._gradients = deque(
            (CandidateBatch(Factors(*factors), actions, self._space), gradient, scale)
            for factors, actions, gradient, scale in gradients
        )


class _Baseline:
    """The reward to expect. Subtracting it lowers the gradient's variance and leaves its mean.

    That is a running mean over all steps, or, for per-episode rewards, one for each example.
    """

    def __init__(self, run: Run) -> None:
        self._per_episode = run.batch.per_episode
        self._mean, self._seen = 0.0, 0
        self._by_example = np.full(run.batch.n_examples, np.nan)

    def subtracted(
        self, reward: np.ndarray, examples: np.ndarray, playing: np.ndarray, ended: np.ndarray
    ) -> np.ndarray:
        if self._per_episode:
            centred = np.nan_to_num(reward - self._by_example[examples]) * ended
            self._by_example[examples[ended]] = (reward - centred / 2)[ended]
            return centred
        centred, count = reward - self._mean * playing, int(np.count_nonzero(playing))
        self._seen = min(self._seen + count, max(1000, count))
        self._mean += centred.sum() / self._seen
        return centred

    def state(self) -> list[Any]:
        return [self._mean, self._seen, self._by_example]

    def restore(self, state: list[Any]) -> None:
        self._mean, self._seen, self._by_example[:] = state
