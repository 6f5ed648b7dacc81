"""MaskablePPO reads a word's letters in any order, so its legal actions change at every step."""

import sys

import gymnasium as gym
from sb3_contrib import MaskablePPO
from spmdp_agents import evaluate
from spmdp_agents.sb3 import CandidatePolicy, NativeVecEnv

from spmdp_gym.wrappers import PaddedCandidates

SMALL = "--small" in sys.argv


def make(split):
    return PaddedCandidates(gym.make("SeqLabel-Handwritten-v0", order="free", split=split))


model = MaskablePPO(
    CandidatePolicy,
    NativeVecEnv(make("train"), n_envs=64),
    gamma=0.0,
    ent_coef=0.1,
    learning_rate=0.02,  # High, because the policy is linear and its weights start at zero.
    n_steps=32,
    batch_size=512,
    n_epochs=2,
    seed=0,
)
model.learn(2_000 if SMALL else 150_000)

scores = evaluate(model, make("dev" if SMALL else "test"))
print(f"Letter accuracy: {scores['accuracy']:.2f}%")
