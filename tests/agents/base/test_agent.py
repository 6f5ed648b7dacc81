"""The verbs that all linear learners share."""

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Dagger, Olpomdp, Oracle, Random, Sarsa, evaluate, load, make_agent
from spmdp_agents.catalogue import agent_class
from spmdp_agents.presets import _rows, _value

from spmdp_gym import InputError
from tests.own_data import tagged

HANDWRITTEN = "SeqLabel-Handwritten-v0"
LEARNERS = ["sarsa", "olpomdp", "rloo", "vine", "searn", "dagger", "lols", "incremental", "laso"]


def words(**keywords):
    return gym.make("SeqLabel-v1", train=tagged(30), test=tagged(10, 1), **keywords)


@pytest.mark.parametrize("order", ["left-to-right", "free"])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_learns_to_read(name, order):
    passes = {"sarsa": 30, "olpomdp": 40, "rloo": 40, "incremental": 15}.get(name, 3)
    agent = make_agent(name).learn(gym.make(HANDWRITTEN, split="fit", order=order), passes)
    assert evaluate(agent, gym.make(HANDWRITTEN, split="dev", order=order))["accuracy"] > 75


def test_olpomdp_learns_from_the_per_episode_reward():
    agent = Olpomdp().learn(gym.make(HANDWRITTEN, split="fit", reward="per-episode"), 150)
    assert evaluate(agent, gym.make(HANDWRITTEN, split="dev"))["accuracy"] > 73


@pytest.mark.parametrize("name", LEARNERS)
def test_a_seed_fixes_the_model_and_the_file_keeps_it(name, tmp_path):
    agents = [make_agent(name, batch_size=4).learn(words(), 2, seed=seed) for seed in (1, 1, 2)]
    for number, agent in enumerate(agents):
        agent.save(tmp_path / str(number))
    first, same, other = ((tmp_path / str(number)).read_bytes() for number in range(3))
    assert first == same != other
    loaded, inputs = load(tmp_path / "0"), [["Alan", "left", "Kyiv"], []]
    assert np.array_equal(loaded.theta, agents[0].theta)
    assert loaded.settings == agents[0].settings
    assert loaded.predict(inputs) == agents[0].predict(inputs)
    assert list(map(len, loaded.predict(inputs))) == [3, 0]


@pytest.mark.parametrize("name", LEARNERS)
def test_history_and_callback_follow_the_passes(name):
    seen = []

    def callback(agent):
        seen.append((agent.history[-1]["passes"], bool(agent.theta.any())))
        return len(seen) < 3

    agent = make_agent(name, batch_size=1).learn(words(), 9, callback=callback)
    assert seen == [(1, True), (2, True), (3, True)]
    assert [record["passes"] for record in agent.history] == [1, 2, 3]
    assert agent.history[-1]["steps"] == agent.train_steps


def test_a_callback_does_not_change_the_model():
    watched = Sarsa().learn(words(), 5, callback=lambda agent: agent.predict([["Alan"]]))
    assert np.array_equal(watched.theta, Sarsa().learn(words(), 5).theta)


@pytest.mark.parametrize("name", LEARNERS)
def test_steps_stop_within_one_batch(name):
    side_by_side = {"lols": 5, "laso": 9, "incremental": 5, "rloo": 4, "vine": 6}
    slots = 4 * side_by_side.get(name, 1)
    assert 0 <= make_agent(name, batch_size=4).learn(words(), steps=200).train_steps - 200 < slots


def test_learning_again_goes_on_from_the_weights():
    agent = Dagger().learn(words(), 3).learn(words(), 1)
    assert [record["passes"] for record in agent.history] == [1, 2, 3, 4]
    assert agent.history[-1]["loss"] == 0 < agent.history[0]["loss"]
    with pytest.raises(InputError, match="another vocabulary"):
        agent.learn(gym.make(HANDWRITTEN))


