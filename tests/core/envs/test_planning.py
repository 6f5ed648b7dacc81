import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Sarsa, evaluate

from spmdp_gym import InputError, TaskEnv
from spmdp_gym.core.batch import steps_counted_by
from spmdp_gym.wrappers import DenseObservation, PaddedCandidates, TextObservation
from tests.own_data import tagged
from tests.own_tasks import GuidedCopy, copies, example
from tests.test_contract import case, make, shortest  # noqa: F401


def test_every_family_plays_as_its_env_does_but_for_the_gold(make):  # noqa: F811
    env = make().unwrapped
    if env.corpus == "Exposure":  # A search starts no disguise, and level 0 has none.
        env = make(level=0).unwrapped
    observation, _ = env.reset(options={"index": (index := shortest(env))})
    envs = env.for_inputs([env.examples.inputs[index - 1], env.examples.inputs[index]])
    (states, _), done = envs.reset(), False
    env.action_space.seed(0)
    while not done:
        assert states[1] == observation
        observation, _, done, _, wanted = env.step(action := env.action_space.sample())
        # Slot 0 is a copy that plays, and slot 1 first waits and then follows it.
        envs.fork([1, 1])
        following, rewards, ended, _, info = envs.step([action, -1])
        assert following[1] == states[1] and following[0] == observation
        assert ended.tolist() == [done, False] and not rewards.any() and "loss" not in info
        states = envs.fork([0, 0])
    assert pickle.dumps(info["prediction"][0]) == pickle.dumps(wanted["prediction"]) or (
        info["prediction"][0] == wanted["prediction"]
    )
    assert not len(envs.step([0, -1])[0].actions)  # Nothing starts again by itself.
    assert envs.reset()[1]["index"].tolist() == [0, 1]
    with pytest.raises(InputError, match="no gold outputs"):
        envs.oracle_costs()


def test_new_inputs_get_the_vocabulary_and_the_room_that_they_need():
    env = gym.make("SeqLabel-v1", train=tagged(20), order="free")
    agent, words = Sarsa().learn(env, 3), ["Alan", "left", "Kyiv"] * 5
    envs = gym.make_vec(env.spec, 4, group=2).unwrapped.for_inputs([words, words[:2]])
    (states, _), outputs = envs.reset(), {}
    while len(states.actions):
        states, _, ended, _, info = copy.deepcopy(envs).step(actions := agent.act(states))
        assert envs.step(actions)[0] == states
        outputs |= {slot: list(info["prediction"][slot]) for slot in np.flatnonzero(ended)}
    assert [outputs[0], outputs[1]] == agent.predict(envs.inputs)
    assert b"B-LOC" not in pickle.dumps(envs.single_env.examples) and envs.spec is None


@pytest.mark.parametrize("reward", ["per-decision", "per-episode"])
def test_an_input_loss_gives_true_rewards(reward):
    example("travelling_salesman")
    square = np.array([[0, 1, 5, 2], [1, 0, 3, 7], [5, 3, 0, 4], [2, 7, 4, 0]])
    envs = gym.make("Salesman10-v0", reward=reward).unwrapped.for_inputs([square] * 2)
    envs.reset()
    steps = [envs.step(actions) for actions in ([0, -1], [0, 1], [0, -1])]
    wanted = [[-1, 0], [-3, -5], [-6, 0]] if reward == "per-decision" else [[0, 0]] * 2 + [[-10, 0]]
    assert [step[1].tolist() for step in steps] == wanted
    assert steps[-1][4]["loss"][0] == 10


def test_a_loss_function_is_left_behind_with_the_gold():
    env = TaskEnv(GuidedCopy(), copies(), max_actions=3, loss=lambda y, gold: len(gold) - len(y))
    envs = env.for_inputs(["ab"])
    envs.reset()
    assert envs.step([2])[1].tolist() == [0]  # An illegal action, too, tells nothing.


@pytest.mark.parametrize("wrap", [DenseObservation, PaddedCandidates, TextObservation])
def test_wrappers_take_it(wrap):
    env = gym.make("SeqLabel-v1", train=tagged(20))
    wrapped, envs = wrap(env), wrap(env.unwrapped.for_inputs([["Alan", "left"]]))
    assert envs.single_observation_space == wrapped.observation_space
    envs.reset()
    envs.step(envs.action_space.sample())


def test_its_steps_use_a_budget_but_end_no_episode():
    envs, counted = TaskEnv(GuidedCopy(), copies(), max_actions=3).for_inputs(["a", "b"]), []
    envs.reset()
    with steps_counted_by(lambda steps, losses: counted.append((steps, len(losses)))):
        envs.step([0, -1])
    assert counted == [(1, 0)]


def test_mistakes_are_refused():
    env = gym.make("SeqLabel-v1", train=tagged(20)).unwrapped
    envs = env.for_inputs([["Alan"]])
    for call, message in [
        (lambda: env.for_inputs("Alan left"), "in brackets"),
        (lambda: env.for_inputs([]), "one or more"),
        (lambda: env.for_inputs(["Alan left"]), "Alan left|string|text"),
        (lambda: envs.for_split("test"), "no splits"),
        (lambda: Sarsa().learn(envs), "is for search"),
        (lambda: evaluate(min, envs), "is for search"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
