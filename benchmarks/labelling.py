"""Labelling: the envs against CartPole-v1, and the time to a model against Vowpal Wabbit.

VW has `--search K --search_task sequence --search_rollin learn --search_rollout none
--search_history_length C -b 24 --passes 5 -c --holdout_off`, where K is the number of labels and C
the env's `context`. It reads its features from its binary cache, and we read ours from memory.
"""

import statistics
import tempfile
import time
import timeit
from pathlib import Path

import gymnasium as gym
import numpy as np
import vowpalwabbit
from spmdp_agents import Sarsa, evaluate, make_agent

from spmdp_gym.tasks.labelling.metrics import accuracy

from .timing import against_cartpole, one_core, peak_megabytes, report, step_rate, vector_step_rate

HANDWRITTEN = "SeqLabel-Handwritten-v0"
PASSES, ROUNDS, TURNS = 5, 3, 7
OUR_PASSES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30)
GAP = 0.1  # How far below the peer's accuracy still counts as reaching it.


def write_examples(env, path, order):
    """Write the examples with our input features, in Vowpal Wabbit's text format."""
    encoded, stride = env.encoded, env.problem.space.stride
    starts, rows = encoded.features.starts, (encoded.features.rows // stride).astype(str)
    with path.open("w") as stream:
        for example in order:
            for token in range(encoded.firsts[example], encoded.firsts[example + 1]):
                features = " ".join(rows[starts[token] : starts[token + 1]].tolist())
                stream.write(f"{max(encoded.gold[token], 0) + 1} |f {features}\n")
            stream.write("\n")


class VowpalWabbit:
    """The peer on one pair of splits. It learns from a binary cache that is built untimed."""

    def __init__(self, folder, train, test):
        self.folder, self.test, problem = folder, test, train.problem
        folder.mkdir()
        shuffled = np.random.default_rng(0).permutation(train.n_examples)
        write_examples(train, folder / "train", shuffled)
        write_examples(test, folder / "test", range(test.n_examples))
        self.flags = (
            f"--search {len(problem.labels)} --search_task sequence --search_rollin learn "
            f"--search_rollout none --search_history_length {problem.settings.context} -b 24 "
            f"-c --holdout_off --quiet -d {folder / 'train'}"
        )
        vowpalwabbit.Workspace(f"{self.flags} --passes 1").finish()

    def accuracy_and_seconds(self):
        folder, labels, began = self.folder, self.test.problem.labels, time.process_time()
        workspace = vowpalwabbit.Workspace(f"{self.flags} --passes {PASSES}")
        seconds = time.process_time() - began
        workspace.save(str(folder / "model"))
        workspace.finish()
        flags = f"-t -i {folder / 'model'} -d {folder / 'test'} -p {folder / 'out'} --quiet"
        vowpalwabbit.Workspace(flags).finish()
        lines = filter(None, map(str.split, (folder / "out").read_text().splitlines()))
        outputs = [[labels[int(label) - 1] for label in line] for line in lines]
        return accuracy(outputs, self.test.examples.golds), seconds


def training_rate(agent):
    return agent.train_steps / agent.train_seconds


def order_free():
    """The cost of a training step in each order, and of predicting ever longer sequences."""
    envs = [gym.make("SeqLabel-HandwrittenLarge-v0", order=o) for o in ("left-to-right", "free")]
    agents = [[Sarsa().learn(env, 15) for env in envs] for _ in range(ROUNDS)]
    fixed, free = (statistics.median(map(training_rate, a)) for a in zip(*agents, strict=True))
    print(f"An order-free SARSA step costs {fixed / free:.2f} times a left-to-right one")
    letters, agent = np.concatenate(envs[1].unwrapped.examples.inputs), agents[0][1]
    for length in (200, 2_000, 20_000):
        seconds = min(timeit.repeat(lambda n=length: agent.predict([letters[:n]]), number=1))
        print(f"  predicting {length:,} letters as one word: {seconds / length * 1e6:.1f} µs each")


def accuracy_and_seconds(name, train, test, passes, seed):
    began = time.process_time()
    agent = make_agent(name).learn(train, passes, seed=seed)
    seconds = time.process_time() - began
    return evaluate(agent, test)["accuracy"], seconds


def passes_needed(name, fit, dev, theirs):
    """The fewest passes whose mean accuracy on dev data is within half of the allowed gap."""
    for passes in OUR_PASSES:
        scores = (accuracy_and_seconds(name, fit, dev, passes, seed)[0] for seed in range(ROUNDS))
        if statistics.mean(scores) >= theirs - GAP / 2:
            break
    return passes


def time_to_accuracy(corpus, folder):
    """The learners take turns, since a shared machine's speed drifts."""
    train, fit = (gym.make(f"SeqLabel-{corpus}-v0", split=s).unwrapped for s in ("train", "fit"))
    test, dev = train.for_split("test").unwrapped, fit.for_split("dev").unwrapped
    their_dev, _ = VowpalWabbit(folder / "dev", fit, dev).accuracy_and_seconds()
    passes = {name: passes_needed(name, fit, dev, their_dev) for name in ("dagger", "sarsa")}
    peer = VowpalWabbit(folder / "test", train, test)
    turns = [
        [peer.accuracy_and_seconds()]
        + [accuracy_and_seconds(name, train, test, n, seed) for name, n in passes.items()]
        for seed in range(TURNS)
    ]
    scores, seconds = np.transpose(turns)
    print(f"Vowpal Wabbit on {corpus}: {scores[0].mean():.2f} in {np.median(seconds[0]):.2f} s")
    for k, name in enumerate(passes, 1):
        ratios, short = seconds[0] / seconds[k], scores[k].mean() < scores[0].mean() - GAP
        print(
            f"  {name}, {passes[name]} passes: {scores[k].mean():.2f} in "
            f"{np.median(seconds[k]):.3f} s, {np.median(ratios):.1f} times as fast "
            f"({ratios.min():.1f} to {ratios.max():.1f}){f', but not within {GAP}' * int(short)}",
            flush=True,
        )


def main():
    one_core()
    Sarsa().learn(gym.make("SeqLabel-NERLarge-v0"))
    print(f"Training NERLarge peaks at {peak_megabytes():.0f} MB")
    env, vector = gym.make(HANDWRITTEN), gym.make_vec(HANDWRITTEN, 256)
    report("Single env steps", *against_cartpole(lambda: step_rate(env)))
    report("Vector env steps at 256", *against_cartpole(lambda: vector_step_rate(vector)))
    order_free()
    for corpus in ("HandwrittenLarge", "NERLarge", "Chunk"):
        with tempfile.TemporaryDirectory() as folder:
            time_to_accuracy(corpus, Path(folder))


if __name__ == "__main__":
    main()