def test_act_predict_and_evaluate_agree():
    agent, test = Sarsa().learn(words(), 1), words(split="test")
    assert evaluate(agent.act, test) == evaluate(agent, test)
    vector = gym.make_vec("SeqLabel-v1", 3, train=tagged(30))
    observations, _ = vector.reset(seed=0)
    assert agent.act(observations).tolist() == list(map(agent.act, observations))
    with pytest.raises(InputError, match="another vocabulary"):
        agent.act(words(context=1).reset()[0])
    with pytest.raises(InputError, match="not a list of elements"):
        agent.predict(["Alan", "left"])


def test_a_wrapper_of_rewards_is_stepped_and_its_model_predicts():
    perverse = gym.wrappers.TransformReward(words(), lambda reward: -reward)
    agent = Sarsa().learn(perverse, 10)
    assert evaluate(agent.act, words(split="test"))["accuracy"] < 5
    assert evaluate(agent, words(split="test"))["accuracy"] < 5


@pytest.mark.parametrize("name", ["sarsa", "olpomdp", "dagger", "searn"])
def test_a_time_limit_is_obeyed(name):
    assert make_agent(name).learn(gym.wrappers.TimeLimit(words(), 2), 2).train_steps == 2 * 30 * 2


def test_the_policies_that_do_not_learn():
    test = gym.make("SeqLabel-HandwrittenLarge-v0", split="test")
    assert evaluate(Oracle(), test) == {"accuracy": 100}
    assert evaluate(Random(), test)["accuracy"] == pytest.approx(100 / 26, abs=1)
    env = words()
    assert evaluate(Oracle().learn(env).act, env)["accuracy"] == 100
    with pytest.raises(InputError, match="reads the gold output"):
        Oracle().learn(env).predict([["Alan"]])


def test_weights_that_diverge_stop_the_run_with_advice():
    agent = Sarsa(rate=50)
    with pytest.raises(InputError, match=r"diverged\. Lower the rate"):
        agent.learn(gym.make(HANDWRITTEN), 100)
    assert (agent.train_steps, agent.theta, agent.history) == (0, None, [])


def test_a_first_learn_that_fails_leaves_a_new_agent(tmp_path):
    agent = make_agent("laso")
    with pytest.raises(InputError, match="Remove the wrapper"):
        agent.learn(gym.wrappers.TimeLimit(words(), 2), rate=0.123)
    with pytest.raises(InputError, match="has not learned yet"):
        agent.save(tmp_path / "model")
    other = words(context=1)
    assert np.array_equal(agent.learn(other, 1).theta, make_agent("laso").learn(other, 1).theta)


@pytest.mark.parametrize("name", ["sarsa", "searn", "perceptron", "maxent-l2", "recurrent", "ppo"])
def test_a_later_learn_that_fails_leaves_the_earlier_model(name, tmp_path):
    needed = {"maxent-l2": "sklearn", "recurrent": "torch", "ppo": "sb3_contrib"}
    pytest.importorskip(needed.get(name, "numpy"))
    agent = make_agent(name).learn(words(), 1)
    agent.save(tmp_path / "before")
    with pytest.raises(ZeroDivisionError):
        agent.learn(words(), 2, seed=1, callback=lambda _: 1 / 0)
    agent.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": 1}, "Unknown setting 'gamma'.*discount"),
        ({"discount": 2}, "at most 1"),
        ({"rate": 0}, "above 0"),
        ({"rate": float("nan")}, "above 0"),
        ({"average": "yes"}, "true or false"),
    ],
)
def test_a_wrong_setting_is_refused_at_once(settings, message):
    with pytest.raises(InputError, match=message):
        Sarsa(**settings)


def test_given_settings_override_the_preset():
    assert Sarsa().learn(words(), 1).settings.discount == 0 != Sarsa().settings.discount
    assert Sarsa(discount=0.5).learn(words(), 1).settings.discount == 0.5


def test_every_preset_is_valid():
    for row in _rows():
        for name in [row["agent"]] if isinstance(row["agent"], str) else row["agent"]:
            if name == "default":
                assert agent_class(row["set"]["name"])
            else:
                for size in (1, 35, 10**4, 10**9):
                    given = {k: _value(v, lambda _, n=size: n) for k, v in row["set"].items()}
                    settings = make_agent(name, **given).settings
                    assert {key: getattr(settings, key) for key in given} == given
