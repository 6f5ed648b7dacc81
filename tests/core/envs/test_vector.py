"""The native vector env."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from spmdp_gym import InputError
from tests.own_data import own_keywords, tagged

DATA = {"train": tagged(12), "test": tagged(5, seed=1)}


def test_another_split_keeps_the_vocabulary_the_size_and_the_autoreset_mode():
    fit = gym.make_vec("SeqLabel-v1", 3, split="fit", autoreset_mode="SameStep", **DATA)
    test = fit.for_split("test")
    assert (test.num_envs, test.n_examples, test.autoreset_mode.value) == (3, 5, "SameStep")
    assert test.reset(seed=0)[0] in fit.observation_space
    assert test.spec.kwargs["split"] == "test" != fit.spec.kwargs["split"]


def test_oracle_costs_are_those_of_each_slots_single_env():
    envs, env = gym.make_vec("SeqLabel-v1", 3, **DATA), gym.make("SeqLabel-v1", **DATA)
    with pytest.raises(gym.error.ResetNeeded):
        envs.oracle_costs()
    envs.reset(options={"index": [4, 0, 2]})
    expected = []
    for index in (4, 0, 2):
        env.reset(options={"index": index})
        expected += env.oracle_costs().tolist()
    assert envs.oracle_costs().tolist() == expected
    assert set(expected) == {0, 1}


def test_scaled_rewards_of_good_decisions_are_about_1(tmp_path):
    envs = gym.make_vec("TreeTransform-v1", 1, **own_keywords("trees", tmp_path))
    observation, _ = envs.reset(seed=0)
    scaled = []
    while len(observation.actions):
        scale = envs.reward_scale
        observation, reward, *_ = envs.step(observation.actions[[envs.oracle_costs().argmin()]])
        scaled.append(reward * scale)
    assert np.mean(scaled) == pytest.approx(1, abs=0.3)


def both(mode):
    """The native vector env and Gymnasium's own."""
    mode = AutoresetMode(mode)
    native = gym.make_vec("SeqLabel-v1", 3, autoreset_mode=mode, order="free", **DATA)
    keywords = {"vector_kwargs": {"autoreset_mode": mode}, "order": "free"}
    return native, gym.make_vec("SeqLabel-v1", 3, "sync", **keywords, **DATA)


def check_same_info(ours, theirs):
    """Only the slots that `_key` marks have a `key`."""
    for key in {key for key in ours | theirs if not key.startswith("_")}:
        marked = theirs.get(f"_{key}", np.zeros(3, bool))
        assert ours[f"_{key}"].tolist() == marked.tolist(), key
        if key == "final_info":
            check_same_info(ours[key], theirs[key])
        elif marked.any():
            assert ours[key][marked].tolist() == theirs[key][marked].tolist(), key


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize("seeds", [[7, 7, 7], [1, 2, 3]])
def test_it_plays_as_gymnasiums_sync_env_does_with_a_list_of_seeds(mode, seeds):
    (native, sync), rng = both(mode), np.random.default_rng(0)
    assert list(native.reset(seed=seeds)[0]) == list(sync.reset(seed=seeds)[0])
    for step in range(40):
        actions = rng.integers(native.single_action_space.n, size=3)  # Some are illegal.
        ours, theirs = native.step(actions), sync.step(actions)
        assert list(map(list, ours[:4])) == list(map(list, theirs[:4]))
        check_same_info(ours[4], theirs[4])
        mask = ours[2] if mode == "Disabled" else np.array([step == 9, False, step == 9])
        if mask.any():
            seeds = [None, 5, 6] if step % 2 else None
            ours, theirs = (
                e.reset(seed=seeds, options={"reset_mask": mask}) for e in (native, sync)
            )
            assert list(ours[0]) == list(theirs[0])


def test_a_slot_whose_seed_is_none_is_not_seeded():
    native, sync = both("NextStep")
    assert native.reset(seed=[1, None, 1])[0][::2] == list(sync.reset(seed=[1, None, 1])[0][::2])
    with pytest.raises(InputError, match="3 slots need as many seeds, not 2"):
        native.reset(seed=[1, 2])


@pytest.mark.parametrize("mask", [np.array([0, 0, 1]), np.array([True, False])])
def test_a_reset_mask_that_is_not_a_bool_for_each_slot_is_refused(mask):
    for envs in both("NextStep"):
        envs.reset(seed=0)
        with pytest.raises((TypeError, ValueError), match="reset_mask"):
            envs.reset(options={"reset_mask": mask})


def test_a_spec_with_a_path_becomes_json(tmp_path):
    path = Path(own_keywords("labelling", tmp_path)["train"])
    for env in (gym.make("SeqLabel-v1", train=path), gym.make_vec("SeqLabel-v1", 2, train=path)):
        assert json.loads(env.spec.to_json())["kwargs"]["train"] == str(path)
