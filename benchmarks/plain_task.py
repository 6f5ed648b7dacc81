"""How fast a plain `Task` with 10 actions of 10 features each trains, against CartPole-v1."""

import random

from spmdp_agents import make_agent

from spmdp_gym import TaskEnv

from .timing import against_cartpole, report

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


def make_env():
    """An env of random rows, in which a row's gold label is its first number."""
    rng = random.Random(0)
    inputs = [[rng.choices(range(10), k=FEATURES) for _ in range(LENGTH)] for _ in range(200)]
    return TaskEnv(Digits(), [(x, [row[0] for row in x]) for x in inputs])


def main(steps=20_000, rounds=3):
    """Print each learner's training steps a second."""
    env = make_env()
    for name in ("sarsa", "olpomdp", "dagger"):

        def rate(name=name):
            agent = make_agent(name).learn(env, steps=steps)
            return agent.train_steps / agent.train_seconds

        report(f"{name} training on a plain Task", *against_cartpole(rate, rounds))


if __name__ == "__main__":
    main()
