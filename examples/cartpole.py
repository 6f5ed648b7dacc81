"""Linear SARSA balances CartPole's pole, from tile-coded features.

python examples/cartpole.py [--small] [--seed N]
"""

import argparse

import gymnasium as gym
from spmdp_agents import Random, Sarsa, evaluate

from spmdp_gym.wrappers import CandidateObservation, TileCoding

parser = argparse.ArgumentParser()
parser.add_argument("--small", action="store_true")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
steps, episodes = (2_000, 5) if options.small else (150_000, 100)

env = CandidateObservation(gym.make("CartPole-v1"), TileCoding(tilings=8, tiles=8))

# Q-values reach 100 here, so exploring needs a high temperature. It stays high, so that the agent
# keeps meeting the states in which it is about to fail.
agent = Sarsa(discount=0.99, rate=0.5, temperature=3.0, cooling=0.0)
agent.learn(env, steps=steps, seed=options.seed, progress=True)

for name, policy in {"random": Random(), "sarsa": agent}.items():
    scores = evaluate(policy, env, episodes=episodes, seed=options.seed)
    print(f"{name:7}{scores['mean_return']:6.1f} +/- {scores['standard_error']:.1f}")
