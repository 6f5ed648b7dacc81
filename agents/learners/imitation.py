"""What SEARN, DAgger and LOLS share: a classifier that learns from costs, and roll-outs.

An action's cost comes from the oracle, or from a *roll-out*: play the action, let a policy finish
the episode, and take the final loss.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.batch import Forkable, require
from spmdp_gym.core.settings import bounded
from spmdp_gym.errors import notice
from spmdp_gym.features.factors import ENTRIES, Factors
from spmdp_gym.features.ids import SLACK
from spmdp_gym.features.jit import in_place, inner
from spmdp_gym.features.kernels import add_state, products, room_for, score_state
from spmdp_gym.features.selection import exponentiate, fast_exp, is_sane
from spmdp_gym.features.terms import Adaptation, adapt, step_norm

from ..base.linear import LinearSettings
from ..search.selection import Choice, diverged, pick, spread, top
from ..training.run import Run

Array = np.ndarray

# The squared loss spends its fit on the actions that are within about this much of the lead.
_FOCUS = 0.15

_OTHER_LOSS = (
    "This is the classifier's loss. The task's loss, which gives the rewards, is a keyword of the "
    "env: gym.make(..., loss=...), or --env loss=..."
)


@dataclasses.dataclass(frozen=True)
class ImitationSettings(LinearSettings):
    """The imitation learners' settings, beside those that every linear learner has."""

    passes: int = bounded(10, 1)
    rate: float = bounded(2.0, above=True)
    # What the classifier minimises. `softmax` makes the oracle's actions likely. `squared` fits
    # each score to 1 - cost, and needs a `rate` under 1.
    loss: Literal["softmax", "squared"] = dataclasses.field(
        default="softmax", metadata={"advice": _OTHER_LOSS}
    )
    # With the `softmax` loss, a good action should outscore a bad one by margin * the bad one's
    # cost.
    margin: float = bounded(1.0)
    # With the `softmax` loss, a state is not learned from if its bad actions have less than this
    # much probability, margin included. Most states soon are like that, so it saves time.
    tolerance: float = bounded(0.0, 0, 1)
    # Whether each feature has its own step size, which shrinks as its errors add up (AdaGrad).
    # Rare features, such as most words, are then learned in fewer passes.
    adaptive: bool = False


class _Rule(NamedTuple):
    """`ImitationSettings` as the kernels read them."""

    rate: float
    margin: float
    tolerance: float
    squared: bool
    normalise: bool
    rescore: bool


def cheapest(
    candidates: CandidateBatch, scores: Array, costs: Array, guided: Array | None = None
) -> Choice:
    """The oracle's action: among those that cost nothing, the one that the model likes best.

    States that are not `guided` get the model's own action.
    """
    offsets = candidates.factors.offsets
    guided = np.ones(len(offsets) - 1, np.bool_) if guided is None else guided
    found = np.empty(len(offsets) - 1, np.int64)
    _cheapest(scores, _flat(candidates, costs), offsets, guided, found)
    return pick(candidates, scores, found)


class Classifier:
    """Learns `theta` from the costs of actions, by gradient descent on one of these losses:

    softmax:  log sum exp(score + margin * cost) - log sum of exp(score) over the actions of cost 0
    squared:  sum of p * (1 - cost - score)^2 / 2, with p held fixed as the scores' Gibbs weights
    """

    def __init__(self, run: Run, theta: Array, settings: ImitationSettings) -> None:
        self._run, self._theta, self._settings = run, theta, settings
        self._errors = np.zeros(len(theta) if settings.adaptive else 0, np.float32)
        run.keep(errors=self._errors)

    def learn(self, candidates: CandidateBatch, costs: Array, scores: Array | None = None) -> Array:
        """One step on each state's loss. Each state's least cost must be 0.

        Gives the scores. Without `scores`, each state is scored after the steps on those before it,
        so that a batch is as stable as a single episode.
        """
        settings, theta = self._settings, candidates.space.sized(self._theta)
        costs, squared = _flat(candidates, costs), settings.loss == "squared"
        rate = self._run.decayed(settings.rate, settings.decay)
        sizes = float(rate), float(settings.margin), 0.0 if squared else float(settings.tolerance)
        rule = _Rule(*sizes, squared, settings.normalise, scores is None)
        scores = np.empty(len(costs) + SLACK, theta.dtype) if scores is None else scores
        if len(costs):
            f, downhill = candidates.factors, np.empty(len(costs) + SLACK, theta.dtype)
            work = room_for(f, theta), downhill, Adaptation.of(f, self._errors)
            if not _descend(f, theta, scores, costs, rule, work):
                raise diverged()
        return scores[: len(costs)]


def _flat(candidates: CandidateBatch, costs: Array) -> Array:
    if costs.shape != (candidates.factors.offsets[-1],):
        raise InputError(f"The oracle gave {len(costs)} costs, and not one for each candidate.")
    return np.ascontiguousarray(costs, np.float32)


@inner
def _best_free(scores: Array, costs: Array, low: int, high: int, guided: bool) -> int:
    """The flat index of the highest score, among those that cost nothing if `guided`."""
    at, top = np.int64(low if low < high else -1), np.float32(-np.inf)
    for k in range(np.uint32(low), np.uint32(high)):
        score = np.float32(-1e30 if guided & (costs[k] > 0) else scores[k])
        at, top = np.int64(k) if score > top else at, max(top, score)
    return at  # type: ignore[return-value]


@in_place
def _cheapest(scores: Array, costs: Array, offsets: Array, guided: Array, found: Array) -> None:
    for state in range(len(found)):
        found[state] = _best_free(scores, costs, offsets[state], offsets[state + 1], guided[state])


