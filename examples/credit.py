"""How well each estimator credits one decision, when only the episode's return is known.

A fixed policy labels strings of handwritten letters. It sees no earlier label, so the true credit
of an action is known exactly: the policy's mean oracle cost in that state, less the action's own.
Each estimator gets the returns of the same number of episodes. Its agreement is the cosine between
its credits and the true ones: 1 is perfect, and 0 is no better than noise.

Writes credit.png.
"""

import argparse

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from spmdp_agents import make_agent

import spmdp_gym  # noqa: F401

GROUP, EXAMPLES = 8, 64


def strings(length, rng):
    """Examples of this many random letters."""
    words = gym.make("SeqLabel-Handwritten-v0").unwrapped.examples
    pictures, letters = np.concatenate(words.inputs), np.concatenate(words.golds)
    places = rng.integers(len(letters), size=(EXAMPLES, length))
    return [(pictures[each], letters[each].tolist()) for each in places]


def play(envs, theta, rng, step, fork=False, greedy=False):
    """Each slot's return, and the true credit of its action at `step`, with a row for each group.

    With `fork`, a group's slots are one episode up to that step. With `greedy`, they play the
    policy's best action after it.
    """
    obs, _ = envs.reset(options={"index": np.arange(EXAMPLES)})
    returns, now = np.zeros(envs.num_envs), 0
    while len(obs.actions):
        if fork and now == step:
            obs = envs.unwrapped.fork(np.arange(envs.num_envs) // GROUP * GROUP)
        scores = obs.scores(theta)
        choice = obs.argmax(scores) if greedy and now > step else obs.sample(scores, rng)
        if now == step:
            costs = envs.unwrapped.oracle_costs()
            truth = obs.totals(obs.softmax(scores) * costs) - costs[choice.indices]
        obs, reward, *_ = envs.step(choice.actions)
        returns, now = returns + reward, now + 1
    return returns.reshape(-1, GROUP), truth.reshape(-1, GROUP)


def less_the_others(returns):
    return returns - (returns.sum(axis=1, keepdims=True) - returns) / (GROUP - 1)


def standardised(returns):
    return less_the_others(returns) / (returns.std(axis=1, keepdims=True) + 1e-9)


# How each estimator plays, and the credit that it makes of the returns.
ESTIMATORS = {
    "forks, then greedy (vine)": ({"fork": True, "greedy": True}, less_the_others),
    "forks, then sampled (VinePPO)": ({"fork": True}, less_the_others),
    "less the group's mean (rloo)": ({}, less_the_others),
    "standardised in the group (GRPO)": ({}, standardised),
    "less the mean of all": ({}, lambda returns: returns - returns.mean()),
    "the return alone (REINFORCE)": ({}, lambda returns: returns),
}


def agreements(lengths, rounds):
    """For each estimator, its agreement at each length."""
    rng, found = np.random.default_rng(0), {name: [] for name in ESTIMATORS}
    for length in lengths:
        keywords = {"train": strings(length, rng), "context": 0}
        # The same number of steps at every length, so that the policies are about equally good.
        theta = make_agent("dagger").learn(gym.make("SeqLabel-v1", **keywords), steps=2000).theta
        keywords |= {"reward": "per-episode", "autoreset_mode": "Disabled"}
        envs = gym.make_vec("SeqLabel-v1", EXAMPLES * GROUP, group=GROUP, **keywords)
        steps = rng.permutation(np.arange(rounds) * length // rounds + length // (2 * rounds))
        for name, (how, estimate) in ESTIMATORS.items():
            played = [play(envs, theta, rng, step, **how) for step in steps]
            credit = np.ravel([estimate(returns) for returns, _ in played])
            truth = np.ravel([truth for _, truth in played])
            found[name].append(credit @ truth / np.linalg.norm(credit) / np.linalg.norm(truth))
    return found


def plot(lengths, found, path):
    figure = Figure(figsize=(8.5, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="decisions in an episode")
    for (name, values), marker in zip(found.items(), "osD^vx", strict=True):
        axes.plot(lengths, values, marker=marker, markersize=4, label=name)
    axes.set(ylabel="agreement with the true credit", ylim=(-0.05, 1))
    axes.set_xticks(lengths, map(str, lengths))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="three lengths, and fewer episodes")
    lengths, rounds = ([2, 8, 32], 2) if parser.parse_args().small else (2 ** np.arange(1, 9), 16)
    found = agreements(lengths, rounds)
    print(f"{'decisions':34}" + "".join(f"{length:6}" for length in lengths))
    for name, values in found.items():
        print(f"{name:34}" + "".join(f"{value:6.2f}" for value in values))
    plot(lengths, found, "credit.png")
