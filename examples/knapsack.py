"""The knapsack problem: a task with no gold output, on items that are drawn afresh each time.

A linear policy learns from the packed value alone. It is set beside the greedy heuristic, which
takes the most value for the weight first, and beside the best packing.

Run this file, or: spmdp train examples/knapsack.py:Knapsack-v0
"""

import sys
from typing import NamedTuple

import numpy as np

import spmdp_gym

ITEMS = 15


class Items(NamedTuple):
    weights: np.ndarray
    values: np.ndarray
    capacity: int


class Knapsack:
    """Pack items of the most value, whose weights add up to no more than the capacity. An action
    is the number of an item, from 0. Pack until no item fits.

    y is the items packed so far.
    """

    all_actions = range(ITEMS)

    def initial(self, x):
        return ()

    def actions(self, x, y):
        fits = x.weights <= self.room(x, y)
        fits[list(y)] = False
        return np.flatnonzero(fits)

    def apply(self, x, y, item):
        return tuple(sorted((*y, int(item))))

    def room(self, x, y):
        return x.capacity - x.weights[list(y)].sum()

    def feature_matrix(self, x, y, items):
        weights, values = x.weights[items], x.values[items]
        left = self.room(x, y) - weights  # After each item.
        # The weight and the value of the most valuable other item that would then still fit.
        fits = (weights <= left[:, None]) & ~np.eye(len(items), dtype=bool)
        following = (fits * values).max(axis=1)
        unused = left - (fits * weights).max(axis=1)
        near_the_end = unused < weights.min()
        return np.column_stack(
            [
                values / weights,
                values / 50,
                weights / 50,
                near_the_end,
                near_the_end * (values + following) / 50,
                near_the_end * unused / 50,
            ]
        )

    def input_loss(self, x, y):
        """A lower loss is better, so it is minus the value."""
        return -x.values[list(y)].sum()


def random_items(rng):
    """Heavy items are worth more, which is what makes a knapsack hard. There is no gold output."""
    weights = rng.integers(10, 60, ITEMS)
    return Items(weights, weights + rng.integers(0, 15, ITEMS), int(weights.sum()) // 4), None


def greedy(x):
    """Take each item that still fits, in the order of value for weight."""
    packed, room = [], x.capacity
    for item in np.argsort(-x.values / x.weights, kind="stable").tolist():
        if x.weights[item] <= room:
            packed, room = [*packed, item], room - x.weights[item]
    return tuple(sorted(packed))


def best_packing(x):
    """Dynamic programming over the weight that is used. It takes items * capacity steps."""
    best = {0: (0, ())}  # For each total weight, the most value and its items.
    for item, (weight, value) in enumerate(zip(x.weights, x.values, strict=True)):
        for used, (worth, packed) in list(best.items()):
            if used + weight <= x.capacity:
                more = worth + value, (*packed, item)
                best[used + weight] = max(more, best.get(used + weight, more))
    return max(best.values())[1]


spmdp_gym.register_task("Knapsack-v0", Knapsack(), generate=random_items)


def main(small=False):
    """Print the mean value that each method packs on the test split, and give them."""
    import gymnasium as gym
    from spmdp_agents import Rloo

    agent = Rloo().learn(gym.make("Knapsack-v0"), steps=5_000 if small else 200_000)
    inputs = gym.make("Knapsack-v0", split="test").unwrapped.examples.inputs
    inputs = inputs[: 20 if small else None]
    packings = {"greedy": map(greedy, inputs), "learned": agent.predict(inputs)}
    packings["best"] = map(best_packing, inputs)
    values = {}
    for method, found in packings.items():
        values[method] = -np.mean(list(map(Knapsack().input_loss, inputs, found)))
        print(f"{method}: {values[method]:.1f}")
    return values


if __name__ == "__main__":
    main(small="--small" in sys.argv)
