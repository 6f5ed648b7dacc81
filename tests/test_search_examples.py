"""The examples with no gold output, and the planner: their solvers, and what they must show."""

import itertools

import numpy as np
import pytest

from spmdp_gym import check_task
from tests.own_tasks import example


@pytest.mark.parametrize("seed", range(3))
def test_the_shortest_tour_is_that_of_brute_force(seed):
    names = example("travelling_salesman")
    task, (x, _) = names["Salesman"](), names["random_cities"](np.random.default_rng(seed), 7)
    best = min(task.input_loss(x, (0, *tour)) for tour in itertools.permutations(range(1, 7)))
    assert task.input_loss(x, names["shortest_tour"](x)) == pytest.approx(best)
    assert sorted(names["nearest_neighbour"](x)) == list(range(7))


@pytest.mark.parametrize("seed", range(3))
def test_the_best_packing_is_that_of_brute_force(seed):
    names = example("knapsack")
    x, _ = names["random_items"](np.random.default_rng(seed))
    packings = np.arange(2**15)[:, None] >> np.arange(15) & 1
    best = (packings @ x.values)[packings @ x.weights <= x.capacity].max()
    assert -names["Knapsack"]().input_loss(x, names["best_packing"](x)) == best
    assert x.weights[list(names["greedy"](x))].sum() <= x.capacity


def test_both_tasks_pass_check_task():
    salesman, knapsack = example("travelling_salesman"), example("knapsack")
    check_task(salesman["Salesman"](), generate=salesman["generate"], max_examples=1)
    check_task(knapsack["Knapsack"](), generate=knapsack["random_items"], max_examples=2)


@pytest.mark.full
def test_learned_tours_are_shorter_than_nearest_neighbours():
    lengths = example("travelling_salesman")["main"]()
    assert lengths[20, "learned"] < 0.95 * lengths[20, "nearest neighbour"]
    assert lengths[10, "shortest"] < lengths[10, "learned"] < lengths[10, "nearest neighbour"]


@pytest.mark.full
def test_learned_packings_are_worth_more_than_greedy_ones():
    values = example("knapsack")["main"]()
    assert values["greedy"] < values["learned"] < values["best"]


@pytest.mark.full
def test_tree_search_beats_greedy_play_of_its_policy():
    accuracies = example("tree_search")["main"]()
    assert accuracies["tree search"] > accuracies["greedy"] + 1
