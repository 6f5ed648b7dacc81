"""Lesson 7: designing a reward."""

from typing import Any

import numpy as np

from spmdp_gym.data.tree import Tree

from .answers import expect, result, same_function, vector

_NAME, _PRICE = Tree("name", ("Lamp 7",)), Tree("price", ("$20",))
_BAD_NAME, _BAD_PRICE = Tree("name", ("Rugs 3",)), Tree("price", ("Beds 9",))


def by_hand(right_first: Any, wrong_first: Any) -> str:
    """The rewards of one right field and one wrong one, in both orders."""

    def score(*fields: Tree) -> float:
        """F_structure: the root and each field are subtrees, and the gold tree has three."""
        return 2 * len({_NAME, _PRICE} & set(fields)) / (1 + len(fields) + 3)

    cases = {
        "right_first": (right_first, _NAME, _BAD_PRICE),
        "wrong_first": (wrong_first, _BAD_NAME, _PRICE),
    }
    for name, (given, first, second) in cases.items():
        rewards = np.diff([score(), score(first), score(first, second)])
        hint = f"{name} is off. A reward is the change in F, and the root is a subtree too."
        expect(np.allclose(vector(given, name, 2), rewards, atol=0.005), hint)
    return "The totals are equal. But a wrong field is punished only once something else is right."


def own_loss(loss: Any) -> str:
    """A loss with a signal at every step, in which the price counts three times."""

    def of(*fields: Tree) -> float:
        return result(loss, "loss", Tree("item", fields), Tree("item", (_NAME, _PRICE)))

    expect(of(_NAME, _PRICE) == 0, "The gold output should have a loss of 0.")
    earned = {
        "right name": (of() - of(_NAME), of(_BAD_PRICE) - of(_NAME, _BAD_PRICE), 1),
        "wrong name": (of() - of(_BAD_NAME), of(_PRICE) - of(_BAD_NAME, _PRICE), -1),
        "right price": (of() - of(_PRICE), of(_BAD_NAME) - of(_BAD_NAME, _PRICE), 3),
        "wrong price": (of() - of(_BAD_PRICE), of(_NAME) - of(_NAME, _BAD_PRICE), -3),
    }
    for what, (alone, beside, right) in earned.items():
        expect(np.isclose(alone, right), f"A {what} earns {alone:+.3g}, not {right:+}.")
        expect(np.isclose(beside, right), f"A {what} earns {beside:+.3g} beside the other field.")
    return "Each decision now has its own reward, whatever the rest of the output holds."


def when_to_file(threshold: Any) -> str:
    """The chance of being right at which filing a leaf is as good as skipping it."""
    cases = [(1.3, 1.3), (1, 9), (3, 1), (2, 0.5)]
    hint = "Skipping earns 0. At which chance is the expected reward of filing also 0?"
    same_function(threshold, "threshold", lambda gain, cost: cost / (gain + cost), cases, hint)
    return "So the ratio of cost to gain sets how careful the converter is."


CHECKS = (by_hand, own_loss, when_to_file)
