"""Obeys a wrapper that forbids some of the legal actions."""

from collections.abc import Callable
from typing import Any, TypeVar

import gymnasium
import numpy as np
from gymnasium.vector import VectorWrapper

from ..errors import InputError
from ..features.factors import OFFSET, RUNS, TERM, WIDTH
from .adapter import Adapter
from .candidates import CandidateBatch, Candidates

States = TypeVar("States", Candidates, CandidateBatch)


def mask_method(env: Any) -> Callable[[], Any] | None:
    """The `action_masks` of the outermost wrapper that has its own, as `ActionMasker` does."""
    while isinstance(env, gymnasium.Wrapper | VectorWrapper) and not isinstance(env, Adapter):
        if hasattr(env, "action_masks"):
            return env.action_masks
        env = env.env
    return None


def allowed(info: Any, method: Callable[[], Any] | None, shape: tuple[int, ...]) -> np.ndarray:
    """The action ids that both `info["action_mask"]` and a wrapper's `action_masks` allow."""
    masks = [info.get("action_mask") if isinstance(info, dict) else None, method and method()]
    both = np.ones(shape, np.bool_)
    for mask in masks:
        if mask is not None:
            if np.shape(mask) != shape:
                raise InputError(f"A wrapper's mask has shape {np.shape(mask)}, not {shape}.")
            both &= np.asarray(mask, np.bool_)
    return both


def owners(states: Candidates | CandidateBatch) -> np.ndarray:
    """The number of the state that each candidate belongs to."""
    offsets = states.factors.offsets
    return np.repeat(np.arange(len(offsets) - 1), offsets[1:] - offsets[:-1])


def narrowed(states: States, mask: np.ndarray) -> States:
    """The candidates that `mask` allows. It has a row for each state. None may be left empty."""
    keep = np.atleast_2d(mask)[owners(states), states.actions]
    if keep.all():
        return states
    fewer = subset(states, keep)
    before, after = (np.count_nonzero(np.diff(each.factors.offsets)) for each in (states, fewer))
    if after < before:
        raise InputError("A wrapper's mask allows no legal action, but the episode has not ended.")
    return fewer


def subset(states: States, keep: np.ndarray) -> States:
    """The candidates for which `keep` is True, with the same features. See `features.factors`."""
    factors, kept_before = states.factors, _totals(keep)
    offsets = kept_before[factors.offsets]
    if len(factors.links):
        fewer = factors._replace(ends=factors.ends[keep], offsets=offsets)
    else:  # Candidate k is term k, so each stretch of kept terms in a run becomes a run.
        widths = factors.runs[:, WIDTH]
        run = np.repeat(np.arange(len(widths)), widths)
        within = np.arange(len(keep)) - _totals(widths)[run]
        starts = keep & ((within == 0) | ~np.roll(keep, 1))
        runs, bounds = factors.runs[run[starts]], factors.bounds.copy()
        runs[:, OFFSET] += within[starts].astype(np.int32)
        runs[:, WIDTH] = np.diff(kept_before[:-1][starts], append=kept_before[-1])
        runs[:, TERM] = kept_before[:-1][starts] - offsets[owners(states)[starts]]
        bounds[:, RUNS] = _totals(starts)[factors.offsets]
        fewer = factors._replace(runs=runs, bounds=bounds, offsets=offsets)
    return type(states)(fewer, states.actions[keep], states.space, states.clock)


def costs_among(shown: Any, states: Any, costs: np.ndarray) -> np.ndarray:
    """The oracle's `costs` of `states`, for the fewer candidates `shown`. The best cost 0 again."""
    if shown is states:
        return costs
    slots = owners(shown)
    ours, theirs = (slots << 32) + shown.actions, (owners(states) << 32) + states.actions
    if not np.isin(ours, theirs).all():
        raise InputError("A wrapper changes the legal actions, so the oracle does not apply.")
    costs = costs[theirs.searchsorted(ours)]
    least = np.full(len(shown.factors.offsets), np.inf, costs.dtype)
    np.minimum.at(least, slots, costs)
    return costs - least[slots]


def _totals(counts: np.ndarray) -> np.ndarray:
    """The sum of the counts before each place, and then the sum of all."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
