"""What a user's wrappers cost, as ratios of CPU time within one run."""

import statistics
import time

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from spmdp_agents import Sarsa

ENVS = {"SeqLabel-Handwritten-v0": 30, "TreeTransform-Listings-v0": 20, "DepParse-Latin-v0": 2}


class OwnStep(gym.vector.VectorWrapper):
    """A wrapper with its own `step`, which the learner must call, in the env's autoreset mode."""

    def step(self, actions):
        return self.env.step(actions)


def training_rate(env, passes):
    """SARSA's steps in a second of CPU time."""
    began = time.process_time()
    return Sarsa().learn(env, passes).train_steps / (time.process_time() - began)


def stepping_rate(env, steps=20_000):
    """Random steps in a second of CPU time, resets included."""
    env.reset(seed=0)
    began = time.process_time()
    for _ in range(steps):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    return steps / (time.process_time() - began)


def ratio(measure, ours, theirs, *arguments, rounds=3):
    """The median of some ratios, after a warm-up."""
    ratios = [measure(ours, *arguments) / measure(theirs, *arguments) for _ in range(rounds + 1)]
    return statistics.median(ratios[1:])


def main():
    """Print SARSA's rate under a reward wrapper, and a single env's against CartPole-v1."""
    for env_id, passes in ENVS.items():
        bare = gym.make(env_id)
        size = min(Sarsa().learn(bare, steps=1).settings.batch_size, bare.n_examples)
        envs = gym.make_vec(env_id, size)
        for wrapped in (wrappers.vector.TransformReward(envs, np.copy), OwnStep(envs)):
            share, name = ratio(training_rate, wrapped, bare, passes), type(wrapped).__name__
            print(f"{env_id}: SARSA on {size} slots under {name} has {share:.2f} of its rate")
    share = ratio(stepping_rate, gym.make("SeqLabel-Handwritten-v0"), gym.make("CartPole-v1"))
    print(f"SeqLabel-Handwritten-v0 steps at {share:.2f} of CartPole-v1's rate")


if __name__ == "__main__":
    main()
