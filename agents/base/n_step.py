"""n-step returns (Sutton and Barto, chapter 7), for learners that update after every step."""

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

    def delay(self, choice: "Choice", target: np.ndarray) -> tuple["Choice", np.ndarray]:
        """Take the latest choice and its one-step target. Give the one that is now n steps old.

        Until there is one, the targets are NaN, which `regress` skips.
        """
        if self._n == 1:
            return choice, target
        self._choices.append(choice)
        targets = np.vstack([self._targets + self._discounts * (target - choice.values), target])
        discounts = self._gamma * np.vstack([self._discounts, np.ones_like(target)])
        discounts[:, self._run.last.ended] = 0
        if len(self._choices) < self._n:
            self._targets, self._discounts = targets, discounts
            return choice, np.full_like(target, np.nan)
        self._targets, self._discounts = targets[1:], discounts[1:]
        return self._choices.popleft(), targets[0]

    def state(self) -> list[Any]:
        return [list(self._choices), self._targets, self._discounts]

    def restore(self, state: list[Any]) -> None:
        choices, self._targets, self._discounts = state
        self._choices = deque(choices)
