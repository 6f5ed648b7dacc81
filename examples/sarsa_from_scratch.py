"""Linear SARSA(0) in plain Python. An observation maps each legal action to {feature: value}."""

import math
import random
import sys
from collections import defaultdict

import gymnasium as gym

import spmdp_gym  # noqa: F401  (registers the ids)

EPISODES = 100 if "--small" in sys.argv else 5000
RATE, DISCOUNT = 0.01, 0.0
env, theta, rng = gym.make("SeqLabel-Handwritten-v0"), defaultdict(float), random.Random(0)


def q(features):
    return sum(theta[feature] * value for feature, value in features.items())


def explore(observation, temperature):
    odds = [math.exp(q(features) / temperature) for features in observation.values()]
    return rng.choices(list(observation), odds)[0]


right = total = 0
for episode in range(1, EPISODES + 1):
    temperature = 1 / (1 + episode / 500)
    observation, _ = env.reset(seed=episode)
    action, done = explore(observation, temperature), False
    while not done:
        features = observation[action]
        observation, reward, done, _, _ = env.step(action)
        action = None if done else explore(observation, temperature)
        error = reward + (0 if done else DISCOUNT * q(observation[action])) - q(features)
        for feature, value in features.items():
            theta[feature] += RATE * error * value
        right, total = right + reward, total + 1
    if episode % (EPISODES // 5) == 0:
        print(f"episode {episode}: {100 * right / total:.1f}% right while exploring")
        right = total = 0
