"""How fast plain `Task`s train, against their own methods in a bare loop, and against CartPole."""

import itertools
import random
import runpy
import statistics
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from spmdp_agents import make_agent

from spmdp_gym import TaskEnv

from .timing import against_cartpole, report

EXAMPLES = Path(__file__).parent.parent / "examples"

ACTIONS, FEATURES, LENGTH = 10, 10, 20


class Digits:
    """Labels each row of numbers with a digit. As a user would, it formats every name anew."""

    all_actions = range(ACTIONS)

    def initial(self, x):
        return ()

    def actions(self, x, y):
        return self.all_actions if len(y) < len(x) else ()

    def apply(self, x, y, action):
        return (*y, action)

    def features(self, x, y, action):
        return {f"x{k}={value} -> {action}": 1.0 for k, value in enumerate(x[len(y)])}

    def loss(self, y, gold):
        return len(gold) - sum(ours == theirs for ours, theirs in zip(y, gold, strict=False))

    def oracle_costs(self, x, y, gold):
        return [action != gold[len(y)] for action in self.all_actions]


class MatrixDigits(Digits):
    """About the least work that a matrix can take: one lookup and one comparison."""

    digits = np.arange(ACTIONS)[:, None]

    def feature_matrix(self, x, y, actions):
        return self.digits == x[len(y)]


def make_env(task=None):
    """An env of random rows, in which a row's gold label is its first number."""
    rng = random.Random(0)
    inputs = [[rng.choices(range(10), k=FEATURES) for _ in range(LENGTH)] for _ in range(200)]
    return TaskEnv(task or Digits(), [(x, [row[0] for row in x]) for x in inputs])


def bare_rate(env, steps, generate=None):
    """Steps a CPU second of a loop that calls only what a step needs of the task, and no policy.

    With `generate`, it also draws each episode's example, as training does.
    """
    task, rng, done = env.problem.task, np.random.default_rng(0), 0
    matrix, by_input = getattr(task, "feature_matrix", None), hasattr(task, "input_loss")
    pairs = zip(env.examples.inputs, env.examples.golds, strict=True)
    pairs = iter(lambda: generate(rng), None) if generate else itertools.cycle(list(pairs))
    began = time.process_time()
    while done < steps:
        x, gold = next(pairs)
        y = task.initial(x)
        while len(actions := task.actions(x, y)):
            if matrix:
                matrix(x, y, actions)
            else:
                for action in actions:
                    task.features(x, y, action)
            y = task.apply(x, y, actions[done % len(actions)])
            task.input_loss(x, y) if by_input else task.loss(y, gold)
            done += 1
    return done / (time.process_time() - began)


def training_rate(name, env, steps):
    """Steps a CPU second of a whole call of `learn`, with the presets."""
    agent, began = make_agent(name), time.process_time()
    agent.learn(env, steps=steps)
    return agent.train_steps / (time.process_time() - began)


def tasks():
    """Each task's env, and its generator if it has one."""
    salesman = runpy.run_path(str(EXAMPLES / "travelling_salesman.py"))
    knapsack = runpy.run_path(str(EXAMPLES / "knapsack.py"))
    return {
        "salesman, matrix": (gym.make("Salesman20-v0").unwrapped, salesman["generate"]),
        "knapsack, matrix": (gym.make("Knapsack-v0").unwrapped, knapsack["random_items"]),
        "digits, matrix": (make_env(MatrixDigits()), None),
        "digits, features": (make_env(), None),
    }


def main(steps=100_000, rounds=3, learners=("sarsa", "olpomdp", "rloo", "vine")):
    """Print each learner's training steps a second."""
    for title, (env, generate) in tasks().items():
        for name in learners:
            training_rate(name, env, steps // 50)  # Loads the kernels.
            pairs = [
                (training_rate(name, env, steps), bare_rate(env, steps // 2, generate))
                for _ in range(rounds)
            ]
            rates = map(statistics.median, zip(*pairs, strict=True))
            report(f"{name} on {title}", *rates, "the bare loop")
    env = make_env()
    for name in ("sarsa", "olpomdp", "dagger"):
        rates = against_cartpole(lambda name=name: training_rate(name, env, steps // 3), rounds)
        report(f"{name} training on a plain Task", *rates)


if __name__ == "__main__":
    main()
