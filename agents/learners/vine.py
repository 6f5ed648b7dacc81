"""Credit by forking: vine (Schulman et al. 2015) and VinePPO (Kazemnejad et al. 2024).

A *trunk* is an episode that the policy plays greedily. A *fork* is a copy of it that tries another
action at one step. The difference in return is owed to that decision alone.
"""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent, LinearSettings

if TYPE_CHECKING:
    from ..training.run import Run

_SAME = 1e-6  # Returns that are closer than this differ only by rounding.
_FILL = 0.8  # The share of the free slots that the forks should use, on average.
_MOST_TRIES = 20  # In one state, without roll-outs.


@dataclasses.dataclass(frozen=True)
class VineSettings(LinearSettings):
    """Vine's settings, beside those that every linear learner has."""

    # How many trunks are played side by side, each on its own example.
    batch_size: int = bounded(32, 1, 2**16)
    rate: float = bounded(2.0, above=True)
    # How many slots there are for each trunk: its own, and the rest for forks.
    group: int = bounded(6, 3, 1024)
    # `learned` plays each fork to its end with the policy. `none` judges an action by its own
    # reward, and tries the next best until one earns as much as usual. That needs far fewer steps,
    # but a per-decision reward that tells all about its step, as in labelling and parsing.
    roll_out: Literal["learned", "none"] = "learned"
    # Forks try actions in proportion to exp(score / temperature). Higher tries less likely ones.
    temperature: float = bounded(1.0, above=True)
    # The share of a uniform choice in that proportion, so that no action goes untried for ever.
    epsilon: float = bounded(0.1, 0, 1)
    # The eta of the update: by how much the better action's score should exceed the worse one's.
    sharpness: float = bounded(3.0, above=True)
    # If all the actions tried in a state do equally well, each has minus this as its advantage,
    # since the best is probably another one. Use 0 where many actions are equally good.
    tie: float = bounded(1.0)
    # The share of the examples, the shortest ones, that the run starts with. It grows to all of
    # them. A short episode has short roll-outs, so it teaches more for each step.
    shortest: float = bounded(1.0, 0, 1, above=True)
    # Whether each feature has its own step size, which shrinks as its errors add up (AdaGrad).
    adaptive: bool = True


class Credit(NamedTuple):
    """What the forks showed about the states of one step."""

    states: CandidateBatch
    advantages: np.ndarray  # [candidates] From -1 to 1. It is 0 for an action that was not tried.
    forked: np.ndarray  # [states] Whether any action was tried.


class Vine(LinearAgent):
    """Forks episodes where the policy is in doubt, and learns which action led to more reward."""

    name = "vine"
    learns_from = "reward"
    Settings = VineSettings
    settings: VineSettings

    def train(self, run: "Run", theta: np.ndarray) -> None:
        """theta += alpha * (the sum over a of q(a) * grad log pi(a | s)), in each forked state s.

        q is the policy improved by the advantages: q(a) is in proportion to pi(a | s) *
        exp(eta * A(s, a)). It moves an action that pi has all but ruled out as fast as any other.
        """
        settings = self.settings
        vines = (_RollOuts if settings.roll_out == "learned" else _Retries)(run, settings)
        errors = np.zeros_like(theta) if settings.adaptive else None
        run.keep(errors=errors)
        while run.going:
            if not run.active.any():
                share = settings.shortest + (1 - settings.shortest) * run.progress
                run.start(group=1, index=run.draw(vines.n_trunks, share))
                continue  # Empty inputs end at once.
            alpha = run.decayed(settings.rate, settings.decay)
            for s, advantages, forked in vines.grow(theta):
                q = s.softmax(s.scores(theta) + settings.sharpness * advantages)
                q *= forked.repeat(np.diff(s.offsets))
                s.reinforce(theta, q, alpha, settings.normalise, errors)


