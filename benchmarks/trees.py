"""Tree transformation: speed against CartPole-v1, and memory.

With --accuracy, the test scores of the presets and the baselines instead, which takes minutes.
"""

import argparse

import gymnasium as gym
from spmdp_agents import Olpomdp, Sarsa, evaluate, make_agent

from spmdp_gym.tasks.trees.corpora import CORPORA

from .timing import against_cartpole, peak_megabytes, report, step_rate

POLICIES = ("random", "greedy-structure", "greedy-path", "sarsa", "olpomdp")


def training_rate(learner, env, steps):
    agent = learner().learn(env, steps=steps)
    return agent.train_steps / agent.train_seconds


def speed():
    articles = gym.make("TreeTransform-Articles-v0")
    sarsa, cartpole = against_cartpole(lambda: training_rate(Sarsa, articles, 10**6), rounds=3)
    report("SARSA on Articles", sarsa, cartpole)
    print(f"  peak memory: {peak_megabytes():,.0f} MB")
    leaves = sum(map(len, articles.unwrapped.encoded.leaves)) / articles.unwrapped.n_examples
    print(f"  the paper's 100,000 episodes: {100_000 * leaves / sarsa / 60:.0f} minutes")
    print(
        f"  OLPOMDP's step: {sarsa / training_rate(Olpomdp, articles, 150_000):.1f} times SARSA's"
    )

    plays = gym.make("TreeTransform-Shakespeare-v0")
    report("Single env on Shakespeare", *against_cartpole(lambda: step_rate(plays), rounds=3))
    ratio = training_rate(Sarsa, plays, 400_000) / training_rate(Olpomdp, plays, 400_000)
    print(f"  OLPOMDP's step: {ratio:.1f} times SARSA's")


def accuracy(corpora, policies, features):
    for corpus in corpora:
        env_id = f"TreeTransform-{corpus}-v0"
        train, test = (gym.make(env_id, split=s, features=features) for s in ("train", "test"))
        for name in policies:
            agent = make_agent(name).learn(train)
            scores = " / ".join(f"{score:.2f}" for score in evaluate(agent, test).values())
            print(f"{corpus}, {features}, {name}: {scores} ({agent.train_seconds:.0f} s)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", nargs="*", metavar="CORPUS", help="by default, all six")
    parser.add_argument("--agents", nargs="+", default=POLICIES)
    parser.add_argument("--features", choices=("paper", "rich"), default="paper")
    arguments = parser.parse_args()
    if arguments.accuracy is not None:
        accuracy(arguments.accuracy or CORPORA, arguments.agents, arguments.features)
    else:
        speed()
