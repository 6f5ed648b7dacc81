"""Third-party agents do not merely run: at whole size, they learn."""

import runpy
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from spmdp_agents import Ppo, evaluate

pytestmark = pytest.mark.full

ACCURACY = {
    "sb3_ppo": 82,
    "sb3_dqn": 82,
    "maskable_ppo": 85,
    "tianshou_dqn": 82,
    "torchrl_ppo": 78,
    "torch_actor_critic": 85,
    "minari_offline": 78,
}


@pytest.mark.parametrize("name", ACCURACY)
def test_an_example_reads_handwriting(name, monkeypatch):
    assert run(name, monkeypatch)["accuracy"] >= ACCURACY[name]


def case(corpus, *values):
    return pytest.param(*values, marks=pytest.mark.corpus(corpus))


@pytest.mark.parametrize(
    ("env_id", "keywords", "metric", "least"),
    [
        ("SeqLabel-Handwritten-v0", {"order": "free"}, "accuracy", 86),
        case("conll2000", "SeqLabel-Chunk-v0", {}, "accuracy", 96),
        case("shakespeare", "TreeTransform-Shakespeare-v0", {}, "f_structure", 95),
        case("ud-english-ewt", "DepParse-English-v0", {}, "uas", 78),
    ],
)
def test_ppo_learns_on_its_preset(env_id, keywords, metric, least):
    agent = Ppo().learn(gym.make(env_id, **keywords))
    assert evaluate(agent, gym.make(env_id, split="test", **keywords))[metric] >= least


def run(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    return runpy.run_path(str(Path(__file__).parent.parent / "examples" / f"{name}.py"))["scores"]


@pytest.mark.parametrize(
    ("env_id", "metric", "least"),
    [
        ("SeqLabel-Handwritten-v0", "accuracy", 81),
        ("dense/SeqLabel-Handwritten-v0", "accuracy", 67),
        ("TreeTransform-Listings-v0", "f_structure", 82),
        case("ud-latin-circse", "DepParse-Latin-v0", "uas", 43),
    ],
)
def test_the_single_file_ppo_learns_on_each_family(env_id, metric, least, monkeypatch):
    assert run("cleanrl_ppo", monkeypatch, "--env-id", env_id)[metric] >= least
