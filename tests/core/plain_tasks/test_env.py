import warnings
import zlib

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from spmdp_gym import InputError, TaskEnv
from spmdp_gym.core.batch import Oracle
from tests.own_tasks import MARKUP, Copy, GuidedCopy, copies


def make(task=None, words=(), **options):
    return TaskEnv(task or GuidedCopy(), copies(*words), **{"max_actions": 3} | options)


def variant(base=GuidedCopy, **members):
    return type("Variant", (base,), members)()


def test_an_episode_worked_out_on_paper():
    env = make()
    observation, _ = env.reset(options={"index": 1})
    assert [env.action_name(action) for action in observation] == ["a", "b", "c"]
    assert env.named_features(2) == {"same=True": 1.0, "action=c": 0.5}
    assert env.oracle_costs().tolist() == [1, 1, 0]
    steps = [env.step(action) for action in (2, 1, 1)]
    assert [step[1:3] for step in steps] == [(1, False), (0, False), (1, True)]
    assert (steps[-1][4]["prediction"], steps[-1][4]["loss"]) == (("c", "b", "b"), 1)


def test_check_env_passes():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(), skip_render_check=True)


def test_ids_are_a_stable_hash_of_the_names():
    env = make(bits=12)
    observation, _ = env.reset(options={"index": 0})
    limit = env.problem.space.row_limit
    named = env.named_features(0).items()
    assert observation[0] == {zlib.crc32(name.encode()) % limit: value for name, value in named}


@pytest.mark.parametrize("as_mapping", [False, True])
def test_all_actions_fixes_the_ids_and_the_oracle_follows_them(as_mapping):
    def oracle_costs(self, x, y, gold):
        costs = {"a": 5, "c": 7}
        return costs if as_mapping else list(costs.values())

    env = TaskEnv(variant(all_actions="cba", oracle_costs=oracle_costs), copies("ac"))
    observation, _ = env.reset()
    assert {action: env.action_name(action) for action in observation} == {0: "c", 2: "a"}
    assert env.oracle_costs().tolist() == [2, 0]


def test_only_a_task_with_costs_has_an_oracle():
    assert isinstance(make().batch(1), Oracle)
    assert not isinstance(make(Copy()).batch(1), Oracle)


def test_slots_and_forks_are_independent():
    batch = make().batch(3)
    batch.start([0, 2], [0, 3])
    fork = batch.fork([2, 2, 0])
    reward, _, _ = fork.step([0, 1, 0])
    assert reward.tolist() == [0, 1, 1]
    assert [fork.output(slot) for slot in range(3)] == [("a",), ("c",), ("a",)]
    assert batch.output(2) == ()
    assert batch.candidates().offsets.tolist() == [0, 3, 3, 5]


def test_a_set_reached_in_two_orders_has_one_key():
    task = variant(
        Copy,
        initial=lambda self, x: frozenset(),
        actions=lambda self, x, y: [k for k in (0, 8, 16) if k not in y],
        apply=lambda self, x, y, action: y | {action},
    )
    batch = make(task).batch(3)
    batch.start([0, 1, 2], [0, 0, 0])
    batch.step([0, 1, 2])
    batch.step([0, 0, 0])
    first, second, other = batch.keys().tolist()
    assert first == second != other


def test_output_and_metrics_are_the_tasks_own():
    task = variant(output=lambda self, x, y: "".join(y), metrics=lambda self, o, g: {"n": len(o)})
    env = make(task, ["a"])
    env.reset()
    assert env.step(0)[4]["prediction"] == "a"
    assert env.problem.metrics(["a"], ["b"]) == {"n": 1.0}
    assert make().problem.metrics([["a"], ["b"]], [("a",), ("c",)]) == {"accuracy": 50}


def test_a_view_cannot_act_on_the_terminal():
    env = make(variant(show=lambda self, x, y: f"{MARKUP[3]}\nsecond"), render_mode="ansi")
    env.reset()
    assert env.render() == "\\x1b[2J\\x1b]0;title\\x07\nsecond"


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"loss": None}, "lacks: loss"),
        ({"loss": lambda *_: None}, "loss must give a finite number"),
        ({"loss": lambda *_: np.nan}, "loss must give a finite number"),
        ({"actions": lambda *_: None}, "actions gave None"),
        ({"actions": lambda *_: {"a", "b"}}, "not a set"),
        ({"actions": lambda *_: "abcd"}, "max_actions=4"),
        ({"all_actions": "aab"}, "twice"),
        ({"all_actions": "ab"}, "'c' is not in"),
        ({"features": lambda *_: ["a"]}, "features must give"),
        ({"features": lambda *_: {1: 1}}, "name must be a string"),
        ({"features": lambda *_: {"a": "b"}}, "must be a number"),
        ({"features": lambda *_: {"a": np.inf}}, "finite"),
        ({"oracle_costs": lambda *_: [0]}, "1 costs for 3 actions"),
        ({"oracle_costs": lambda *_: {"a": 0}}, "no cost for the action 'b'"),
    ],
)
def test_a_faulty_task_is_named(members, message):
    with pytest.raises(InputError, match=message):
        env = make(variant(**members), ["abc"])
        env.reset()
        env.oracle_costs()


@pytest.mark.parametrize("examples", [[], ["ab"], [(1, 2, 3)], "data.txt", {"a": "b"}, None])
def test_examples_must_be_pairs(examples):
    with pytest.raises(InputError, match="pair"):
        TaskEnv(Copy(), examples, max_actions=3)
