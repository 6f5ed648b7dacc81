"""The guide's task is short, and everything that could work on it does."""

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, load, make_agent, replay

from benchmarks import plain_task
from spmdp_gym import wrappers
from tests.own_tasks import EXAMPLE, guide
from tests.test_docs import ROOT, blocks

LEARNERS = ["sarsa", "olpomdp", "rloo", "vine", "searn", "dagger", "lols", "incremental", "laso"]


@pytest.fixture
def task():
    return guide()["WordOrder"]()


def test_the_guide_shows_the_examples_task_in_forty_lines():
    block = blocks(ROOT / "docs" / "your-own-task.md")[0].text
    assert block in EXAMPLE.read_text("utf-8")
    assert "register_task" in block and len(block.splitlines()) <= 40


@pytest.mark.parametrize("name", [*LEARNERS, pytest.param("ppo", marks=pytest.mark.full)])
def test_every_learner_learns_it(name, task, tmp_path):
    passes = {"ppo": 40, "olpomdp": 12, "rloo": 20, "vine": 12}.get(name, 3)
    make_agent(name).learn(gym.make("WordOrder-v0"), passes).save(tmp_path / "model")
    agent, test = load(tmp_path / "model", task=task), gym.make("WordOrder-v0", split="test")
    assert evaluate(agent, test)["accuracy"] >= (87 if name == "olpomdp" else 97)
    assert agent.predict([["red", "tin", "ugly"]], beam=2) == [("ugly", "red", "tin")]
    assert len(replay(agent, test).steps) == len(test.unwrapped.examples.inputs[0])


def test_the_policies_that_do_not_learn(task):
    test = gym.make("WordOrder-v0", split="test")
    assert evaluate(make_agent("oracle"), test) == {"accuracy": 100}
    assert evaluate(make_agent("random"), test)["accuracy"] < 20


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.DenseObservation,
        wrappers.PaddedCandidates,
        lambda env: wrappers.MaskedObservation(wrappers.DenseObservation(env), "torchrl"),
        wrappers.TextObservation,
    ],
)
def test_every_wrapper_plays_it(wrap, task):
    env = wrap(gym.make("WordOrder-v0"))
    observation, _ = env.reset(options={"index": 0})
    gold = env.unwrapped.examples.golds[0]
    for word in gold:
        assert observation in env.observation_space
        action = word if wrap is wrappers.TextObservation else task.all_actions.index(word)
        observation, _, _, _, info = env.step(action)
    assert (info["prediction"], info["loss"]) == (gold, 0)

    vector = wrap(gym.make_vec("WordOrder-v0", 2))
    vector.reset(seed=0)
    observations, _, _, _, info = vector.step(vector.action_space.sample())
    assert observations in vector.observation_space and not np.any(info["illegal_action"])


def test_the_benchmarks_task_has_its_stated_size_and_runs(capsys):
    observation, _ = plain_task.make_env().reset(seed=0)
    assert [len(features) for features in observation.values()] == [10] * 10
    plain_task.main(steps=100, rounds=1, learners=["sarsa"])
    assert capsys.readouterr().out.count("times CartPole-v1") == 3
