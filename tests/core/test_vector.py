"""The native vector env."""

import gymnasium as gym
import numpy as np
import pytest

from tests.own_data import own_keywords, tagged

DATA = {"train": tagged(12), "test": tagged(5, seed=1)}


def test_another_split_keeps_the_vocabulary_the_size_and_the_autoreset_mode():
    fit = gym.make_vec("SeqLabel-v0", 3, split="fit", autoreset_mode="SameStep", **DATA)
    test = fit.for_split("test")
    assert (test.num_envs, test.n_examples, test.autoreset_mode.value) == (3, 5, "SameStep")
    assert test.reset(seed=0)[0] in fit.observation_space
    assert test.spec.kwargs["split"] == "test" != fit.spec.kwargs["split"]


def test_oracle_costs_are_those_of_each_slots_single_env():
    envs, env = gym.make_vec("SeqLabel-v0", 3, **DATA), gym.make("SeqLabel-v0", **DATA)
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
    envs = gym.make_vec("TreeTransform-v0", 1, **own_keywords("trees", tmp_path))
    observation, _ = envs.reset(seed=0)
    scaled = []
    while len(observation.actions):
        scale = envs.reward_scale
        observation, reward, *_ = envs.step(observation.actions[[envs.oracle_costs().argmin()]])
        scaled.append(reward * scale)
    assert np.mean(scaled) == pytest.approx(1, abs=0.3)
