import pickle
import warnings

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

from spmdp_gym import CandidateBatch, InputError, register_task
from tests.own_tasks import Copy, copies

TRAIN, TEST = copies(), copies("ba")


@pytest.fixture(autouse=True)
def registered():
    register_task("Copy-v0", Copy(), train=iter(TRAIN), test=TEST, max_actions=3)
    yield
    del gym.registry["Copy-v0"]


def inputs(**keywords):
    return list(gym.make("Copy-v0", **keywords).unwrapped.examples.inputs)


def test_the_four_splits():
    assert inputs() == [x for x, _ in TRAIN]
    assert inputs(split="test") == ["ba"]
    assert sorted(inputs(split="fit") + inputs(split="dev")) == sorted(inputs())


def test_it_is_a_gymnasium_env_that_pickles():
    env = gym.make("Copy-v0", render_mode="ansi", reward="per-episode").unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)
    assert env.per_episode
    assert pickle.loads(pickle.dumps(env)).reset(seed=1)[0] == env.reset(seed=1)[0]


@pytest.mark.parametrize("mode", [None, "sync"])
def test_make_vec(mode):
    vector = gym.make_vec("Copy-v0", 2, vectorization_mode=mode, split="test")
    observations, _ = vector.reset(seed=0)
    assert isinstance(observations, CandidateBatch) == (mode is None)
    assert vector.step([1, 0])[1].tolist() == [1, 0]


def test_registering_again_replaces_the_task_quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        register_task("Copy-v0", Copy(), train=TEST, dev=TRAIN, test=TEST, max_actions=3)
    assert (inputs(), len(inputs(split="dev"))) == (["ba"], len(TRAIN))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env_id": "SeqLabel-v1"}, "another environment"),
        ({"env_id": "my task"}, "not an id"),
        ({"env_id": "Copy"}, "not an id"),
        ({"env_id": "a:Copy-v0"}, "not an id"),
        ({"task": Copy}, "instance"),
        ({"test": []}, "test is empty"),
        ({"train": [1]}, r"train\[0\]"),
        ({"max_actions": None}, "max_actions"),
        ({"colour": 1}, "Unknown environment setting"),
    ],
)
def test_a_mistake_shows_at_once_and_replaces_nothing(changes, message):
    good = {"env_id": "Copy-v0", "task": Copy(), "train": TEST, "test": TEST, "max_actions": 3}
    with pytest.raises(InputError, match=message):
        register_task(**good | changes)
    assert len(inputs()) == len(TRAIN)


def test_other_data_is_refused():
    with pytest.raises(InputError, match="takes no test="):
        inputs(test="file.txt")
