"""Labelling: the envs against CartPole-v1, and training against Vowpal Wabbit."""

import itertools
import os
import statistics
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import vowpalwabbit
from spmdp_agents import Sarsa, evaluate, make_agent

from spmdp_gym.tasks.labelling.metrics import accuracy

from .timing import against_cartpole, peak_megabytes, report, step_rate, vector_step_rate

HANDWRITTEN = "SeqLabel-Handwritten-v0"
PASSES, ROUNDS = 5, 3


def write_examples(env, path, order):
    """Our own content features, in Vowpal Wabbit's text format."""
    encoded, stride = env.encoded, env.problem.space.stride
    starts, rows = encoded.features.starts, (encoded.features.rows // stride).astype(str)
    with path.open("w") as stream:
        for example in order:
            for token in range(encoded.firsts[example], encoded.firsts[example + 1]):
                features = " ".join(rows[starts[token] : starts[token + 1]].tolist())
                stream.write(f"{max(encoded.gold[token], 0) + 1} |f {features}\n")
            stream.write("\n")


def vowpal_wabbit(train, test, folder):
    """Its training steps a second, from its own binary cache, and its test accuracy."""
    problem = train.problem
    write_examples(train, folder / "train", np.random.default_rng(0).permutation(train.n_examples))
    write_examples(test, folder / "test", range(test.n_examples))
    flags = (
        f"--search {len(problem.labels)} --search_task sequence --search_rollin learn "
        f"--search_rollout none --search_history_length {problem.settings.context} -b 24 "
        f"-c --holdout_off --quiet -d {folder / 'train'}"
    )
    vowpalwabbit.Workspace(f"{flags} --passes 1").finish()  # Builds the cache, untimed.
    seconds = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        workspace = vowpalwabbit.Workspace(f"{flags} --passes {PASSES}")
        seconds.append(time.perf_counter() - began)
        workspace.save(str(folder / "model"))
        workspace.finish()
    flags = f"-t -i {folder / 'model'} -d {folder / 'test'} -p {folder / 'out'} --quiet"
    vowpalwabbit.Workspace(flags).finish()
    lines = [line.split() for line in (folder / "out").read_text().splitlines() if line.strip()]
    outputs = [[problem.labels[int(label) - 1] for label in line] for line in lines]
    rate = PASSES * len(train.encoded.gold) / statistics.median(seconds)
    return rate, accuracy(outputs, test.examples.golds)


def training(corpus):
    train, test = (gym.make(f"SeqLabel-{corpus}-v0", split=s).unwrapped for s in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        theirs, their_accuracy = vowpal_wabbit(train, test, Path(folder))
    print(f"Vowpal Wabbit on {corpus}: accuracy {their_accuracy:.2f} after {PASSES} passes")
    for name in ("sarsa", "dagger"):
        agents = [make_agent(name).learn(train) for _ in range(ROUNDS)]
        ours = statistics.median(agent.train_steps / agent.train_seconds for agent in agents)
        score, passes = evaluate(agents[0], test)["accuracy"], agents[0].settings.passes
        report(f"{name} on {corpus} ({score:.2f} after {passes} passes)", ours, theirs, "its rate")


def main():
    if hasattr(os, "sched_setaffinity"):  # Vowpal Wabbit reads its input in a second thread.
        os.sched_setaffinity(0, list(itertools.islice(os.sched_getaffinity(0), 1)))
    Sarsa().learn(gym.make("SeqLabel-NERLarge-v0"))
    print(f"Training NERLarge peaks at {peak_megabytes():.0f} MB")
    env, vector = gym.make(HANDWRITTEN), gym.make_vec(HANDWRITTEN, 256)
    report("Single env steps", *against_cartpole(lambda: step_rate(env)))
    report("Vector env steps at 256", *against_cartpole(lambda: vector_step_rate(vector)))
    for corpus in ("HandwrittenLarge", "NERLarge", "Chunk"):
        training(corpus)


if __name__ == "__main__":
    main()
