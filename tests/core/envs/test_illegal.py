"""`on_illegal="worst"`, and how `evaluate` counts illegal actions."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import RecordEpisodeStatistics
from spmdp_agents import Sarsa, evaluate, make_agent

from spmdp_gym import InputError
from spmdp_gym.wrappers import DenseObservation, MaskedObservation, TextObservation
from tests.language.families import FAMILIES, make
from tests.own_data import own_keywords

# The ids are B-X, I-X and O. I-X is illegal first and after O, and then B-X stands in.
DATA = {"train": [(list("abc"), ["B-X", "O", "B-X"]), (list("de"), ["B-X", "I-X"])]}


def labelling(**keywords):
    return gym.make("SeqLabel-v1", **DATA, **keywords)


def rewards_of(env, actions):
    env.reset(options={"index": 0})
    steps = [env.step(action) for action in actions]
    return [step[1] for step in steps], steps[-1][4]


@pytest.mark.parametrize(
    ("keywords", "rewards", "loss"),
    [
        ({"on_illegal": "fallback"}, [1, 1, 1], 0),
        ({}, [0, 1, 0], 2),
        ({"on_illegal": "worst", "reward": "per-episode"}, [0, 0, -2], 2),
    ],
)
def test_a_lucky_stand_in_earns_nothing(keywords, rewards, loss):
    env = labelling(**keywords)
    for _ in range(2):
        earned, info = rewards_of(env, [1, 2, 1])
        assert (earned, info["loss"], info["prediction"]) == (rewards, loss, ("B-X", "O", "B-X"))
    for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP):
        vector = gym.make_vec("SeqLabel-v1", 2, autoreset_mode=mode, **DATA, **keywords)
        for _ in range(2):
            vector.reset(options={"index": 0})
            steps = [vector.step(pair) for pair in ([1, 0], [2, 2], [1, 0])]
            assert [step[1][0] for step in steps] == rewards
            assert steps[-1][4].get("final_info", steps[-1][4])["loss"].tolist() == [loss, 0]
            if mode is AutoresetMode.NEXT_STEP:
                assert not vector.step([1, 1])[1].any()


def test_a_restored_state_keeps_its_penalty():
    env = labelling(on_illegal="worst", reward="per-episode").unwrapped
    rewards_of(env, [1, 2])
    state = env.clone_state()
    rewards_of(env, [0])
    env.restore_state(state)
    assert env.clone_state() == state and env.step(0)[1] == -1


@pytest.mark.parametrize("family", FAMILIES)
def test_banana_earns_the_least_that_any_action_would_and_scores_nothing(family, tmp_path):
    bare = make(family, tmp_path, on_illegal="worst").unwrapped
    env, trial = TextObservation(RecordEpisodeStatistics(bare)), bare.for_split("test")
    env.reset(seed=0)
    ended, total = False, 0
    while not ended:
        state = bare.clone_state()
        tried = [trial.restore_state(state) and trial.step(a)[1] for a in bare.shown]
        _, reward, ended, _, info = env.step("banana")
        assert reward == pytest.approx(min(tried)) and info["illegal_action"]
        total += reward
    assert info["episode"]["r"] == pytest.approx(total)
    scores = evaluate(lambda text: "banana", env)
    assert scores.pop("illegal_actions") == 100
    assert all(value == 100 * (name == "aer") for name, value in scores.items())


class AlwaysInside:
    def learn(self, env, seed):
        pass

    def act(self, observation):
        return 1


@pytest.mark.parametrize(("on_illegal", "accuracy"), [("fallback", 60), ("worst", 0)])
def test_evaluate_counts_any_policy_s_illegal_actions(on_illegal, accuracy):
    env = labelling(on_illegal=on_illegal)
    vector = gym.make_vec("SeqLabel-v1", 3, on_illegal=on_illegal, **DATA)
    agent = make_agent(AlwaysInside).learn(env)
    for policy, where in [
        (lambda _: 1, env),
        (lambda _: 1, MaskedObservation(DenseObservation(env), "minari")),
        (lambda _: np.ones(3, int), vector),
        (lambda _: "I-X", TextObservation(env)),
        (lambda _: ["I-X"] * 3, TextObservation(vector)),
        (agent, env),
        (agent, RecordEpisodeStatistics(env)),
        (agent, gym.wrappers.vector.RecordEpisodeStatistics(vector)),
    ]:
        scores = evaluate(policy, where)
        assert (scores["accuracy"], scores["illegal_actions"]) == (accuracy, 40)
        assert evaluate(policy, where, episodes=1)["illegal_actions"] == pytest.approx(100 / 3)


def test_what_came_before_an_illegal_action_is_scored():
    answers = iter(["B-X", "banana", "B-X"])
    env = TextObservation(labelling(on_illegal="worst"))
    assert evaluate(lambda _: next(answers), env, episodes=1)["accuracy"] == pytest.approx(100 / 3)


def test_episodes_limits_a_bundled_agent_too():
    agent, env = Sarsa().learn(labelling(), 1), labelling()
    wanted = evaluate(agent, labelling(split="test", test=DATA["train"][:1]))
    assert evaluate(agent, env, episodes=1) == wanted
    assert evaluate(agent, env, episodes=9) == evaluate(agent, env)
    with pytest.raises(InputError, match="episodes"):
        evaluate(agent, env, episodes=0)


def test_the_command_takes_a_limit_and_reports_illegal_actions(spmdp, tmp_path):
    data, model = own_keywords("trees", tmp_path), tmp_path / "model.spmdp"
    Sarsa().learn(gym.make("TreeTransform-v1", train=data["train"]), 1).save(model)
    command = ("evaluate", model, "--test", data["test"], "--episodes", 3)
    report = json.loads(spmdp(*command, "--json").out)
    assert report["illegal_actions"] == 0 and report["breakdown"]["rows"][0]["support"] == 3
    assert "test illegal_actions: 0.00" in spmdp(*command).out


class Stubborn:
    def learn(self, env, seed=0):
        pass

    def act(self, observation):
        return 1  # I-X, which is illegal but after B-X.


def test_a_users_agent_earns_nothing_from_stand_ins_on_other_data_either():
    agent = make_agent(Stubborn).learn(labelling())
    other = gym.make("SeqLabel-v1", train=[(["z", "y"], ["B-X", "I-X"]), (["x"], ["O"])])
    assert evaluate(agent, other)["accuracy"] == 0
    other.unwrapped.on_illegal = "fallback"
    assert evaluate(agent, other)["accuracy"] == pytest.approx(200 / 3)
