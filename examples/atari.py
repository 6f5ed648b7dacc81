"""SARSA learns the Atari game Boxing from the console's 128 bytes of RAM.

pip install '.[atari]'
python examples/atari.py [--small] [--seed N]
"""

import argparse

import ale_py
import gymnasium as gym
from gymnasium.wrappers import ClipReward
from spmdp_agents import Random, Sarsa, evaluate

from spmdp_gym.wrappers import CandidateObservation

parser = argparse.ArgumentParser()
parser.add_argument("--small", action="store_true")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
steps, episodes, limit = (200, 2, 30) if options.small else (100_000, 10, None)

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
game = gym.make("ALE/Boxing-v5", obs_type="ram", max_episode_steps=limit)

# The agent learns from rewards clipped to 1, and is scored on the game's own points, which are
# its own minus its opponent's.
agent = Sarsa(discount=0.95, n_steps=8, rate=0.2, temperature=0.03)
clipped = CandidateObservation(ClipReward(game, -1, 1))
agent.learn(clipped, steps=steps, seed=options.seed, progress=True)

# In many games, repeating one action beats random play, so compare with that too.
policies = {"sarsa": agent, "random": Random()}
for action, meaning in enumerate(game.unwrapped.get_action_meanings()):
    policies[f"always {meaning}"] = lambda observation, action=action: action

env = CandidateObservation(game)
for name, policy in policies.items():
    count = 2 if name.startswith("always") else episodes
    scores = evaluate(policy, env, episodes=count, seed=options.seed)
    print(f"{name:21}{scores['mean_return']:6.1f} +/- {scores['standard_error']:.1f}")
