"""Lesson 1: prediction as an MDP."""

import itertools
from typing import Any

from ..widget import Play
from .answers import expect, make, same_function, vector, yes_or_no


def count_states(left_to_right: Any, any_order: Any) -> str:
    """Both formulas must agree with a count of the partial outputs."""

    def partial_outputs(n: int, labels: int) -> list[tuple[int, ...]]:
        return list(itertools.product(range(labels + 1), repeat=n))  # 0 is an open letter.

    def prefixes(n: int, labels: int) -> int:
        return sum(all(y[: n - y.count(0)]) for y in partial_outputs(n, labels))

    sizes = [(3, 2), (3, 3), (1, 2), (4, 2), (2, 5), (5, 4)]
    hint = "Count each column of the picture, and do not forget the empty output."
    same_function(left_to_right, "left_to_right", prefixes, sizes, hint)
    hint = "How many things can each letter be, if it may still be open?"
    same_function(any_order, "any_order", lambda *size: len(partial_outputs(*size)), sizes, hint)
    return "Both grow exponentially with the word's length, so no learner can visit every state."


def late_reward(rewards: Any, same_best_policy: Any) -> str:
    """The rewards of the lesson's reading, when they come at the end."""
    env = make(reward="per-episode")
    env.reset(options={"index": 0})
    paid = [env.step(ord(letter) - ord("a"))[1] for letter in "ommandlng"]
    hint = 'These are not the rewards for "ommandlng" with reward="per-episode".'
    expect(vector(rewards, "rewards", len(paid)).tolist() == paid, hint)
    hint = "Write each kind of total reward in terms of the final loss. How do they differ?"
    yes_or_no(same_best_policy, "same_best_policy", True, hint)
    return "The two totals differ by the empty output's loss, which no policy can change."


def be_the_agent(game: Any) -> str:
    """A finished episode with no mistake."""
    expect(isinstance(game, Play), "game should be what play returned.")
    expect(game.finished, "Label every letter in the widget, and then run this cell again.")
    expect(not game.loss, f"Your loss is {game.loss:g}. Undo back to a step that earned nothing.")
    return "You learned from rewards alone if you used no hint. SARSA does that in lesson 2."


CHECKS = (count_states, late_reward, be_the_agent)
