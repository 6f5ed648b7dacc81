"""Stable-Baselines3's stock PPO reads handwriting through `DenseObservation`."""

import sys

import gymnasium as gym
from spmdp_agents import evaluate
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from spmdp_gym.wrappers import DenseObservation

ENV = "SeqLabel-Handwritten-v0"
SMALL = "--small" in sys.argv

envs = make_vec_env(lambda: DenseObservation(gym.make(ENV)), n_envs=16, seed=0)
model = PPO(
    "MlpPolicy",
    envs,
    gamma=0.0,  # Each letter is rewarded at once, so later rewards need not count.
    ent_coef=0.1,  # Without a large bonus the policy settles on the frequent letters.
    learning_rate=0.002,
    n_steps=128,
    batch_size=256,
    n_epochs=4,
    policy_kwargs={"net_arch": [256]},
    seed=0,
)
model.learn(4_000 if SMALL else 400_000)

scores = evaluate(model, DenseObservation(gym.make(ENV, split="dev" if SMALL else "test")))
print(f"Letter accuracy: {scores['accuracy']:.2f}%")
