"""DAgger (Ross, Gordon and Bagnell 2011), online: each state is learned from as it is visited."""

import dataclasses

import numpy as np

from spmdp_gym.core.batch import Oracle, require
from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent
from ..training.run import Run
from .imitation import Classifier, ImitationSettings, cheapest


@dataclasses.dataclass(frozen=True)
class DaggerSettings(ImitationSettings):
    """DAgger's setting, beside those that the imitation learners share."""

    # How fast the learner takes over from the oracle. After t passes, the oracle chooses each
    # action with probability mixing ** t.
    mixing: float = bounded(0.5, 0, 1)


class Dagger(LinearAgent):
    """Imitates the reference in the states that its own mistakes lead to."""

    name = "dagger"
    learns_from = "oracle"
    Settings = DaggerSettings
    settings: DaggerSettings

    def train(self, run: Run, theta: np.ndarray) -> None:
        """Ask the reference for every action's cost, learn from it, and play on."""
        settings, oracle = self.settings, require(run.batch, Oracle, self.name)
        classifier = Classifier(run, theta, settings)
        run.start()
        while run.going:
            candidates, costs = run.batch.candidates(), oracle.oracle_costs()
            scores = classifier.learn(candidates, costs)
            guided = run.rng.random(run.batch.size) < settings.mixing**run.time
            run.step(cheapest(candidates, scores, costs, guided).actions)
