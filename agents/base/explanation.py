"""Why a linear agent chose an action: the terms of <theta, phi(s, a)>, by name."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spmdp_gym import Candidates, InputError
from spmdp_gym.core.batch import Batch
from spmdp_gym.core.problem import rebuilt
from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import printable


class Term(NamedTuple):
    """One feature's part in a score."""

    name: str
    value: float
    weight: float

    @property
    def contribution(self) -> float:
        """What it adds to the score."""
        return self.value * self.weight


@dataclass(frozen=True, repr=False)
class Reason:
    """An action's score, as the `features` that weigh most, for or against, and the `rest`."""

    action: int
    name: str
    score: float
    features: tuple[Term, ...]
    rest: float
    n_rest: int

    def __repr__(self) -> str:
        lines = [f"{printable(self.name)} (action {self.action}), score {self.score:.3f}"]
        for term in self.features:
            times = "" if term.value == 1 else f"  ({term.value:.3g} * {term.weight:.3g})"
            lines.append(f"  {term.contribution:+8.3f}  {printable(term.name)}{times}")
        if self.n_rest:
            lines.append(f"  {self.rest:+8.3f}  {self.n_rest} more")
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Explanation:
    """The action that `act` gives, and the next best. `scores` has every action's, best first."""

    chosen: Reason
    runner_up: Reason | None
    scores: dict[int, float]

    def __repr__(self) -> str:
        second = f"runner-up: {self.runner_up}" if self.runner_up else "It is the only action."
        return f"chosen: {self.chosen}\n{second}"


def explain(theta: np.ndarray, observation: Candidates, top: int) -> Explanation:
    """The `top` features of the best two actions.

    Only an observation straight from a single env knows its names. Others show their ids.
    """
    if not observation:
        raise InputError("The episode is over, so there is no choice to explain.")
    top, batch = check_count("top", top), rebuilt(observation)
    scores = observation.scores(theta)
    order = np.argsort(-scores, kind="stable")
    ranked = dict(zip(observation.actions[order].tolist(), scores[order].tolist(), strict=True))
    chosen, *others = (reason(theta, observation, batch, a, top) for a in list(ranked)[:2])
    return Explanation(chosen, others[0] if others else None, ranked)


def reason(
    theta: np.ndarray, observation: Candidates, batch: Batch | None, action: int, top: int
) -> Reason:
    """One action's score. `batch` is in the observation's state, and gives the names."""
    if batch is None:
        name = f"action {action}"
        described = [(f"feature {k}", k, value) for k, value in observation[action].items()]
    else:
        name, described = batch.action_name(0, action), batch.describe(0, action)
    terms = [term for _, term in terms_of(theta, described)]
    score = sum(term.contribution for term in terms)
    rest = sum(term.contribution for term in terms[top:])
    return Reason(action, name, score, tuple(terms[:top]), rest, len(terms[top:]))


def terms_of(theta: np.ndarray, described: list[tuple[str, int, float]]) -> list[tuple[int, Term]]:
    """The (id, term) of each feature that `Batch.describe` gave, the largest first."""
    values: dict[tuple[str, int], float] = {}
    for feature, k, value in described:
        values[feature, k] = values.get((feature, k), 0.0) + value
    terms = [(k, Term(feature, value, theta.item(k))) for (feature, k), value in values.items()]
    return sorted(terms, key=lambda pair: -abs(pair[1].contribution))
