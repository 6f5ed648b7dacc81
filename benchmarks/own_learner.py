"""python -m benchmarks own_learner: examples/q_learning.py against the bundled SARSA.

Both have SARSA's preset batch size and the same other settings. They take turns, in CPU time.
"""

import statistics
import time
from pathlib import Path

import gymnasium as gym
from spmdp_agents import make_agent
from spmdp_agents.presets import preset

import spmdp_gym  # noqa: F401  It registers the ids.

from .timing import report

Q_LEARNING = f"{Path(__file__).parent.parent / 'examples' / 'q_learning.py'}:QLearning"
STEPS = {
    "SeqLabel-Handwritten-v0": 300_000,
    "SeqLabel-Chunk-v0": 500_000,
    "TreeTransform-Shakespeare-v0": 50_000,
    "DepParse-English-v0": 200_000,
}


def rate(name, env, steps, **settings):
    """Training steps for each CPU second."""
    began = time.process_time()
    agent = make_agent(name, **settings).learn(env, steps=steps)
    return agent.train_steps / (time.process_time() - began)


for env_id, steps in STEPS.items():
    env = gym.make(env_id)
    size = preset("sarsa", env.unwrapped).get("batch_size", 32)
    same = {"batch_size": size, "rate": 0.3, "discount": 0.2, "temperature": 0.2}
    plain = {"cooling": 0.0, "adaptive": False, "clip": False}  # `QLearning` has none of these.
    rounds = [
        (rate(Q_LEARNING, env, steps, **same), rate("sarsa", env, steps, **same, **plain))
        for _ in range(6)
    ]
    ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))  # The first compiles.
    report(f"QLearning's steps on {env_id}", ours, theirs, "sarsa")
