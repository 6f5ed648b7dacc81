import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO, RecurrentPPO
from spmdp_agents import Sarsa, as_agent, evaluate
from spmdp_agents.sb3 import NativeVecEnv
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize

from spmdp_gym import InputError
from spmdp_gym.wrappers import DenseObservation, PaddedCandidates, TextObservation
from tests.own_data import tagged

DATA = {"train": tagged(20), "test": tagged(11, seed=1)}


def make(split="test", **keywords):
    return gym.make("SeqLabel-v1", split=split, **DATA | keywords)


def test_a_function_is_scored_on_every_example_once():
    labels = [label for _, gold in DATA["test"] for label in gold]
    wanted = {"accuracy": pytest.approx(100 * labels.count("O") / len(labels)), "span_f1": 0}
    assert evaluate(lambda text: "O", TextObservation(make())) == wanted
    vector = TextObservation(gym.make_vec("SeqLabel-v1", 4, split="test", **DATA))
    assert evaluate(lambda texts: ["O"] * len(texts), vector) == wanted


@pytest.mark.parametrize(
    ("algorithm", "policy", "wrap", "keywords"),
    [
        (PPO, "MlpPolicy", DenseObservation, {"transitions": "any"}),
        (RecurrentPPO, "MlpLstmPolicy", DenseObservation, {"transitions": "any"}),
        (MaskablePPO, "MultiInputPolicy", PaddedCandidates, {"order": "free"}),
    ],
)
def test_a_model_scores_as_in_a_loop_written_by_hand(algorithm, policy, wrap, keywords):
    env = wrap(make(on_illegal="raise", **keywords))
    model, right = algorithm(policy, env, seed=0), []
    for index in range(len(DATA["test"])):
        observation, done, state = env.reset(options={"index": index})[0], False, None
        while not done:
            masks = {"action_masks": env.action_masks()} if algorithm is MaskablePPO else {}
            action, state = model.predict(observation, state, deterministic=True, **masks)
            observation, reward, done, _, _ = env.step(action)
            right.append(reward)
    assert 0 < np.mean(right) < 1
    for each in (env, Monitor(env)):  # In lockstep, and a step at a time.
        assert evaluate(model, each)["accuracy"] == pytest.approx(100 * np.mean(right))


def test_a_model_sees_observations_through_its_vec_normalize():
    env = DenseObservation(gym.make("SeqLabel-Handwritten-v0", split="fit"))
    dev = DenseObservation(env.unwrapped.for_split("dev"))
    envs = VecNormalize(NativeVecEnv(env, 16), norm_reward=False)
    model = PPO("MlpPolicy", envs, 0.01, n_steps=32, batch_size=256, gamma=0, seed=0).learn(4096)
    count = envs.obs_rms.count

    def by_hand(seen):
        return model.predict(seen, deterministic=True)[0]

    wanted = evaluate(lambda seen: by_hand(envs.normalize_obs(seen)), dev, episodes=30)
    assert wanted != evaluate(by_hand, dev, episodes=30)
    agent, inputs = as_agent(model, env), dev.unwrapped.examples.inputs[:30]
    assert evaluate(model, dev, episodes=30) == evaluate(agent, dev, episodes=30) == wanted
    assert agent.sample(inputs, temperature=0) == agent.predict(inputs)
    assert envs.obs_rms.count == count


def test_a_model_is_refused_an_env_that_it_would_misread(tmp_path):
    PPO("MlpPolicy", DenseObservation(make("train"), size=64)).save(tmp_path / "model")
    model = PPO.load(tmp_path / "model")
    with pytest.raises(InputError, match="another vocabulary"):
        evaluate(model, DenseObservation(make(train=tagged(5)), size=64))
    for env in (make(), DenseObservation(make(), size=32)):
        with pytest.raises(InputError, match="Wrap the env as in training"):
            evaluate(model, env)
    with pytest.raises(InputError, match="not a VecEnv"):
        evaluate(model, NativeVecEnv(DenseObservation(make(), size=64), 2))


def test_other_mistakes_are_refused():
    with pytest.raises(InputError, match="not str"):
        evaluate("sarsa", make())
    with pytest.raises(InputError, match="beam needs one of our agents"):
        evaluate(min, make(), beam=2)
    vector = gym.make_vec("SeqLabel-v1", 2, autoreset_mode=AutoresetMode.SAME_STEP, **DATA)
    with pytest.raises(InputError, match="next-step"):
        evaluate(min, vector)


def test_decoding_settings_reach_the_agent():
    agent = Sarsa(beam_norm="local").learn(gym.make("SeqLabel-Handwritten-v0"), 5)
    env = gym.make("SeqLabel-Handwritten-v0", split="dev")
    problem, examples = env.unwrapped.problem, env.unwrapped.examples
    wanted = problem.metrics(agent.predict(examples.inputs, beam=4), examples.golds)
    assert evaluate(agent, env, beam=4) == wanted != evaluate(agent, env)


def test_an_agent_with_limits_is_scored_on_what_it_covers(caplog):
    agent = Sarsa().learn(make("train"), 1)
    short = [pair for pair in DATA["test"] if len(pair[0]) < 5]
    wanted = evaluate(agent, make(test=short))
    agent.covers = lambda x: len(x) < 5
    assert evaluate(agent, make()) == wanted
    assert f"covers {len(short)} of 11" in caplog.text
    agent.covers = lambda x: False
    with pytest.raises(InputError, match="covers none"):
        evaluate(agent, make())
