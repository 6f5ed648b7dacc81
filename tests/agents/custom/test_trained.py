import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import (
    FrameStackObservation,
    RecordEpisodeStatistics,
    TransformAction,
    TransformObservation,
)
from sb3_contrib import MaskablePPO
from spmdp_agents import Sarsa, as_agent, evaluate, replay
from spmdp_agents.sb3 import CandidatePolicy
from stable_baselines3 import DQN, PPO

from spmdp_gym import InputError
from spmdp_gym.wrappers import DenseObservation, PaddedCandidates
from tests.agents.custom.test_agent import rare_words


def make(split):
    return gym.make("SeqLabel-v1", train=rare_words(24), split=split)


def doubled(env):
    env = TransformObservation(DenseObservation(env), lambda seen: 2 * seen, None)
    return RecordEpisodeStatistics(env)


MODELS = {
    "ppo": (DenseObservation, lambda env: PPO("MlpPolicy", env, 0.01, n_steps=64, seed=0)),
    "dqn": (doubled, lambda env: DQN("MlpPolicy", env, buffer_size=200, seed=0)),
    "masked": (PaddedCandidates, lambda env: MaskablePPO(CandidatePolicy, env, 0.1, 64, seed=0)),
}


@pytest.mark.parametrize("name", MODELS)
def test_an_sb3_model_keeps_its_vocabulary_and_gets_a_beam(name):
    wrap, new = MODELS[name]
    fit, dev = wrap(make("fit")), make("dev")
    model = new(fit).learn(128)
    agent, inputs = as_agent(model, fit), dev.unwrapped.examples.inputs
    wanted = evaluate(model, wrap(fit.unwrapped.for_split("dev")))
    assert evaluate(agent, dev) == evaluate(agent, wrap(dev)) == wanted
    assert agent.sample(inputs, temperature=0) == agent.predict(inputs)
    assert list(replay(agent, dev).output) == list(agent.predict(inputs)[0])
    (_, first), (_, second) = agent.n_best(inputs[:1], 2)[0]
    assert 0 > first >= second
    with pytest.raises(InputError, match="as_agent"):
        evaluate(model, wrap(dev))


def test_a_function_gets_batches_if_it_was_trained_on_a_vector_env():
    sarsa = Sarsa(passes=2).learn(make("fit"))
    envs = gym.make_vec("SeqLabel-v1", 4, train=rare_words(24), split="fit")
    agent = as_agent(lambda states: states.argmax(states.scores(sarsa.theta)).actions, envs)
    assert evaluate(agent, make("dev")) == evaluate(sarsa, make("dev"))


def test_what_it_cannot_do_is_named(tmp_path):
    env = DenseObservation(make("fit"))
    with pytest.raises(InputError, match="cannot apply FrameStackObservation"):
        as_agent(np.argmax, FrameStackObservation(env, 2))
    with pytest.raises(InputError, match="cannot apply TransformAction"):
        as_agent(np.argmax, TransformAction(env, lambda action: 0, None))
    with pytest.raises(InputError, match="not int"):
        as_agent(3, env)
    with pytest.raises(InputError, match="Save argmax itself"):
        as_agent(np.argmax, env).save(tmp_path / "m")
    with pytest.raises(InputError, match="cannot learn"):
        as_agent(np.argmax, env).learn(env)
