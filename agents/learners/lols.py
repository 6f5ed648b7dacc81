"""LOLS (Chang, Krishnamurthy, Agarwal, Daumé and Langford 2015), and its table of variants."""

import dataclasses
from typing import Any, Literal

import numpy as np

from spmdp_gym.core.batch import Oracle, require
from spmdp_gym.core.settings import bounded

from ..base.linear import LinearAgent
from ..training.run import Run
from .imitation import (
    Classifier,
    Policy,
    RollOutSettings,
    cheapest,
    check_roll_outs,
    promise_of,
    roll_out_costs,
)


@dataclasses.dataclass(frozen=True)
class LolsSettings(RollOutSettings):
    """LOLS's settings, beside those that the learners with roll-outs share."""

    # Which policy plays the episodes whose states are learned from: the oracle (`reference`) or the
    # model (`learned`).
    roll_in: Literal["reference", "learned"] = "learned"
    # Which policy finishes the episode after a trial action, to find that action's cost: the oracle
    # (`reference`), the model (`learned`), or one of them at random (`mixture`).
    roll_out: Literal["reference", "mixture", "learned"] = "mixture"
    # With roll_out=mixture, the probability that the oracle plays a state's roll-outs.
    mixing: float = bounded(0.5, 0, 1)


class Lols(LinearAgent):
    """Learns from the losses that one-step deviations lead to. With `roll_in` and `roll_out` both
    `learned` it needs no oracle, and is reinforcement learning."""

    name = "lols"
    Settings = LolsSettings
    settings: LolsSettings

    @property
    def learns_from(self) -> str:
        alone = self.settings.roll_in == self.settings.roll_out == "learned"
        return "reward" if alone else "oracle"

    def train(self, run: Run, theta: np.ndarray) -> None:
        """Roll in to a state, roll out after each of its actions, and learn from the costs."""
        batch: Any = run.batch
        settings, has_reference = self.settings, self.learns_from == "oracle"
        check_roll_outs(run, settings, self.name)
        if has_reference:
            require(batch, Oracle, "lols, unless roll_in and roll_out are both learned,")
        # An optimal reference already knows what its own roll-outs would find.
        foreseen = settings.roll_out == "reference" and batch.oracle_is_optimal
        classifier = Classifier(run, theta, settings)
        run.start()
        while run.going:
            candidates = batch.candidates()
            scores = candidates.scores(theta)
            choice, reference = candidates.argmax(scores), None
            if has_reference:
                costs = batch.oracle_costs()
                advice = cheapest(candidates, scores, costs)
                choice = advice if settings.roll_in == "reference" else choice
                reference = None if settings.roll_out == "learned" else advice.indices
            if not foreseen:
                promise = promise_of(scores, reference, run.rng)
                policy = self._roll_out_policy(run, theta)
                costs = roll_out_costs(run, candidates, promise, policy, settings)
                if run.finished:
                    return
            classifier.learn(candidates, costs, scores)
            run.step(choice.actions)

    def _roll_out_policy(self, run: Run, theta: np.ndarray) -> Policy:
        """One draw for each state, so that its deviations are compared under the same policy."""
        chances = {"reference": 1.0, "mixture": self.settings.mixing, "learned": 0.0}
        guided = run.rng.random(run.batch.size) < chances[self.settings.roll_out]

        def policy(trials: Any, origins: np.ndarray) -> np.ndarray:
            candidates = trials.candidates()
            scores = candidates.scores(theta)
            if not guided.any():
                return candidates.argmax(scores).actions
            return cheapest(candidates, scores, trials.oracle_costs(), guided[origins]).actions

        return policy
