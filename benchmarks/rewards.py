"""Learning from one reward an episode: `python -m benchmarks.rewards [scores|speed]`.

Each learner has no settings, and is scored on the test split. A score is the mean of three seeds.
"""

import argparse
import logging
import statistics

import gymnasium as gym
from spmdp_agents import compare, make_agent

LEARNERS = ("vine", "rloo", "sarsa", "olpomdp")

# The id, kind of reward, steps and metric of each row.
ROWS = (
    ("SeqLabel-Handwritten-v0", "per-episode", 1_000_000, "accuracy"),
    ("SeqLabel-Chunk-v0", "per-episode", 1_000_000, "accuracy"),
    ("TreeTransform-Listings-v0", "per-episode", 1_000_000, "f_structure"),
    ("DepParse-English-v0", "per-episode", 4_000_000, "las"),
    ("TreeTransform-Shakespeare-v0", "per-episode", 2_000_000, "f_structure"),
    ("DepParse-English-v0", "per-decision", 400_000, "las"),
)


def scores(env_id, reward, steps, metric):
    """Each learner's mean score."""
    runs = compare((env_id, {"reward": reward}), LEARNERS, seeds=3, steps=steps, jobs=2).runs
    finals = {(run["agent"], run["seed"]): run["value"] for run in runs if run["metric"] == metric}
    return [statistics.mean(finals[name, seed] for seed in range(3)) for name in LEARNERS]


def speeds(env_id, reward, steps, _):
    """Each learner's steps a second, as a share of SARSA's. They take turns, three times."""
    env, seconds = gym.make(env_id, reward=reward), {name: [] for name in LEARNERS}
    for name in LEARNERS * 3:
        agent = make_agent(name).learn(env, steps=steps // 4)
        seconds[name].append(agent.train_seconds / agent.train_steps)
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    return [medians["sarsa"] / medians[name] for name in LEARNERS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="?", choices=("scores", "speed"), default="scores")
    measure = scores if parser.parse_args().what == "scores" else speeds
    logging.getLogger("spmdp_gym").setLevel(logging.ERROR)
    print(f"{'':64}" + "".join(f"{name:>9}" for name in LEARNERS))
    for row in ROWS:
        figures = "".join(f"{value:9.2f}" for value in measure(*row))
        print(f"{' '.join(map(str, row)):64}{figures}", flush=True)
