"""What text alone cannot align, and what one distance cannot bound."""

import random

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Dagger, evaluate

from tests.tasks.trees.tables import digit, table, unique, yes_or_no


def envs(rows, test_rows, **layout):
    rng = random.Random(0)
    train = [table(rng, rng.randint(rows // 2, rows), **layout) for _ in range(6)]
    test = [table(rng, test_rows, **layout) for _ in range(3)]
    return (
        gym.make("TreeTransform-v1", train=train, test=test, split=s) for s in ("train", "test")
    )


TABLES = {
    "digits": {"columns": [digit] * 4, "kept": [0, 2]},
    "yes and no": {"columns": [yes_or_no] * 6, "kept": [2, 4], "heading": "td"},
    "swapped": {"columns": [digit] * 4, "kept": [0, 2, 1, 3]},
    "swapped yes and no": {"columns": [yes_or_no] * 4, "kept": [3, 1]},
    "some rows": {
        "columns": [digit, unique, yes_or_no, yes_or_no],
        "kept": [0, 1, 3],
        "wanted": lambda row: row[0] < "7",
    },
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_of_repeated_values_is_learned(name):
    train, test = envs(20, 30, **TABLES[name])
    assert evaluate(Dagger().learn(train), test)["f_structure"] == 100


def test_swapped_columns_move_past_one_leaf(caplog):
    next(envs(50, 1, columns=[digit] * 2, kept=[1, 0]))
    assert "move a text past at most 1 others" in caplog.text


def test_a_footer_goes_to_the_front_of_longer_tables_and_adds_no_actions():
    train, test = envs(20, 200, columns=[unique, digit], kept=[0, 1], footer=True)
    agent = Dagger().learn(train)
    assert evaluate(agent, test)["f_structure"] == 100
    observation, counts = test.reset(seed=0)[0], []
    while observation:
        counts.append(len(observation))
        observation = test.step(agent.act(observation))[0]
    # A named cell goes to a new row or to the last one, or is skipped.
    assert max(counts) == 3


def test_a_repeated_price_is_taken_from_the_place_that_always_has_it():
    def example(price, offer):
        page = f"<html><i>{offer}</i><h1>Lamp</h1><b>{price}</b><i>{price}</i><i>{offer}</i>"
        return page, f"<item><price>{price}</price></item>"

    env = gym.make("TreeTransform-v1", train=[example("$5", "$5"), example("$7", "$9")]).unwrapped
    observation, played = env.reset(options={"index": 0})[0], []
    while observation:
        (action,) = np.flatnonzero(env.oracle_costs() == 0)
        played.append(env.action_name(action))
        observation = env.step(action)[0]
    assert played == ["Skip", "Skip", "item[1]/+price[1]", "Skip", "Skip"]


def test_parts_counts_1_for_a_pair_and_0_3_for_a_subtree():
    train = [(["menu", "x", "y"], "<r><a>x</a><a>y</a></r>")]
    env = gym.make("TreeTransform-v1", train=train).unwrapped
    skip = len(env.reset()[0]) - 1
    # The second right leaf also completes the root: one wrong subtree fewer, and one more right.
    assert [env.step(action)[1] for action in (skip, 0, 0)] == pytest.approx([0, 1.3, 1.9])
    env.reset()
    steps = [env.step(0) for _ in range(3)]
    assert [step[1] for step in steps] == pytest.approx([-1.3, 1.3, 1.3])
    assert steps[-1][4]["loss"] == pytest.approx(1 + 0.3 * 3)
