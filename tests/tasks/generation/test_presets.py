"""The presets against their baselines, and the baselines against values worked out on paper."""

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, make_agent

from benchmarks import generation
from tests.tasks.generation import generated


def test_the_bigram_model_is_kneser_ney_over_the_legal_actions():
    data = {"train": ["a a", "a"], "test": ["a"]}
    train, test = (gym.make("Generate-Text-v0", **data, split=s).unwrapped for s in data)
    # Stop follows 1 symbol, a follows 2 and <unk> none, so the lower order is (2, 3, 1) / 6.
    first = (1.25 / 2 + 0.375 * 3 / 6) / (1 - 0.375 * 2 / 6)
    stop = 1.25 / 3 + 0.5 * 2 / 6
    assert generation.Bigram(train).perplexity(test) == pytest.approx((first * stop) ** -0.5)


def test_the_bigram_model_and_evaluate_count_the_same_steps():
    env = gym.make("Generate-Text-v0", train=["a b c", "a"], max_length=3).unwrapped
    uniform = make_agent("dagger").learn(env, 1)
    uniform.theta[:] = 0
    before, _ = generation.gold_bigrams(env)
    assert before.tolist() == [0, 1, 2, 0, 1]
    assert evaluate(uniform, env)["perplexity"] == pytest.approx((4**2 * 5**3) ** 0.2)


def test_the_nearest_neighbour_copies_the_closest_pictures_caption():
    data = {"train": [(np.full((2, 2), 0.1), "dark"), (np.full((2, 2), 0.9), "light")]}
    data["test"] = [(np.full((2, 2), 0.4), "dark"), (np.full((2, 2), 0.6), "light grey")]
    envs = [gym.make("Caption-Emoji-v0", **data, split=split).unwrapped for split in data]
    assert generation.nearest_neighbour(*envs) == pytest.approx(100 * (1 + 2 / 3) / 2)


def test_the_recurrent_agent_remembers_a_prime_beyond_the_features():
    pytest.importorskip("torch")
    env = gym.make("Generate-Text-v0", train=generated.sentences(32))
    agent = make_agent("recurrent", hidden=32, embedding=32, rate=0.02, dropout=0).learn(env)
    assert agent.predict(["The owl hoots", "A owl hoots"]) == ["at night.", "all day!"]


@pytest.mark.full
@pytest.mark.parametrize(
    "family",
    [
        pytest.param("text", marks=pytest.mark.corpus("inaugural")),
        pytest.param("kanji", marks=pytest.mark.corpus("kanji")),
    ],
)
def test_the_preset_has_a_lower_perplexity_than_a_bigram_model(family, tmp_path):
    for scores in generation.compare(family, "dev", tmp_path, ["recurrent"]).values():
        assert scores["recurrent"] < scores["bigram"]


@pytest.mark.full
@pytest.mark.corpus("emoji")
def test_captions_beat_the_baselines_and_policy_gradient_raises_them(tmp_path):
    scores = generation.compare("captions", "dev", tmp_path, ["recurrent"])["dev"]
    tuned, imitated = scores.pop("recurrent"), scores.pop("recurrent before policy gradient")
    assert tuned > imitated > max(scores.values())
