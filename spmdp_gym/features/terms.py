"""Kernels that update or list the features of chosen candidates, and skip all others.

A candidate's feature vector is a sum of *terms*, as `factors.py` explains. A term is given as
(start, stop, offset): a range of entries, and the offset that is added to their rows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .factors import (
    ENTRIES,
    LINK_TERM,
    LINKS,
    OFFSET,
    PARENT,
    RUNS,
    START,
    STOP,
    TERM,
    WIDTH,
    Factors,
)
from .intrinsics import add_rows, sum_rows
from .jit import in_place, inner
from .kernels import fetch_rows, products

Array = np.ndarray


@inner
def _last_link(f: Factors, state: int, candidate: int) -> Any:
    """Where a candidate's terms are read from. Without links, a term's number stands for one."""
    return np.int64(f.ends[candidate] if len(f.links) else candidate - f.offsets[state])


@inner
def _find_term(f: Factors, state: int, link: Any) -> tuple[Any, Any, Any, Any]:
    """The (start, stop, offset) of a link's term, and the link before it, or -1."""
    _, _, runs, links, _, bounds, _ = f
    term, parent = link, np.int64(-1)
    if len(links):
        at = np.uint32(bounds[state, LINKS] + link)
        term, parent = np.int64(links[at, LINK_TERM]), np.int64(links[at, PARENT])
    low, high = np.int64(bounds[state, RUNS]), bounds[state + 1, RUNS] - 1
    if term < runs[np.uint32(low), WIDTH]:  # On trees, half of all terms are in the first run.
        high = low
    while low < high:
        middle = (low + high + 1) >> 1
        low, high = (middle, high) if runs[np.uint32(middle), TERM] <= term else (low, middle - 1)
    run, base = runs[np.uint32(low)], bounds[state, ENTRIES]
    return base + run[START], base + run[STOP], run[OFFSET] + term - run[TERM], parent


def terms_of(f: Factors, state: int, candidate: int) -> Iterator[tuple[int, int, int]]:
    """The (start, stop, offset) of each of one candidate's terms, from its last to its first."""
    link = _last_link(f, state, candidate)
    while link >= 0:
        start, stop, offset, link = _find_term(f, state, link)
        yield int(start), int(stop), int(offset)


@inner
def step_norm(f: Factors, state: int, candidate: int, steps: Array) -> float:
    """The sum of value * step over one candidate's entries. With `f.values`, that is |phi|^2."""
    link, total = _last_link(f, state, candidate), np.float32(0)
    while link >= 0:
        start, stop, _, link = _find_term(f, state, link)
        total += products(f.values, steps, start, stop)
    return total  # type: ignore[return-value]


class Adaptation(NamedTuple):
    """AdaGrad (Duchi, Hazan and Singer 2011), with a step size for each row of features."""

    errors: Array  # [n_features] Each row's sum of squared gradients. Empty if steps do not adapt.
    steps: Array  # [entries] Scratch: each entry's value, times its row's step size.

    @classmethod
    def of(cls, f: Factors, errors: Array) -> "Adaptation":
        """If steps do not adapt, they are the entries' values."""
        return cls(errors, np.empty(len(f.values), np.float32) if len(errors) else f.values)


@inner
def adapt(f: Factors, start: int, stop: int, squared_error: float, adaptation: Adaptation) -> None:
    """Record an error at the rows of these entries, and work out the entries' steps."""
    (errors, steps), error = adaptation, np.float32(squared_error)
    for entry in range(np.uint32(start), np.uint32(stop)):
        row, value = np.uint32(f.rows[entry]), f.values[entry]
        errors[row] += error * value * value
        steps[entry] = errors[row]
    for entry in range(np.uint32(start), np.uint32(stop)):
        steps[entry] = f.values[entry] / np.sqrt(np.float32(1) + steps[entry])


def regress(
    f: Factors, theta: Array, errors: Array, chosen: Array, targets: Array, rule: tuple[float, bool]
) -> bool:
    """One least-squares step on each state's `chosen` candidate, skipping NaN targets.

    `rule` is (rate, normalise). Each step sees the ones before it, so a batch is as stable as a
    single episode. Does nothing, and returns False, unless each index is -1 or a candidate of its
    own state.
    """
    terms, lane = np.empty((len(f.links) + 1, 3), np.uint32), np.empty(1, theta.dtype)
    return _regress(f, theta, chosen, targets, rule, (*Adaptation.of(f, errors), terms, lane))


@in_place
def _regress(
    f: Factors,
    theta: Array,
    chosen: Array,
    targets: Array,
    rule: tuple[float, bool],
    work: tuple[Array, ...],
) -> bool:
    # `lane` is where `sum_rows` puts a term's score, and where `add_rows` finds the step's size.
    (rate, normalise), (errors, steps, terms, lane) = rule, work
    rows, values, adaptation = f.rows, f.values, Adaptation(errors, steps)
    for k in range(len(chosen)):
        if not (chosen[k] == -1 or f.offsets[k] <= chosen[k] < f.offsets[k + 1]):
            return False
        if not np.isnan(targets[k]):
            fetch_rows(f, k, errors)
    for state in range(len(chosen)):
        if chosen[state] < 0 or np.isnan(targets[state]):
            continue
        link, n_terms = _last_link(f, state, chosen[state]), 0
        score = norm = np.float32(0)
        while link >= 0:
            start, stop, offset, link = _find_term(f, state, link)
            terms[n_terms, START], terms[n_terms, STOP] = start, stop
            terms[n_terms, OFFSET], n_terms = offset, n_terms + 1
            sum_rows(theta, rows, values, lane, start, stop, offset, 0, 1)
            score += lane[0]
        error = targets[state] - score
        for term in range(n_terms):
            low, high = terms[term, START], terms[term, STOP]
            if len(errors):
                adapt(f, low, high, error * error, adaptation)
            norm += products(values, steps, low, high)
        if norm == 0:
            continue
        lane[0] = rate * error / (norm if normalise else 1)
        for term in range(n_terms):  # theta += lane[0] * phi(s, a)
            low, high = terms[term, START], terms[term, STOP]
            add_rows(theta, rows, steps, lane, low, high, terms[term, OFFSET], 0, 1)
    return True


def expand(f: Factors, states: Array, candidates: Array) -> tuple[Array, Array, Array]:
    """These candidates' feature vectors as CSR (values, ids, starts). An id may repeat.

    Candidate -1 has no features.
    """
    starts = np.zeros(len(candidates) + 1, np.int64)
    size = _copy_entries(
        f, states, candidates, np.empty(0, np.float32), np.empty(0, np.int32), starts
    )
    values, ids = np.empty(size, np.float32), np.empty(size, np.int32)
    _copy_entries(f, states, candidates, values, ids, starts)
    return values, ids, starts


@in_place
def _copy_entries(
    f: Factors, states: Array, candidates: Array, values: Array, ids: Array, starts: Array
) -> int:
    """Gives how many entries there are. With empty `ids` it only counts them."""
    at = 0
    for i in range(len(candidates)):
        link = _last_link(f, states[i], candidates[i]) if candidates[i] >= 0 else -1
        while link >= 0:
            start, stop, offset, link = _find_term(f, states[i], link)
            for k in range(stop - start if len(ids) else 0):
                entry, place = np.uint32(start + k), np.uint64(at + k)
                ids[place], values[place] = f.rows[entry] + offset, f.values[entry]
            at += stop - start
        starts[i + 1] = at
    return at
