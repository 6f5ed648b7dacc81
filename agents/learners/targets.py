"""From rewards to the targets that SARSA and OLPOMDP learn from.

These are n-step and Monte Carlo returns (Sutton and Barto, chapters 7 and 5), clipping, and a
baseline. None of them is needed to follow the paper's SARSA(0).
"""

from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from spmdp_gym.core.candidates import Choice

    from ..training.run import Run

# How far back the baseline's running means reach.
_MEAN_STEPS, _MEAN_EPISODES, _SPREAD_EPISODES = 1000, 16, 200


class NStepReturns:
    """Holds each choice back for n steps, so that its target can include the next n rewards.

    That target is r_1 + gamma * r_2 + ... + gamma^n * Q(s_n, a_n). It is built up as the one-step
    target plus the discounted errors of the steps after it, until the episode ends.
    """

    def __init__(self, run: "Run", n: int, gamma: float) -> None:
        self._run, self._n, self._gamma = run, n, gamma
        self._choices: deque[Choice] = deque()  # The oldest first.
        self._targets = np.zeros((0, run.size))  # [choice, slot]
        self._discounts = np.zeros((0, run.size))  # [choice, slot] Of the next step's error.
        run.keep(returns=self)

    def due(self, choice: "Choice", target: np.ndarray) -> list[tuple["Choice", np.ndarray]]:
        """Take the latest choice and its one-step target. Give the one that is now n steps old,
        if there is one, with its target."""
        if self._n == 1:
            return [(choice, target)]
        self._choices.append(choice)
        targets = np.vstack([self._targets + self._discounts * (target - choice.values), target])
        discounts = self._gamma * np.vstack([self._discounts, np.ones_like(target)])
        discounts[:, self._run.last.ended] = 0
        if len(self._choices) < self._n:
            self._targets, self._discounts = targets, discounts
            return []
        self._targets, self._discounts = targets[1:], discounts[1:]
        return [(self._choices.popleft(), targets[0])]

    def state(self) -> list[Any]:
        return [list(self._choices), self._targets, self._discounts]

    def restore(self, state: list[Any]) -> None:
        choices, self._targets, self._discounts = state
        self._choices = deque(choices)


class FullReturns:
    """Holds each choice back until its episode ends, so that its target is the whole return.

    `centre` removes most of what all the slots' targets have in common. No action earned that, and
    it would make the most frequent action's value swing, and the policy with it.
    """

    def __init__(self, run: "Run", gamma: float, centre: bool = False) -> None:
        self._run, self._gamma, self._centring = run, gamma, centre * (1 - 1 / run.size)
        # For each step, the oldest first: its choice, one-step targets, and which episodes ended.
        self._steps: list[tuple[Choice, np.ndarray, np.ndarray]] = []
        self._ages = np.zeros(run.size, np.int64)  # How many steps each slot's episode has taken.
        run.keep(returns=self)

    def due(self, choice: "Choice", target: np.ndarray) -> list[tuple["Choice", np.ndarray]]:
        """Take the latest choice and its one-step target. Give those whose episodes have ended.

        They come in blocks, so that working back through the held steps costs little for each.
        """
        last = self._run.last
        self._steps.append((choice, target, last.ended))
        self._ages = (self._ages + last.active) * ~last.ended
        ready = len(self._steps) - (0 if self._run.finished else int(self._ages.max()))
        if 2 * ready < len(self._steps):
            return []
        due, later = [], np.full(self._run.size, np.nan)  # `regress` skips a target that is NaN.
        for held, target, ended in reversed(self._steps):
            due.append((held, target + self._gamma * np.where(ended, 0, later)))
            later = due[-1][1] - held.values
        del self._steps[:ready]
        due = due[::-1][:ready]
        if self._centring:
            played = np.concatenate([target[held.indices >= 0] for held, target in due])
            known = played[~np.isnan(played)]
            common = self._centring * known.sum() / max(len(known), 1)
            due = [(held, target - common) for held, target in due]
        return due

    def state(self) -> list[Any]:
        return [self._steps, self._ages]

    def restore(self, state: list[Any]) -> None:
        self._steps, self._ages = state


class TargetRange:
    """The lowest and the highest target of a run so far.

    If a right label earns 1 and a wrong one 0, a value of 1.3 for a right label does no harm.
    Least squares would still pull it back to 1, at the cost of the cases that are hard to fit.
    """

    def __init__(self, run: "Run") -> None:
        self._range = np.array([np.inf, -np.inf])
        run.keep(target_range=self._range)

    def skip_beyond(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """NaN, which `regress` skips, for each target that its value equals once it is clipped."""
        low = self._range[0] = np.fmin.reduce(targets, initial=self._range[0])
        high = self._range[1] = np.fmax.reduce(targets, initial=self._range[1])
        if not low < high:
            return targets
        return np.where(np.maximum(np.minimum(values, high), low) == targets, np.nan, targets)


class RewardBaseline:
    """The reward to expect. Subtracting it lowers the gradient's variance, and adds no bias.

    It is a running mean over all steps. With per-episode rewards it is the running mean for each
    decision times the example's length, plus what that example has lately earned beyond this.
    `whiten` also divides those rewards by their usual size, so that one rate suits any episode.
    """

    def __init__(self, run: "Run", whiten: bool = False) -> None:
        self._run, self._whiten = run, whiten
        self._mean, self._variance, self._seen, self._ended = 0.0, 0.0, 0, 0
        self._length = float(run.lengths.mean()) if run.per_episode else 1
        self._beyond = np.zeros(run.n_examples)
        run.keep(baseline=self)

    def subtract_from(self, reward: np.ndarray) -> np.ndarray:
        """The rewards of the run's last step, less the baseline, which then learns from them."""
        examples, active, ended, _ = self._run.last
        if not self._run.per_episode:
            centred = reward - self._mean * active
            self._learn(centred.sum(), int(np.count_nonzero(active)), _MEAN_STEPS)
            return centred
        centred = np.zeros_like(reward)
        if len(examples := examples[ended]):
            lengths = self._run.lengths[examples]
            if not self._seen:
                self._mean = reward[ended].sum() / lengths.sum()
            known = examples < len(self._beyond)  # A generated example never comes again.
            beyond = self._beyond.take(examples, mode="clip") * known
            surprise = reward[ended] - self._mean * lengths - beyond
            self._learn(surprise.sum(), int(lengths.sum()), int(_MEAN_EPISODES * self._length))
            self._beyond[examples[known]] += surprise[known] / 2
            self._ended = min(self._ended + len(examples), max(_SPREAD_EPISODES, len(examples)))
            self._variance += (surprise**2 - self._variance).sum() / self._ended
            centred[ended] = surprise / (np.sqrt(self._variance) + 1e-9 if self._whiten else 1)
        return centred

    def _learn(self, error: float, count: int, memory: int) -> None:
        self._seen = min(self._seen + count, max(memory, count))
        self._mean += error / self._seen

    def state(self) -> list[Any]:
        return [self._mean, self._variance, self._seen, self._ended, self._beyond]

    def restore(self, state: list[Any]) -> None:
        self._mean, self._variance, self._seen, self._ended, self._beyond[:] = state
