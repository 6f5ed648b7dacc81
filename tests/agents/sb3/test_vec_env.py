"""`NativeVecEnv`, and Stable-Baselines3's own tools on our wrappers."""

import functools
import warnings

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks
from spmdp_agents import evaluate
from spmdp_agents.sb3 import CandidatePolicy, NativeVecEnv, explore_legally
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor, load_results
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from spmdp_gym import InputError
from spmdp_gym.core.envs.illegal import tell_of_fallbacks
from spmdp_gym.wrappers import DenseObservation, PaddedCandidates

ENV, TREES = "SeqLabel-Handwritten-v0", "TreeTransform-Listings-v0"
STRICT = {"order": "free", "on_illegal": "raise"}


@pytest.mark.parametrize(("wrap", "env_id"), [(DenseObservation, ENV), (PaddedCandidates, TREES)])
def test_check_env_passes_with_no_warning(wrap, env_id):
    env = wrap(gym.make(env_id))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)


@pytest.mark.parametrize(
    "kind", [NativeVecEnv, DummyVecEnv, SubprocVecEnv], ids=lambda kind: kind.__name__
)
def test_masks_stay_right_across_automatic_resets(kind):
    if kind is NativeVecEnv:
        envs = VecMonitor(NativeVecEnv(PaddedCandidates(gym.make(ENV, **STRICT)), 2))
    else:
        make = functools.partial(gym.make, f"spmdp_gym:{ENV}", **STRICT)
        envs = make_vec_env(make, 2, wrapper_class=PaddedCandidates, vec_env_cls=kind)
    envs.seed(0)
    observations, episodes = envs.reset(), 0
    for _ in range(40):
        masks = get_action_masks(envs)
        assert (masks == (observations["ends"] >= 0)).all() and masks.any(axis=1).all()
        observations, _, ended, infos = envs.step(masks.argmax(axis=1))
        for slot in np.flatnonzero(ended):
            info, episodes = infos[slot], episodes + 1
            assert (info["terminal_observation"]["ends"] == -1).all()
            assert info["episode"]["r"] + info["loss"] == len(info["prediction"])
    envs.close()
    assert episodes > 4


@pytest.mark.parametrize("scaled", [False, True])
def test_the_native_env_plays_like_a_single_one(scaled):
    env = PaddedCandidates(gym.make(TREES, render_mode="rgb_array"))
    envs = NativeVecEnv(env, 2, scale_rewards=scaled)
    envs.set_options([{"index": 0}, {"index": 7}])
    observations, (observation, _) = envs.reset(), env.reset(options={"index": 7})
    assert np.array_equal(envs.get_images()[1], env.render())
    scale, done, total = env.unwrapped.live_batch.reward_scale[0] if scaled else 1, False, 0
    while not done:
        assert all(np.array_equal(observations[key][1], observation[key]) for key in observation)
        action = int(env.unwrapped.oracle_costs().argmin())
        observation, reward, done, _, _ = env.step(action)
        observations, rewards, ended, _ = envs.step(np.array([0, action]))
        assert (rewards[1], ended[1]) == (pytest.approx(reward * scale), done)
        total += rewards[1]
    assert (total > 1.01) == scaled


@pytest.mark.parametrize("masked", [False, True])
def test_monitor_evaluation_callbacks_and_saving_work(masked, tmp_path):
    def make(**keywords):
        env = gym.make(ENV, **keywords, **STRICT if masked else {})
        return PaddedCandidates(env) if masked else DenseObservation(env)

    algorithm, policy = (MaskablePPO, CandidatePolicy) if masked else (PPO, "MlpPolicy")
    callback = (MaskableEvalCallback if masked else EvalCallback)(
        Monitor(make(split="dev")), eval_freq=64, best_model_save_path=tmp_path, verbose=0
    )
    model = algorithm(policy, Monitor(make(), str(tmp_path)), n_steps=64, n_epochs=1, seed=0)
    model.learn(128, callback)
    assert 100 < load_results(str(tmp_path))["l"].sum() <= 128
    assert callback.best_mean_reward >= 0 and (tmp_path / "best_model.zip").exists()
    model.save(tmp_path / "last")
    dev = make(split="dev")
    assert evaluate(algorithm.load(tmp_path / "last"), dev) == evaluate(model, dev)


@pytest.mark.parametrize(
    ("env", "advice"),
    [
        (lambda: gym.make(ENV), "Wrap the env in"),
        (lambda: DenseObservation(gym.make_vec(ENV, 2)), "takes a single env"),
        (lambda: DenseObservation(gym.make(ENV, max_episode_steps=3)), "would bypass"),
        (lambda: Monitor(DenseObservation(gym.make(ENV))), "would bypass"),
    ],
)
def test_what_it_cannot_run_is_refused(env, advice):
    with pytest.raises(InputError, match=advice):
        NativeVecEnv(env(), 2)


def test_dqn_explores_legally_in_every_env_and_after_loading(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("spmdp_gym.core.envs.single.MANY", 20)
    train = [(list("abc"), ["B-X", "I-X", "O"]), (list("de"), ["B-Y", "I-Y"])]
    envs = make_vec_env(lambda: DenseObservation(gym.make("SeqLabel-v1", train=train)), 3)

    def illegal(model, steps=90):
        seen = []
        model.learn(steps, lambda own, _: seen.extend(own["infos"]) or True)
        return sum(info["illegal_action"] for info in seen)

    tell_of_fallbacks.cache_clear()
    model = DQN("MlpPolicy", envs, buffer_size=10, learning_starts=10**6, seed=0)
    assert illegal(model, 1500) > 60
    assert caplog.text.count("explore_legally") == 1
    assert illegal(explore_legally(model)) == 0
    model.save(tmp_path / "dqn")
    assert illegal(DQN.load(tmp_path / "dqn", envs)) > 0
    assert illegal(explore_legally(DQN.load(tmp_path / "dqn", envs))) == 0
