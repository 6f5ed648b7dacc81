"""OLPOMDP learns the Atari game Assault from the console's 128 bytes of RAM.

pip install '.[atari]'
python examples/atari.py [--small] [--seed N]
"""

import argparse

import ale_py
import gymnasium as gym
from gymnasium.wrappers import ClipReward
from spmdp_agents import Olpomdp, Random, evaluate

from spmdp_gym.wrappers import CandidateObservation

parser = argparse.ArgumentParser()
parser.add_argument("--small", action="store_true")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
steps, episodes, limit = (200, 2, 30) if options.small else (120_000, 30, None)

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
game = gym.make("ALE/Assault-v5", obs_type="ram", max_episode_steps=limit)

# The agent learns from rewards clipped to 1, and is scored on the game's own points.
agent = Olpomdp(rate=2.0, beta=0.9, baseline=True, update_every=20)
clipped = CandidateObservation(ClipReward(game, -1, 1))
agent.learn(clipped, steps=steps, seed=options.seed, progress=True)

# In many games, repeating one action beats random play, so compare with that too.
policies = {"olpomdp": agent, "random": Random()}
for action, meaning in enumerate(game.unwrapped.get_action_meanings()):
    policies[f"always {meaning}"] = lambda observation, action=action: action

env = CandidateObservation(game)
for name, policy in policies.items():
    count = episodes if name in ("olpomdp", "random") else max(2, episodes // 6)
    scores = evaluate(policy, env, episodes=count, seed=options.seed)
    print(f"{name:17}{scores['mean_return']:5.0f} +/- {scores['standard_error']:.0f}")
