"""Groups, chosen examples, time limits and copies, on the native vector env."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, make_agent

from spmdp_gym import InputError
from tests.own_data import tagged

DATA = [(["a"] * length, ["X", "Y", "X", "Y"][:length]) for length in (1, 2, 4)]


def vector(count=4, **keywords):
    return gym.make_vec("SeqLabel-v1", count, **{"train": DATA} | keywords)


def firsts(observation):
    """Each slot's first action, and -1 where it has finished."""
    return observation.argmax(np.zeros(len(observation.actions), np.float32)).actions


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_group_shares_its_example_and_moves_on_together(mode):
    envs, seen = vector(6, group=3, autoreset_mode=mode), set()
    observation, _ = envs.reset(seed=0)
    for _ in range(40):
        observation, *_, info = envs.step(firsts(observation))
        groups = info["index"].reshape(2, 3)
        assert (groups == groups[:, :1]).all()
        seen |= set(groups.flat)
    assert seen == {0, 1, 2}


def test_a_finished_slot_waits_for_its_group():
    envs = vector(2, group=2)
    envs.reset(options={"index": 1})
    envs.step([0, 0])
    envs.unwrapped.live_batch.start([1], [1])  # Now slot 0 is a step ahead.
    _, _, ended, *_ = envs.step([0, 0])
    assert ended.tolist() == [True, False]
    observation, reward, ended, *_ = envs.step([-1, 0])
    assert (reward[0], ended.tolist(), len(observation.actions)) == (0, [False, True], 0)
    assert np.diff(envs.step([-1, -1])[0].offsets).all()


def test_a_group_must_divide_the_slots():
    with pytest.raises(InputError, match="group=3 does not divide num_envs=4"):
        vector(group=3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda envs: envs.fork([0, 0, 4, 0]), "source 4 is outside 0..3"),
        (lambda envs: envs.fork([0, 0, -1, 0]), "source.*-1"),
        (lambda envs: envs.fork([0, 0.5, 0, 0]), "source.*0.5"),
        (lambda envs: envs.fork([0]), "each of the 4 slots"),
        (lambda envs: envs.reset(seed=5, options={"index": [0, 3]}), "index 3 is outside 0..2"),
        (lambda envs: envs.reset(options={"index": [0, 1, 2]}), "index has 3 examples"),
        (lambda envs: envs.reset(options={"index": [0, 1, 2, 2]}), "same within each group"),
        (lambda envs: envs.reset(seed=5, options={"indices": 0}), "indices"),
        (lambda envs: envs.step([0, -1, 0, 0]), "-1 in a slot that has finished"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    envs = vector(group=2)
    observation, _ = envs.reset(seed=0, options={"index": [2, 1]})
    twin = copy.deepcopy(envs)
    with pytest.raises(InputError, match=message):
        call(envs)
    for _ in range(12):
        ours, theirs = (each.step(firsts(observation)) for each in (envs, twin))
        observation = ours[0]
        assert list(observation) == list(theirs[0])
        assert ours[1].tolist() == theirs[1].tolist()
        assert ours[4]["index"].tolist() == theirs[4]["index"].tolist()


def test_a_time_limit_truncates_each_slot_and_its_forks():
    envs = vector(2, max_episode_steps=3)
    envs.reset(options={"index": [2, 0]})
    envs.step([0, 0])
    envs.unwrapped.fork([0, 0])
    assert not envs.step([0, 0])[3].any()
    _, _, terminated, truncated, _ = envs.step([0, 0])
    assert truncated.all() and not terminated.any()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_deep_copy_shares_the_corpus_but_not_the_episode(make):
    env = make("SeqLabel-Handwritten-v0")
    unstarted = copy.deepcopy(env)
    observation, _ = env.reset(seed=0)
    twin = copy.deepcopy(env)
    ours, theirs = (getattr(e.unwrapped, "single_env", e.unwrapped) for e in (env, twin))
    assert ours.examples is theirs.examples and ours.encoded is theirs.encoded
    twin.step(twin.action_space.sample())
    assert not any(env.unwrapped.live_batch.output(0))
    assert unstarted.reset(seed=0)[0].actions.tolist() == observation.actions.tolist()


def test_evaluate_plays_each_example_once_in_a_grouped_env():
    envs = vector(6, group=3, train=tagged(7))
    agent = make_agent("dagger").learn(envs, steps=20)
    assert evaluate(agent.act, envs) == evaluate(agent, gym.make("SeqLabel-v1", train=tagged(7)))
