"""Tree search that a learned policy and a learned value guide, on handwritten words.

A planner may not try actions in the env that it is scored on, since the rewards there tell the gold
letters. It searches in an env from `for_inputs`, which has no gold output, and so no reward. Here
it looks for the word that its policy finds likeliest as a whole, where greedy play commits to each
letter before it has seen the next. The settings were chosen on the dev split.

Run this file, or: spmdp train SeqLabel-Handwritten-v0 --agent examples/tree_search.py:TreeSearch
"""

import heapq
import sys

import gymnasium as gym
import numpy as np
from spmdp_agents import Dagger, evaluate, make_agent


class TreeSearch:
    """Best-first search. The policy says which actions to try, and the value which node to expand.

    A node's rank is the log-probability of its path, plus the value of its state: the
    log-probability that greedy play is expected to add from there. Each node keeps a slot of the
    env, so the tree has at most `nodes`. `branches` is how many children a node gets.
    """

    def __init__(self, nodes=128, branches=3, temperature=2.0, trust=1.0):
        self.nodes, self.branches, self.temperature = nodes, branches, temperature
        self.trust = trust  # The weight of the value in a node's rank.

    def learn(self, env, seed):
        """Imitate the oracle. Then fit the value to greedy play on the training inputs."""
        self.theta = Dagger(mixing=1.0).learn(env, seed=seed).theta
        envs = env.unwrapped.for_inputs(env.unwrapped.examples.inputs[:1000])
        (states, _), left = envs.reset(), np.array(list(map(len, envs.inputs)))
        facts, gains = [], []
        while len(states.actions):
            log_pi = self.log_pi(states)
            facts.append(self.facts(states, log_pi, left - len(facts)))
            gains.append((best := states.argmax(log_pi)).values)
            states, *_ = envs.step(best.actions)
        to_come = np.cumsum(gains[::-1], axis=0)[::-1]
        self.value = np.linalg.lstsq(np.concatenate(facts), to_come.ravel(), rcond=None)[0]

    def log_pi(self, states):
        return np.log(states.softmax(states.scores(self.theta), self.temperature) + 1e-30)

    def facts(self, states, log_pi, left):
        """What the value reads of each state: the policy's doubt, and how many letters are left."""
        entropy = -states.totals(np.exp(log_pi) * log_pi)
        return np.column_stack([states.argmax(log_pi).values, entropy, np.maximum(left, 0)])

    def plan(self, make_envs):
        """The actions that end the episode best. With a full tree, those to its best leaf."""
        envs = make_envs(self.nodes)  # Every slot starts in the state to plan from.
        states, _ = envs.reset()
        log_pi, paths, gains, leaves = self.log_pi(states), [[]], [0.0], [(0.0, 0)]
        while True:
            _, node = heapq.heappop(leaves)
            first, stop = states.offsets[node : node + 2]
            tried = first + np.argsort(-log_pi[first:stop])[: self.branches]
            if first == stop or len(paths) + len(tried) > self.nodes:
                return paths[node]
            children = len(paths) + np.arange(len(tried))
            sources, actions = np.arange(self.nodes), np.full(self.nodes, -1)  # -1 keeps a slot.
            sources[children], actions[children] = node, states.actions[tried]
            paths += [[*paths[node], action] for action in actions[children]]
            gains += list(gains[node] + log_pi[tried])
            envs.fork(sources)
            states, *_ = envs.step(actions)
            log_pi = self.log_pi(states)
            # Only differences matter, so the letters played before this plan may count as left.
            left = np.full(self.nodes, len(envs.inputs[0]) - len(paths[-1]))
            values = self.trust * self.facts(states, log_pi, left) @ self.value
            for child in children:
                heapq.heappush(leaves, (-gains[child] - values[child], child))

    def scores(self, candidates):
        """The policy alone, for beams and for `spmdp replay`."""
        return candidates.scores(self.theta)

    def weights(self):
        return {"theta": self.theta, "value": self.value}

    def restore(self, weights):
        self.theta, self.value = weights["theta"], weights["value"]


def main(episodes=None):
    """Print the test accuracy of greedy play and of the search, and give them."""
    env = gym.make("SeqLabel-Handwritten-v0")
    test, agent = env.unwrapped.for_split("test"), make_agent(TreeSearch).learn(env)

    def greedy(state):
        return state.actions[agent.learner.scores(state).argmax()]

    accuracies = {}
    for name, policy in {"greedy": greedy, "tree search": agent}.items():
        accuracies[name] = evaluate(policy, test, episodes=episodes)["accuracy"]
        print(f"{name}: {accuracies[name]:.2f}% of the letters")
    return accuracies


if __name__ == "__main__":
    main(episodes=20 if "--small" in sys.argv else None)
