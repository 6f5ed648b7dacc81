"""What a user's wrappers cost, as ratios of CPU time within one run."""

import statistics
import time

import gymnasium as gym
from gymnasium import wrappers
from spmdp_agents import Sarsa

ENVS = {"SeqLabel-Handwritten-v0": 30, "TreeTransform-Listings-v0": 20, "DepParse-Latin-v0": 2}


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


def ratio(measure, ours, theirs, *arguments, rounds=5):
    """The median of some ratios, after a warm-up."""
    ratios = [measure(ours, *arguments) / measure(theirs, *arguments) for _ in range(rounds + 1)]
    return statistics.median(ratios[1:])


def main():
    """Print SARSA's rate under a reward wrapper, and a single env's against CartPole-v1."""
    for env_id, passes in ENVS.items():
        bare = gym.make(env_id)
        size = min(Sarsa().learn(bare, steps=1).settings.batch_size, bare.n_examples)
        for mode in ("NextStep", "SameStep"):
            envs = gym.make_vec(env_id, size, autoreset_mode=mode)
            wrapped = wrappers.vector.TransformReward(envs, lambda rewards: rewards)
            share = ratio(training_rate, wrapped, bare, passes)
            print(f"{env_id}: SARSA on {size} wrapped slots ({mode}) has {share:.2f} of its rate")
        share = ratio(training_rate, wrappers.TransformReward(bare, float), bare, 1, rounds=1)
        print(f"{env_id}: SARSA on a wrapped single env has {share:.2f} of its rate")
    share = ratio(stepping_rate, gym.make("SeqLabel-Handwritten-v0"), gym.make("CartPole-v1"))
    print(f"SeqLabel-Handwritten-v0 steps at {share:.2f} of CartPole-v1's rate")


if __name__ == "__main__":
    main()