@inner
def _downhill(scores: Array, costs: Array, wanted: int, rule: _Rule, out: Array) -> None:
    """Minus the loss's derivative by each of one state's scores."""
    one, count = np.float32(1), len(scores)
    margin, n_free = np.float32(0 if rule.squared else rule.margin), np.int32(0)
    for k in range(count):
        out[k] = scores[k] + margin * costs[k]
        n_free = np.int32(n_free + (costs[k] <= 0))
    total = exponentiate(out, count, 1 / _FOCUS if rule.squared else 1.0)
    for k in range(count):
        out[k] *= (one - costs[k] - scores[k] if rule.squared else -one) * (one / total)
    if not rule.squared and n_free <= 1:
        out[wanted] += one
    elif not rule.squared:
        free = np.float32(0)
        for k in range(count):
            free += fast_exp(scores[k] - scores[wanted]) if costs[k] <= 0 else np.float32(0)
        for k in range(count):
            out[k] += fast_exp(scores[k] - scores[wanted]) / free if costs[k] <= 0 else 0


@in_place
def _descend(f: Factors, theta: Array, scores: Array, costs: Array, rule: _Rule, work: Any) -> bool:
    """The loop of `Classifier.learn`. `work` has its scratch arrays."""
    room, downhill, adaptation = work
    stepping = Factors(f.rows, adaptation.steps, f.runs, f.links, f.ends, f.bounds, f.offsets)
    for state in range(len(f.offsets) - 1):
        low, high = f.offsets[state], f.offsets[state + 1]
        if low == high:
            continue
        if rule.rescore:
            score_state(f, state, theta, room, scores)
        wanted = _best_free(scores, costs, low, high, True)
        _downhill(scores[low:high], costs[low:high], wanted - low, rule, downhill)
        if rule.tolerance and _share_of_bad(downhill, costs[low:high]) < rule.tolerance:
            continue
        if len(adaptation.errors):
            error = products(downhill, downhill, 0, high - low)
            adapt(f, f.bounds[state, ENTRIES], f.bounds[state + 1, ENTRIES], error, adaptation)
        norm = step_norm(f, state, wanted, adaptation.steps) if rule.normalise else np.float32(1)
        step = np.float32(rule.rate) / (norm if norm > 0 else np.float32(1))
        add_state(stepping, state, theta, room, downhill, 0, step)
    return is_sane(scores[: len(costs)])


@inner
def _share_of_bad(downhill: Array, costs: Array) -> float:
    """The probability of the actions that cost something, from the softmax loss's derivative."""
    total = np.float32(0)
    for k in range(len(costs)):
        total -= downhill[k] if costs[k] > 0 else np.float32(0)
    return total  # type: ignore[return-value]


# Gives every slot's action, from a batch of deviations and the slot that each was forked from.
Policy = Callable[[Any, np.ndarray], np.ndarray]


@dataclasses.dataclass(frozen=True)
class RollOutSettings(ImitationSettings):
    """Limits that make roll-outs affordable, beside the imitation learners' settings."""

    # How many of a state's actions get a roll-out: the oracle's action, and a sample of those that
    # the model likes. The rest count as the worst that was tried. None tries all.
    deviations: int | None = bounded(None, 2)
    # How many steps a roll-out takes before its partial output is scored. None plays to the end,
    # as per-episode rewards always need.
    depth: int | None = bounded(None, 0)


def check_roll_outs(run: Run, settings: RollOutSettings, user: str) -> None:
    """Refuse an env whose states cannot be copied, and say if `depth` cannot apply."""
    require(run.batch, Forkable, user)
    if run.per_episode and settings.depth is not None:
        notice(
            f"A per-episode env scores no partial output, so depth={settings.depth} does not "
            "apply. Each roll-out plays to the end, which is slow on long inputs."
        )


def roll_out_costs(
    run: Run,
    candidates: CandidateBatch,
    promise: np.ndarray,
    policy: Policy,
    settings: RollOutSettings,
) -> np.ndarray:
    """Every candidate's loss after a roll-out, less its state's least, in `reward_scale` units.

    Under a limit on deviations, those with the most `promise` are tried, and the others count as
    the worst that was tried. The roll-outs' steps count in the run's budget. If it runs out, the
    costs mean nothing.
    """
    batch: Any = run.batch
    owners = spread(candidates, np.arange(batch.size))
    tried = np.arange(len(owners))
    if settings.deviations is not None:
        tried = top(promise, candidates.offsets, settings.deviations)
    origins = owners[tried]
    trials = batch.fork(origins)
    actions, depth = candidates.actions[tried], 0
    while True:
        steps = int(np.count_nonzero(trials.active))
        trials.step(actions)
        run.count(steps, np.empty(0))
        is_deep = depth == settings.depth and not run.per_episode
        if is_deep or run.finished or not trials.active.any():
            break
        actions, depth = policy(trials, origins), depth + 1
    least, most = np.full(batch.size, np.inf), np.full(batch.size, -np.inf)
    np.minimum.at(least, origins, trials.loss)
    np.maximum.at(most, origins, trials.loss)
    losses = most[owners]
    losses[tried] = trials.loss
    costs = (losses - least[owners]) * batch.reward_scale[owners]
    return np.where(costs > 1e-6, costs, 0).astype(np.float32)  # Rounding must not break a tie.


def promise_of(
    scores: np.ndarray, reference: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Which actions to try first: the oracle's, and then a sample by the model's probabilities."""
    promise = scores + rng.gumbel(size=len(scores))
    if reference is not None:
        promise[reference[reference >= 0]] = np.inf
    return promise
