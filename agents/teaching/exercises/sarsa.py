"""Lesson 2: SARSA from scratch."""

from typing import Any

import numpy as np

from .answers import choice, expect, make, number, same_function, vector


def temperatures(cold: Any, hot: Any, why: Any) -> str:
    """Two learning curves. Guessing among 26 letters gets 4% right."""
    cold, hot = vector(cold, "cold", 4), vector(hot, "hot", 4)
    expect(20 < cold[0] < cold[-1] <= 100, "cold is not the curve for a temperature of 0.01.")
    expect(hot.min() > 2 and hot.max() < 7, "hot is not the curve for a temperature of 10.")
    choice(why, "why", "b", "Score the hot run's greedy policy on dev.")
    return "A curve of training rewards measures the exploring policy, and not what was learned."


def q_learning(target: Any, same_at: Any) -> str:
    """Q-learning's target ignores the action that is played next."""

    def best(reward: float, discount: float, values: np.ndarray, _: int) -> float:
        return reward + discount * values.max()

    values = np.array([0.25, 2.0, -3.0])
    cases = [(1.0, 0.5, values, 0), (0.0, 0.9, values, 1), (-1.0, 0.2, values - 4, 2)]
    same_function(target, "target", best, cases, "Use the best next value, whichever is played.")
    expect(number(same_at, "same_at") == 0, "When does the next state drop out of both targets?")
    return "Q-learning values the greedy policy, while SARSA values the one that explores."


def optimism(first_value: Any, curve: Any, why: Any) -> str:
    """The value of an action before any learning, and the curve that follows."""
    env = make(split="fit")
    observation, _ = env.reset(options={"index": 0})
    right = observation.scores(np.full(env.n_features, 0.03))[0]
    hint = "first_value is not Q(s, a) for word 0. Use scores, with every weight at 0.03."
    expect(abs(number(first_value, "first_value") - right) < 0.01, hint)
    curve = vector(curve, "curve", 4)
    hint = "curve is not that of start=0.03 with a temperature of 1e-6."
    expect(20 < curve[0] < curve[-1] < 58, hint)  # From weights of 0 it passes 60.
    choice(why, "why", "c", "What does a wrong guess do to its value, and to the others' values?")
    return "This is optimism: an action looks good until it has been tried."


CHECKS = (temperatures, q_learning, optimism)
