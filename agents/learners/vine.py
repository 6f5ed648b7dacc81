"""Vine sampling (Schulman et al. 2015; Kazemnejad et al. 2024): credit by forking an episode.

A *trunk* is an episode that the policy plays. A *fork* is a copy of it that tries another action at
one step, and then follows the policy too. So the difference in their returns is due to that step.
"""

import dataclasses
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spmdp_agents import LinearAgent, LinearSettings, bounded
from spmdp_gym import CandidateBatch, InputError

if TYPE_CHECKING:
    from ..training.run import Run

_SAME = 1e-6  # Returns that are closer than this differ only by rounding.
K = dict(w=0, dp=0, tw=1.0, fill=0.8, own=0, follow=0, bad=1, good=1, q=0, rep=0, mem=1., top=1., u=1., ut=1.)

@dataclasses.dataclass(frozen=True)
class VineSettings(LinearSettings):
    """Vine's settings, beside those that every linear learner has."""

    # How many trunks are played side by side, each on its own example.
    batch_size: int = bounded(32, 1, 2**16)
    rate: float = bounded(2.0, above=True)
    # How many slots there are for each trunk: its own, and the rest for forks.
    group: int = bounded(6, 2, 1024)
    # After how many steps the returns are compared and the forks dropped. None plays them to the
    # end, as per-episode rewards always need. 1 is enough where a reward tells all about its step.
    horizon: int | None = bounded(None, 1)
    # Actions are tried in proportion to exp(score / temperature). Higher tries less likely ones.
    temperature: float = bounded(1.0, above=True)
    # The share of a uniform choice in that proportion, so that no action goes untried for ever.
    epsilon: float = bounded(0.02, 0, 1)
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


class Forks(NamedTuple):
    """The forks that were made at one step. Each array has an entry for each fork."""

    states: CandidateBatch
    trunks: np.ndarray  # The slot that it was copied from.
    slots: np.ndarray  # Its own slot.
    played: np.ndarray  # The trunk's action, as a position among the candidates.
    tried: np.ndarray  # Its own action, likewise.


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
        settings, vines = self.settings, _Vines(run, self.settings)
        errors = np.zeros_like(theta) if settings.adaptive else None
        run.keep(errors=errors); B = []
        while run.going:
            if not run.active.any():
                share = settings.shortest + (K["top"] - settings.shortest) * run.progress
                run.start(group=1, index=run.draw(vines.n_trunks, share))
            made, returns = vines.grow(theta)
            alpha = run.decayed(settings.rate, settings.decay)
            if not made: continue
            D = np.abs(np.concatenate([returns[f.slots] - returns[f.trunks] for f in made])); D = D[D > _SAME]
            unit = D.mean() if len(D) else 1
            for forks in made:
                s = forks.states
                advantages, weights = _advantages(forks, returns, settings.tie, unit)
                B.append((s, advantages, weights))
                for s, advantages, weights in [B[-1], *(B[len(B) - 1 - int(run.rng.random() * K["mem"] * len(B))] for _ in range(K["rep"]))]:
                    q = s.softmax(s.scores(theta) + settings.sharpness * advantages)
                    s.reinforce(theta, weights * q, alpha, settings.normalise, errors)
                if not K["rep"]: B.clear()


def _advantages(forks: Forks, returns: np.ndarray, tie: float, unit) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's advantage, and the weight of its state in the update."""
    s, trunks = forks.states, forks.trunks
    gains = returns[forks.slots] - returns[trunks]
    best, worst = np.zeros((2, len(s)))
    np.maximum.at(best, trunks, gains)
    np.minimum.at(worst, trunks, gains)
    middle, spread = (best + worst)[trunks] / 2, (best - worst)[trunks]
    tied = spread < _SAME
    advantages, weights = np.zeros(len(s.actions), np.float32), np.zeros(len(s), np.float32)
    if K["own"]: tie = np.where(returns[trunks] < -.3, K["bad"], -K["good"])
    half = np.maximum(spread, _SAME) / 2 if K["w"] < 2 else unit / 2
    advantages[forks.tried] = np.where(tied, -tie, (gains - middle) / half)
    advantages[forks.played] = np.where(tied, -tie, -middle / half)
    advantages[advantages > 0] *= K["ut"]
    advantages[forks.played] = np.where(advantages[forks.played] > 0, advantages[forks.played] * K["u"], advantages[forks.played])
    weights[trunks] = np.where(tied, K["tw"], np.minimum(spread / unit, 3) if K["w"] else 1)
    return advantages, weights.repeat(np.diff(s.offsets))


