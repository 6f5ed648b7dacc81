"""Q-learning as a linear learner of your own. It works with every command:

spmdp train SeqLabel-Handwritten-v0 --agent examples/q_learning.py:QLearning --set discount=0.3
"""

import dataclasses
import sys

import gymnasium as gym
import numpy as np
from spmdp_agents import LinearAgent, LinearSettings, bounded, evaluate

import spmdp_gym  # noqa: F401  It registers the ids.


@dataclasses.dataclass(frozen=True)
class QSettings(LinearSettings):
    discount: float = bounded(0.2, 0, 1)  # How much later rewards count.
    temperature: float = bounded(0.2, above=True)  # Higher explores more.


class QLearning(LinearAgent):
    Settings = QSettings

    def train(self, run, theta):
        """Many episodes run side by side, so `a`, `r` and `target` have one entry for each."""
        settings = self.settings

        def pi(s):
            """Explore, but value each state by its best action. SARSA values the chosen one."""
            q = s.scores(theta)
            return s.sample(q, run.rng, settings.temperature)._replace(values=s.argmax(q).values)

        run.start()
        a = run.choose(pi)
        while run.going:
            r, terminated, _ = run.step(a.actions)
            a_next = run.choose(pi)
            target = r + settings.discount * np.where(terminated, 0.0, a_next.values)
            alpha = run.decayed(settings.rate, settings.decay)
            a.candidates.regress(theta, a.indices, target, alpha, settings.normalise)
            a = a_next


if __name__ == "__main__":
    agent = QLearning(passes=2 if "--small" in sys.argv else 50)
    agent.learn(gym.make("SeqLabel-Handwritten-v0"))
    print(evaluate(agent, gym.make("SeqLabel-Handwritten-v0", split="test")))
