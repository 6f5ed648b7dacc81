"""Why the roll-in matters: a learner that only sees the reference's states cannot recover.

The roll-in is the policy that plays during training, and the reference is the teacher (oracle).

A walker must stay on a line for ten steps. At one step the line jumps, with no warning in the
features, so every learned policy falls off it there. Stepping back is easy to learn, but the
reference knows of the jump and never falls off, so its states hold no example of it.
"""

from spmdp_agents import Lols, evaluate

from spmdp_gym import TaskEnv

STEPS = 10


class StayOnTheLine:
    """The input is the line's height at each step. The output is the walker's height."""

    all_actions = (0, 1, -1)
    oracle_is_optimal = True

    def initial(self, line):
        return ()

    def actions(self, line, walk):
        return self.all_actions if len(walk) < STEPS else ()

    def apply(self, line, walk, move):
        return (*walk, walk[-1] + move if walk else move)

    def features(self, line, walk, move):
        gap = line[len(walk) - 1] - walk[-1] if walk else 0  # A jump shows one step late.
        return {f"gap {gap}, move {move}": 1.0}

    def loss(self, walk, line):
        return sum(abs(ours - theirs) for ours, theirs in zip(walk, line, strict=False))

    def oracle_costs(self, line, walk, gold):
        def after(walk):  # The reference heads straight for the line.
            while len(walk) < STEPS:
                walk = (*walk, walk[-1] + max(-1, min(1, gold[len(walk)] - walk[-1])))
            return self.loss(walk, gold)

        return [after(self.apply(line, walk, move)) for move in self.all_actions]

    def metrics(self, walks, lines):
        on = [a == b for pair in zip(walks, lines, strict=True) for a, b in zip(*pair, strict=True)]
        return {"accuracy": 100 * sum(on) / len(on)}


def compare():
    """The share of steps on the line, for each roll-in."""
    lines = [(0,) * at + (jump,) * (STEPS - at) for at in (1, 2, 3) for jump in (1, -1)]
    env = TaskEnv(StayOnTheLine(), [(line, line) for line in lines], bits=12)
    agents = {each: Lols(roll_in=each, roll_out="reference") for each in ("reference", "learned")}
    return {name: evaluate(agent.learn(env, 20), env)["accuracy"] for name, agent in agents.items()}


if __name__ == "__main__":
    for roll_in, accuracy in compare().items():
        print(f"roll-in {roll_in}: on the line at {accuracy:.0f}% of the steps")