class _Vines:
    """Plays the trunks, in the first slots, and their forks, in the others.

    The last slot is always idle, so that copying it drops a fork.
    """

    def __init__(self, run: "Run", settings: VineSettings) -> None:
        if run.size < 3:
            raise InputError(
                "vine needs 3 slots or more, to fork episodes. Give it an env with no wrapper, or "
                "a larger vector env whose wrappers only change rewards."
            )
        self._run, self._settings = run, settings
        self.n_trunks = max(run.size // settings.group, 1)
        self._horizon = np.inf if run.per_episode else settings.horizon or np.inf
        # Turns probabilities into chances of being tried. It adapts so that the slots nearly fill.
        self._eagerness = np.ones(1)
        run.keep(eagerness=self._eagerness)

    def grow(self, theta: np.ndarray) -> tuple[list[Forks], np.ndarray]:
        """Play as far as the horizon. Gives the forks, and each slot's return since this call."""
        run, n = self._run, self.n_trunks
        made, returns, free, wanted, depth = [], np.zeros(run.size), n, 0, 0
        lengths = run.lengths[run.index[:n]]
        room = K["fill"] * (run.size - 1 - n) * np.mean(run.active[:n])
        boost = self._eagerness[0] * room / max(np.minimum(lengths, self._horizon) @ run.active[:n], 1)
        while run.active.any() and depth < self._horizon:
            if run.finished:  # The budget ran out before the returns were known.
                return [], returns
            s = run.candidates()
            scores = s.scores(theta)
            a = s.argmax(scores)
            tried = self._pick(s, scores, a.indices[:n], boost)
            wanted, depth = wanted + len(tried), depth + 1
            if len(tried) > (left := run.size - 1 - free):
                tried = run.rng.permutation(tried)[:left]
            if len(tried):
                trunks = s.offsets.searchsorted(tried, "right") - 1
                slots, sources = np.arange(free, free := free + len(tried)), np.arange(run.size)
                sources[slots], returns[slots] = trunks, returns[trunks]
                run.fork(sources)
                a.actions[slots] = s.actions[tried]
                made.append(Forks(s, trunks, slots, a.indices[trunks], tried))
            if K["own"]:
                (t,) = (a.indices[:n] >= 0).nonzero()
                own = Forks(s, t, t, a.indices[t], a.indices[t])
                made = [Forks(s, *map(np.concatenate, zip(own[1:], made[0][1:])))] if made else [own]
            returns += run.step(a.actions)[0]
        sources = np.where(np.arange(run.size) < n, np.arange(run.size), run.size - 1)
        if K["follow"] and made:
            f = made[0]; o = returns[f.slots].argsort(); o = o[returns[f.slots[o]] > returns[f.trunks[o]]]
            sources[f.trunks[o]] = f.slots[o]
        run.fork(sources)
        self._eagerness[0] = min(self._eagerness[0] * ((room + 1) / (wanted + 1)) ** 0.3, 1e4)
        return made, returns

    def _pick(
        self, s: CandidateBatch, scores: np.ndarray, played: np.ndarray, boost: float
    ) -> np.ndarray:
        """The positions of the candidates to try, other than those that the trunks play."""
        counts = np.diff(s.offsets[: self.n_trunks + 1])
        chances = s.softmax(scores, self._settings.temperature)[: s.offsets[self.n_trunks]]
        if K["dp"] and len(chances): chances *= (np.maximum(1 - chances[played], 0) ** K["dp"]).repeat(counts)
        chances += (self._settings.epsilon / np.maximum(counts, 1)).repeat(counts)
        chances[played[played >= 0]] = 0
        return np.flatnonzero(self._run.rng.random(len(chances), np.float32) < boost * chances)
