"""SEARN (Daumé, Langford and Marcu), the batch version of the paper's section 2.3."""

import dataclasses
from typing import Any, Literal

import numpy as np

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Oracle, require
from spmdp_gym.core.settings import bounded
from spmdp_gym.features.ids import aligned_zeros

from ..base.linear import LinearAgent
from ..training.run import Run
from .imitation import (
    Classifier,
    RollOutSettings,
    cheapest,
    check_roll_outs,
    promise_of,
    roll_out_costs,
)

# When a pass's examples outgrow this many bytes, the classifier learns from them in instalments.
_MEMORY = 2**28

# A classifier leaves the mixture when its share falls below this.
_FORGOTTEN = 1e-3

Example = tuple[CandidateBatch, np.ndarray]  # Some states, and their actions' costs.


@dataclasses.dataclass(frozen=True)
class SearnSettings(RollOutSettings):
    """SEARN's settings, beside those that the learners with roll-outs share."""

    # The share of the policy that each pass's new classifier gets. Higher leaves the oracle behind
    # sooner.
    beta: float = bounded(0.3, 0, 1, above=True)
    # How many times the classifier is trained on the states of each pass.
    epochs: int = bounded(2, 1)
    # Where an action's cost comes from. `none` asks the oracle. `reference` and `mixture` try the
    # action, and finish the episode with the oracle or with the current policy.
    roll_out: Literal["none", "reference", "mixture"] = "none"


class Searn(LinearAgent):
    """Each pass plays the current policy, trains a classifier on the states that it met, and mixes
    that into the policy. The model is the classifiers' weights averaged by their shares."""

    name = "searn"
    learns_from = "oracle"
    Settings = SearnSettings
    settings: SearnSettings

    def train(self, run: Run, theta: np.ndarray) -> None:
        """policy = beta * classifier + (1 - beta) * policy, starting from the reference."""
        require(run.batch, Oracle, self.name)
        if self.settings.roll_out != "none":
            check_roll_outs(run, self.settings, "searn with roll-outs")
        policy, classifier = run.kept["average"], Classifier(run, theta, self.settings)
        run.start()
        while run.going:
            until = int(run.time) + 1
            with run.one_update():
                while not run.finished and run.time < until:
                    self._fit_classifier(run, theta, classifier, self._collect(run, policy, until))
                policy.mix_in(self.settings.beta)

    def averaging(self, run: Run, theta: np.ndarray) -> "_Mixture":
        """The mixture is both the policy that SEARN plays and its average of the weights."""
        return _Mixture(theta, run.rng)

    def _collect(self, run: Run, policy: "_Mixture", until: int) -> list[Example]:
        examples, size = [], 0
        while not run.finished and run.time < until and size < _MEMORY:
            candidates, costs = run.batch.candidates(), run.batch.oracle_costs()  # type: ignore[attr-defined]
            actions = policy.actions(candidates, costs)
            if self.settings.roll_out != "none":
                costs = self._roll_out(run, policy, candidates, costs)
                if run.finished:
                    break
            examples.append((candidates, costs))
            size += sum(array.nbytes for array in candidates.factors) + 2 * costs.nbytes
            run.step(actions)
        return examples

    def _roll_out(
        self, run: Run, policy: "_Mixture", candidates: CandidateBatch, costs: np.ndarray
    ) -> np.ndarray:
        play = policy.actions if self.settings.roll_out == "mixture" else policy.reference

        def play_on(trials: Any, origins: np.ndarray) -> np.ndarray:
            return play(trials.candidates(), trials.oracle_costs())

        scores = candidates.scores(policy.newest)
        promise = promise_of(scores, cheapest(candidates, scores, costs).indices, run.rng)
        return roll_out_costs(run, candidates, promise, play_on, self.settings)

    def _fit_classifier(
        self, run: Run, theta: np.ndarray, classifier: Classifier, examples: list[Example]
    ) -> None:
        """Stochastic gradient descent, starting from the previous classifier."""
        for _ in range(self.settings.epochs):
            for number in run.rng.permutation(len(examples)):
                candidates, costs = examples[number]
                classifier.learn(candidates, costs, candidates.scores(theta))


class _Mixture:
    """A stochastic policy: each decision is the reference's or one past classifier's."""

    def __init__(self, newest: np.ndarray, rng: np.random.Generator) -> None:
        self.newest, self._rng = newest, rng
        self._classifiers: list[tuple[float, np.ndarray]] = []  # The reference has the rest.

    def mix_in(self, beta: float) -> None:
        """Give a copy of the newest classifier the share `beta`."""
        kept = [(share * (1 - beta), theta) for share, theta in self._classifiers]
        self._classifiers = [each for each in kept if each[0] > _FORGOTTEN * beta]
        self._classifiers.append((beta, self.newest.copy()))

    def actions(self, candidates: CandidateBatch, costs: np.ndarray) -> np.ndarray:
        """The slots share a draw, which leaves each episode's draws independent."""
        left = self._rng.random()
        for share, theta in self._classifiers:
            left -= share
            if left < 0:
                return candidates.argmax(candidates.scores(theta)).actions
        return self.reference(candidates, costs)

    def reference(self, candidates: CandidateBatch, costs: np.ndarray) -> np.ndarray:
        """The reference's actions. The newest classifier breaks its ties."""
        return cheapest(candidates, candidates.scores(self.newest), costs).actions

    def add(self) -> None:
        """It takes no snapshots: classifiers join through `mix_in`."""

    def current(self) -> np.ndarray:
        """The classifiers' weights, averaged by their shares."""
        if not self._classifiers:
            return self.newest
        mean, total = aligned_zeros(len(self.newest)), sum(s for s, _ in self._classifiers)
        for share, theta in self._classifiers:
            mean += np.float32(share / total) * theta
        return mean

    def state(self) -> list[Any]:
        return self._classifiers

    def restore(self, state: list[Any]) -> None:
        self._classifiers = [(share, theta) for share, theta in state]
