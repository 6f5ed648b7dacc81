"""Labelling: the envs against CartPole-v1, and training against Vowpal Wabbit."""

import statistics
import tempfile
import time
import timeit
from pathlib import Path

import gymnasium as gym
import numpy as np
import vowpalwabbit
from spmdp_agents import Sarsa, evaluate, make_agent

from spmdp_gym.features.ids import aligned_zeros
from spmdp_gym.features.jit import kernel
from spmdp_gym.features.kernels import score_run
from spmdp_gym.tasks.labelling.metrics import accuracy

from .timing import against_cartpole, one_core, peak_megabytes, report, step_rate, vector_step_rate

HANDWRITTEN = "SeqLabel-Handwritten-v0"
PASSES, ROUNDS = 5, 3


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


def vowpal_wabbit(train, test, folder):
    """Vowpal Wabbit's training steps a second, from its binary cache, and its test accuracy."""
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


@kernel
def bare_loop(theta, starts, rows, gold, n_labels):
    """Score all labels of each token and update one, in the corpus's order, and nothing else."""
    ones, scores = np.ones(1000, np.float32), np.empty(n_labels + 8, np.float32)
    for token in range(len(gold)):
        own = rows[starts[token] : starts[token + 1]]
        score_run(theta, own, ones, scores, (0, len(own), 0, n_labels), 0)
        step = np.float32(0.01) * (1 - scores[gold[token]])
        for row in own:
            theta[np.uint32(row + gold[token])] += step


def bare_rate(env):
    theta, (starts, rows, *_) = aligned_zeros(env.n_features), env.encoded.features
    seconds = []
    for _ in range(ROUNDS + 1):
        began = time.perf_counter()
        bare_loop(theta, starts, rows, env.encoded.gold, len(env.problem.labels))
        seconds.append(time.perf_counter() - began)
    return len(env.encoded.gold) / statistics.median(seconds[1:])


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


def training(corpus):
    train, test = (gym.make(f"SeqLabel-{corpus}-v0", split=s).unwrapped for s in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        theirs, their_accuracy = vowpal_wabbit(train, test, Path(folder))
    print(f"Vowpal Wabbit on {corpus}: accuracy {their_accuracy:.2f} after {PASSES} passes")
    bare = bare_rate(train)
    for name in ("sarsa", "dagger"):
        agents = [make_agent(name).learn(train) for _ in range(ROUNDS)]
        ours = statistics.median(map(training_rate, agents))
        score, passes = evaluate(agents[0], test)["accuracy"], agents[0].settings.passes
        report(f"{name} on {corpus} ({score:.2f} after {passes} passes)", ours, theirs, "its rate")
        print(f"  a step costs {bare / ours:.1f} times the bare loop's")


def main():
    one_core()
    Sarsa().learn(gym.make("SeqLabel-NERLarge-v0"))
    print(f"Training NERLarge peaks at {peak_megabytes():.0f} MB")
    env, vector = gym.make(HANDWRITTEN), gym.make_vec(HANDWRITTEN, 256)
    report("Single env steps", *against_cartpole(lambda: step_rate(env)))
    report("Vector env steps at 256", *against_cartpole(lambda: vector_step_rate(vector)))
    order_free()
    for corpus in ("HandwrittenLarge", "NERLarge", "Chunk"):
        training(corpus)


if __name__ == "__main__":
    main()
