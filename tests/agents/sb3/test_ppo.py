import json
import sys

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Ppo, evaluate, load
from spmdp_agents.sb3 import training

from envs_registry import ENVS
from spmdp_gym import InputError
from tests.own_data import own_keywords, tagged


def tagging(**keywords):
    return gym.make("SeqLabel-v1", train=tagged(24), test=tagged(12, seed=1), **keywords)


@pytest.mark.parametrize("env_id", ["SeqLabel-v1", "TreeTransform-v1", "DepParse-v0"])
def test_the_command_learns_each_family_and_its_model_scores_the_same(env_id, spmdp, tmp_path):
    paths, model = own_keywords(ENVS[env_id].family, tmp_path), tmp_path / "model.spmdp"
    data = ("--train", paths["train"], "--test", paths["test"])
    trained = spmdp("train", env_id, "--agent", "ppo", *data, "--out", model, "--json")
    scores = json.loads(trained.out)["test"]
    assert min(scores.values()) > 93
    assert json.loads(spmdp("evaluate", model, *data[2:], "--json").out)["test"] == scores


def test_a_seed_gives_the_same_weights_and_a_pass_is_every_example_once():
    first, same, other = (Ppo().learn(tagging(), 3, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.theta, same.theta) and not np.array_equal(first.theta, other.theta)
    assert first.train_steps == 3 * sum(len(x) for x, _ in tagged(24))
    assert [record["passes"] for record in first.history] == [1, 2, 3]


def test_a_callback_stops_it_with_the_weights_that_it_saw():
    seen = []

    def stop_at_three(agent):
        seen.append(agent.theta.copy())
        return len(seen) < 3

    agent = Ppo(horizon=4, average=False).learn(tagging(), 20, callback=stop_at_three)
    assert len(seen) == 3 and seen[-1].any() and np.array_equal(agent.theta, seen[-1])


def test_it_learns_from_a_wrappers_rewards():
    def contrary(**keywords):
        return gym.wrappers.TransformReward(tagging(**keywords), lambda reward: -reward)

    assert evaluate(Ppo().learn(contrary(), 4), contrary(split="test"))["accuracy"] < 5


def test_overflow_names_a_setting_that_it_has():
    with pytest.raises(InputError, match="Set max_entries="):
        Ppo(max_entries=2).learn(tagging())


def test_large_states_shorten_the_rollout(monkeypatch, caplog):
    monkeypatch.setattr(training, "ROLLOUT_BYTES", 1)
    assert Ppo().learn(tagging(), 1).theta.any()
    assert "the horizon is 2" in caplog.text


def test_without_the_extra_a_model_predicts_and_learning_says_what_to_install(
    spmdp, monkeypatch, tmp_path
):
    Ppo().learn(tagging(), 10).save(tmp_path / "model")
    monkeypatch.delitem(sys.modules, training.__name__)
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    assert load(tmp_path / "model").predict([["Alan", "left", "Oslo"]]) == [["B-PER", "O", "B-LOC"]]
    result = spmdp("train", "SeqLabel-Handwritten-v0", "--agent", "ppo")
    assert result.code == 2 and result.err.count("\n") == 1 and "'.[sb3]'" in result.err
