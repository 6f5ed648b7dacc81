"""Tree transformation: speed against CartPole-v1, memory, and growth with a document's size.

With --accuracy, the test scores of the presets and the baselines instead, which takes minutes.
"""

import argparse
import time
import tracemalloc

import gymnasium as gym
from spmdp_agents import Olpomdp, Sarsa, evaluate, make_agent

from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.corpora import CORPORA

from .timing import against_cartpole, peak_megabytes, report, step_rate

POLICIES = ("random", "greedy-structure", "greedy-path", "sarsa", "olpomdp")


def training_rate(learner, env, steps):
    agent = learner().learn(env, steps=steps)
    return agent.train_steps / agent.train_seconds


def speed():
    articles = gym.make("TreeTransform-Articles-v0")
    sarsa, cartpole = against_cartpole(lambda: training_rate(Sarsa, articles, 250_000), rounds=3)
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


def document(leaves):
    """Lines of headings and items, and their target."""
    sections = []
    for number in range(leaves // 10):
        items = (Tree("item", (f"item {k} of part {number}.",)) for k in range(9))
        sections.append(Tree("section", (Tree("head", (f"PART {number}",)), *items)))
    target = Tree("list", tuple(sections))
    return list(target.texts()), target


def costs(work):
    """The seconds that `work` takes, and in a second run the most memory that it holds."""
    began = time.process_time()
    work()
    seconds = time.process_time() - began
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def growth(max_move):
    def train(pair):
        env = gym.make("TreeTransform-v0", train=[pair], max_move=max_move, features="paper")
        return Sarsa().learn(env, passes=1)

    agent, pairs = train(document(400)), [document(4_000), document(40_000)]
    agent.predict([pairs[0][0][:20]])
    jobs = {"training": train, "prediction": lambda pair: agent.predict([pair[0]])[0].to_xml()}
    for name, job in jobs.items():
        small, large = (costs(lambda job=job, pair=pair: job(pair)) for pair in pairs)
        print(
            f"{name}, max_move={max_move}, 40,000 leaves against 4,000: "
            f"{large[0]:.1f} s ({large[0] / small[0]:.1f} times), "
            f"{large[1]:.0f} MB ({large[1] / small[1]:.1f} times)"
        )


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
        growth(max_move=0)
        growth(max_move=10)
