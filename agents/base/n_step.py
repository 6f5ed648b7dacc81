"""n-step and Monte Carlo returns (Sutton and Barto, chapters 7 and 5), as SARSA's targets."""

from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from spmdp_gym.core.candidates import Choice

    from ..training.run import Run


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
