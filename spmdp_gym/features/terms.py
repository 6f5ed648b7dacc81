"""Kernels that update or list the features of chosen candidates, and skip all others.

A candidate's feature vector is a sum of *terms*, as `factors.py` explains. A term is given as
(start, stop, offset): a range of entries, and the offset that is added to their rows.
"""

from typing import NamedTuple

import numpy as np

from .factors import ENTRIES, LINK_TERM, LINKS, OFFSET, PARENT, RUNS, START, STOP, TERM, Factors
from .intrinsics import add_rows, sum_rows
from .jit import inner, kernel
from .kernels import products, span_of

Array = np.ndarray

_USUAL_TERMS = 32  # Room for each candidate. If that is too little, `terms_of` starts again.


@inner
def _first_term(f: Factors, state: int, candidate: int) -> tuple[int, int]:
    """One of a candidate's terms, and the link that has the next, or -1."""
    if len(f.links):
        return _linked_term(f, state, f.ends[candidate])
    return np.int64(candidate - f.offsets[state]), -1  # type: ignore[return-value]


@inner
def _linked_term(f: Factors, state: int, link: int) -> tuple[int, int]:
    at = np.uint32(f.bounds[state, LINKS] + link)
    return np.int64(f.links[at, LINK_TERM]), np.int64(f.links[at, PARENT])  # type: ignore[return-value]


@inner
def _find_term(f: Factors, state: int, term: int) -> tuple[int, int, int]:
    """A term's (start, stop, offset)."""
    low, high = np.int64(f.bounds[state, RUNS]), f.bounds[state + 1, RUNS] - 1
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if f.runs[middle, TERM] <= term else (low, middle - 1)
    start, stop, offset, _ = span_of(f.runs, np.uint32(low), f.bounds[state, ENTRIES])
    return start, stop, offset + term - f.runs[np.uint32(low), TERM]


@inner
def _list_terms(f: Factors, state: int, candidate: int, out: Array, at: int) -> int:
    """Write a candidate's (start, stop, offset)s from `out[at]` on. Gives where they end."""
    term, link = _first_term(f, state, candidate)
    while True:
        if at < len(out):
            out[at, START], out[at, STOP], out[at, OFFSET] = _find_term(f, state, term)
        at += 1
        if link < 0:
            return at
        term, link = _linked_term(f, state, link)


@inner
def step_norm(f: Factors, state: int, candidate: int, steps: Array) -> float:
    """The sum of value * step over one candidate's entries. With `f.values`, that is |phi|^2."""
    (term, link), total = _first_term(f, state, candidate), np.float32(0)
    while True:
        start, stop, _ = _find_term(f, state, term)
        total += products(f.values, steps, start, stop)
        if link < 0:
            return total  # type: ignore[return-value]
        term, link = _linked_term(f, state, link)


@inner
def _list_all(f: Factors, states: Array, candidates: Array, found: Array, starts: Array) -> None:
    for i in range(len(candidates)):
        starts[i + 1] = starts[i]
        if candidates[i] >= 0:
            starts[i + 1] = _list_terms(f, states[i], candidates[i], found, starts[i])


@kernel
def terms_of(f: Factors, states: Array, candidates: Array) -> tuple[Array, Array]:
    """The (start, stop, offset) of these candidates' terms, and where each candidate's begin.

    Candidate -1 has no terms.
    """
    starts = np.zeros(len(candidates) + 1, np.int64)
    found = np.empty((len(candidates) * (_USUAL_TERMS if len(f.links) else 1), 3), np.uint32)
    _list_all(f, states, candidates, found, starts)
    if starts[-1] > len(found):
        found = np.empty((starts[-1], 3), np.uint32)
        _list_all(f, states, candidates, found, starts)
    return found[: starts[-1]], starts


class Adaptation(NamedTuple):
    """AdaGrad (Duchi, Hazan and Singer 2011), with a step size for each row of features."""

    errors: Array  # [n_features] Each row's sum of squared gradients. Empty if steps do not adapt.
    steps: Array  # [entries] Scratch: each entry's value, times its row's step size.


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


@kernel
def regress(
    f: Factors,
    theta: Array,
    chosen: Array,
    targets: Array,
    rate: float,
    normalise: bool,
    errors: Array,
) -> bool:
    """One least-squares step on each state's `chosen` candidate, skipping NaN targets.

    Each step sees the ones before it, so a batch is as stable as a single episode. Does nothing,
    and returns False, unless each index is -1 or a candidate of its own state.
    """
    for k, index in enumerate(chosen):
        if not (index == -1 or f.offsets[k] <= index < f.offsets[k + 1]):
            return False
    # `lane` is where `sum_rows` puts a term's score, and where `add_rows` finds the step's size.
    rows, values, lane = f.rows, f.values, np.empty(1, theta.dtype)
    adaptation = Adaptation(errors, np.empty_like(values) if len(errors) else values)
    (states,) = np.nonzero(~np.isnan(targets))
    terms, starts = terms_of(f, states, chosen[states])
    for k, state in enumerate(states):
        score = norm = np.float32(0)
        for term in range(starts[k], starts[k + 1]):
            start, stop, offset = terms[term, START], terms[term, STOP], terms[term, OFFSET]
            sum_rows(theta, rows, values, lane, start, stop, offset, 0, 1)
            score += lane[0]
        error = targets[state] - score
        for term in range(starts[k], starts[k + 1]):
            if len(errors):
                adapt(f, terms[term, START], terms[term, STOP], error * error, adaptation)
            norm += products(values, adaptation.steps, terms[term, START], terms[term, STOP])
        if norm == 0:
            continue
        lane[0] = rate * error / (norm if normalise else 1)
        for term in range(starts[k], starts[k + 1]):  # theta += lane[0] * phi(s, a)
            start, stop, offset = terms[term, START], terms[term, STOP], terms[term, OFFSET]
            add_rows(theta, rows, adaptation.steps, lane, start, stop, offset, 0, 1)
    return True


@kernel
def expand(f: Factors, states: Array, candidates: Array) -> tuple[Array, Array, Array]:
    """These candidates' feature vectors as CSR (values, ids, starts). An id may repeat."""
    terms, starts = terms_of(f, states, candidates)
    before = np.zeros(len(terms) + 1, np.int64)
    for term in range(len(terms)):
        before[term + 1] = before[term] + terms[term, STOP] - terms[term, START]
    ids, values = np.empty(before[-1], np.int32), np.empty(before[-1], np.float32)
    for term in range(len(terms)):
        for k in range(before[term + 1] - before[term]):
            ids[before[term] + k] = f.rows[terms[term, START] + k] + terms[term, OFFSET]
            values[before[term] + k] = f.values[terms[term, START] + k]
    for i in range(len(starts)):
        starts[i] = before[starts[i]]
    return values, ids, starts
