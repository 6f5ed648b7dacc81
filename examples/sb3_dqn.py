"""Stable-Baselines3's stock DQN reads handwriting, playing 16 episodes side by side."""

import sys

import gymnasium as gym
from spmdp_agents import evaluate
from spmdp_agents.sb3 import NativeVecEnv
from stable_baselines3 import DQN

from spmdp_gym.wrappers import DenseObservation

ENV = "SeqLabel-Handwritten-v0"
SMALL = "--small" in sys.argv

model = DQN(
    "MlpPolicy",
    NativeVecEnv(DenseObservation(gym.make(ENV)), n_envs=16),
    gamma=0.0,  # Each letter is rewarded at once, so later rewards need not count.
    learning_rate=0.001,
    buffer_size=50_000,
    batch_size=256,
    train_freq=2,
    exploration_fraction=0.5,
    exploration_final_eps=0.2,
    policy_kwargs={"net_arch": [256]},
    seed=0,
)
model.learn(2_000 if SMALL else 150_000)

scores = evaluate(model, DenseObservation(gym.make(ENV, split="dev" if SMALL else "test")))
print(f"Letter accuracy: {scores['accuracy']:.2f}%")
