"""What the benchmarks share."""

import os
import resource
import statistics
import sys
import time

import gymnasium as gym
import numpy as np


def one_core():
    """Pin this process and its children. Vowpal Wabbit reads its input in a second thread."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def step_rate(env, steps=20_000):
    """Steps a second of `env.step(env.action_space.sample())`, resets included."""
    env.reset(seed=0)
    began = time.perf_counter()
    for _ in range(steps):
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            env.reset()
    return steps / (time.perf_counter() - began)


def vector_step_rate(vector, steps=300):
    """The same for a vector env. A step that only restarts a slot does not count."""
    vector.reset(seed=0)
    began, restarts = time.perf_counter(), 0
    for _ in range(steps):
        restarts += np.count_nonzero(vector.step(vector.action_space.sample())[2])
    return (steps * vector.num_envs - restarts) / (time.perf_counter() - began)


def against_cartpole(measure, rounds=5):
    """The medians of `measure()` and of CartPole-v1's step rate, timed in turns after a warm-up."""
    cartpole = gym.make("CartPole-v1")
    pairs = [(measure(), step_rate(cartpole)) for _ in range(rounds + 1)][1:]
    return tuple(map(statistics.median, zip(*pairs, strict=True)))


def report(what, ours, theirs, peer="CartPole-v1"):
    """One line with two rates and their ratio."""
    print(f"{what}: {ours:,.0f} a second, {ours / theirs:.2f} times {peer} ({theirs:,.0f})")


def peak_megabytes():
    """The most memory that this process has held."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