class _Vines:
    """The trunks are in a run's first slots, and their forks in the others."""

    def __init__(self, run: "Run", settings: VineSettings) -> None:
        if run.size < 3:
            raise InputError(
                "vine needs 3 slots or more, to fork episodes. Give it an env with no wrapper, or "
                "a larger vector env whose wrappers only change rewards."
            )
        self.run, self.settings = run, settings
        self.n_trunks = max(run.size // settings.group, 1)


class _RollOuts(_Vines):
    """Plays the trunks and their forks to their ends, and compares their returns."""

    def __init__(self, run: "Run", settings: VineSettings) -> None:
        super().__init__(run, settings)
        # Turns probabilities into chances of being tried. It adapts so that the slots nearly fill.
        self._eagerness = np.ones(1)
        run.keep(eagerness=self._eagerness)

    def grow(self, theta: np.ndarray) -> Iterator[Credit]:
        run, n = self.run, self.n_trunks
        made, returns, free, wanted = [], np.zeros(run.size), n, 0
        room = _FILL * (run.size - n) * np.mean(run.active[:n])
        lengths = run.lengths[run.index[:n]]
        boost = self._eagerness[0] * room / max(lengths @ run.active[:n], 1)
        left, each = 1.0, (lengths.max() > 1) / lengths.mean()  # As shares of an episode.
        while run.active.any():
            if run.finished:  # The budget ran out before the returns were known.
                return
            s = run.candidates()
            scores = s.scores(theta)
            a = s.argmax(scores)
            # A late fork has a short roll-out, so more of them are worth making.
            tried = self._pick(s, scores, a.indices[:n], boost / (2 * left) ** 0.5)
            wanted, left = wanted + len(tried), max(left - each, 0.05)
            if len(tried) > run.size - free:
                tried = run.rng.permutation(tried)[: run.size - free]
            if len(tried):
                trunks = s.offsets.searchsorted(tried, "right") - 1
                forks, sources = np.arange(free, free := free + len(tried)), np.arange(run.size)
                sources[forks], returns[forks] = trunks, returns[trunks]
                run.fork(sources)
                a.actions[forks] = s.actions[tried]
                made.append((s, trunks, forks, a.indices[trunks], tried))
            returns += run.step(a.actions)[0]
        self._eagerness[0] = min(self._eagerness[0] * ((room + 1) / (wanted + 1)) ** 0.3, 1e4)
        for s, trunks, forks, played, tried in made:
            yield self._credit(s, trunks, played, tried, returns[forks] - returns[trunks])

    def _pick(
        self, s: CandidateBatch, scores: np.ndarray, played: np.ndarray, boost: float
    ) -> np.ndarray:
        """The positions of the candidates to try: likely ones, where the policy is in doubt."""
        counts, stop = np.diff(s.offsets[: self.n_trunks + 1]), s.offsets[self.n_trunks]
        if not stop:
            return np.empty(0, np.int64)
        chances = s.softmax(scores, self.settings.temperature)[:stop]
        chances *= np.sqrt(np.maximum(1 - chances[played], 0)).repeat(counts)
        chances += (self.settings.epsilon / np.maximum(counts, 1)).repeat(counts)
        chances[played[played >= 0]] = 0
        return np.flatnonzero(self.run.rng.random(stop, np.float32) < boost * chances)

    def _credit(
        self,
        s: CandidateBatch,
        trunks: np.ndarray,
        played: np.ndarray,
        tried: np.ndarray,
        gains: np.ndarray,
    ) -> Credit:
        """In each state, the best action gets 1 and the worst -1.

        The arrays have an entry for each fork: its trunk, the positions of the trunk's action and
        of its own, and how much more it earned.
        """
        best, worst = np.zeros((2, len(s)))
        np.maximum.at(best, trunks, gains)
        np.minimum.at(worst, trunks, gains)
        middle, half = (best + worst)[trunks] / 2, (best - worst)[trunks] / 2
        advantages = np.zeros(len(s.actions), np.float32)
        for positions, gain in (tried, gains), (played, 0):
            scaled = (gain - middle) / np.maximum(half, _SAME)
            advantages[positions] = np.where(half < _SAME, -self.settings.tie, scaled)
        return Credit(s, advantages, np.bincount(trunks, minlength=len(s)) > 0)


class _Retries(_Vines):
    """Plays one step. Each trunk waits while its fork tries actions, and then follows the fork."""

    def __init__(self, run: "Run", settings: VineSettings) -> None:
        super().__init__(run, settings)
        if run.per_episode:
            raise InputError('vine needs roll_out="learned" with per-episode rewards.')
        self._usual = np.zeros(1)  # The running mean of the rewards that the trunks earn.
        run.keep(usual=self._usual)

    def grow(self, theta: np.ndarray) -> Iterator[Credit]:
        run, n, s = self.run, self.n_trunks, self.run.candidates()
        scores, advantages = s.scores(theta), np.zeros(len(s.actions), np.float32)
        counts, slots, earned = np.diff(s.offsets), np.arange(run.size), np.zeros(n)
        (trunks,) = counts.nonzero()
        for tries in range(1, _MOST_TRIES + 1):
            a, forks = s.argmax(scores), trunks + n
            sources, actions = slots.copy(), np.full(run.size, -1)
            sources[forks], actions[forks] = trunks, a.actions[trunks]
            run.fork(sources)
            earned[trunks] = run.step(actions, wait=actions < 0)[0][forks]
            tried, poor = a.indices[trunks], earned[trunks] < self._usual - _SAME
            # A first try that does well had no rival, so it proves less.
            advantages[tried], scores[tried] = np.where(poor, -1, min(tries / 2, 1)), -np.inf
            if not len(trunks := trunks[poor & (counts[trunks] > tries)]) or run.finished:
                break
        self._usual += 0.05 * (earned[counts[:n] > 0].mean() - self._usual)
        run.fork(np.where(slots < n, slots + n, slots[-1]))  # The last slot is always idle.
        yield Credit(s, advantages, counts > 0)
