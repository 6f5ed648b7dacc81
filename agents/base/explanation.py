"""Why a linear agent chose an action: the terms of <theta, phi(s, a)>, by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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


Terms = list[tuple[int, Term]]  # An action's terms with their features' ids, the largest first.


@dataclass(frozen=True, repr=False)
class Reason:
    """An action's score, as the `features` that weigh most, for or against, and the `rest`.

    A feature that the other action has too, with the same value, adds the same to both scores. It
    cannot decide between them, so it is always in the `rest`.
    """

    action: int
    name: str
    score: float
    features: tuple[Term, ...]
    rest: float
    n_rest: int
    shared: float  # The part of `rest` that comes from features that both actions have.
    n_shared: int

    def __repr__(self) -> str:
        lines = [f"{printable(self.name)} (action {self.action}), score {self.score:.3f}"]
        for term in self.features:
            times = "" if term.value == 1 else f"  ({term.value:.3g} * {term.weight:.3g})"
            lines.append(f"  {term.contribution:+8.3f}  {printable(term.name)}{times}")
        if more := self.n_rest - self.n_shared:
            lines.append(f"  {self.rest - self.shared:+8.3f}  {more} more")
        if self.n_shared:
            lines.append(f"  {self.shared:+8.3f}  {self.n_shared} that both actions have")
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
    chosen, *others = compared(theta, observation, batch, list(ranked)[:2], top)
    return Explanation(chosen, others[0] if others else None, ranked)


def compared(
    theta: np.ndarray,
    observation: Candidates,
    batch: Batch | None,
    actions: Sequence[int],
    top: int,
) -> list[Reason]:
    """The scores of two actions, or of one. `batch` is in the observation's state, for names."""
    if batch is None:
        names = [f"action {action}" for action in actions]
        described = [[(f"feature {k}", k, v) for k, v in observation[a].items()] for a in actions]
    else:
        names = [batch.action_name(0, action) for action in actions]
        described = [in_words(batch, action) for action in actions]
    owns, shared = set_apart([terms_of(theta, each) for each in described])
    common, reasons = sum(term.contribution for term in shared), []
    for action, name, own in zip(actions, names, owns, strict=True):
        terms = [term for _, term in own]
        score = common + sum(term.contribution for term in terms)
        rest = common + sum(term.contribution for term in terms[top:])
        counts = len(terms[top:]) + len(shared), common, len(shared)
        reasons.append(Reason(action, name, score, tuple(terms[:top]), rest, *counts))
    return reasons


def in_words(batch: Any, action: int) -> list[tuple[str, int, float]]:
    """The (name, id, value) of each feature of an action in slot 0.

    The built-in families have names in words. A user's task keeps the names that it gives.
    """
    while getattr(batch, "behind", None) is not None:
        batch = batch.behind
    return getattr(batch, "describe_in_words", batch.describe)(0, action)


def terms_of(theta: np.ndarray, described: list[tuple[str, int, float]]) -> Terms:
    """The terms of the features that `in_words` gave."""
    values: dict[tuple[str, int], float] = {}
    for feature, k, value in described:
        values[feature, k] = values.get((feature, k), 0.0) + value
    terms = [(k, Term(feature, value, theta.item(k))) for (feature, k), value in values.items()]
    return sorted(terms, key=lambda pair: -abs(pair[1].contribution))


def set_apart(actions: Sequence[Terms]) -> tuple[list[Terms], list[Term]]:
    """Each action's own terms, and the terms that they share. A lone action shares none."""
    shared = set(actions[0]).intersection(*actions) if len(actions) > 1 else set()
    owns = [[pair for pair in terms if pair not in shared] for terms in actions]
    return owns, [term for k, term in actions[0] if (k, term) in shared]
