"""Kernels on chosen candidates, which find those candidates' own terms and skip the rest."""

import numpy as np

from .factors import ENTRIES, LINK_TERM, LINKS, OFFSET, PARENT, RUNS, START, STOP, TERM, Factors
from .jit import inner, kernel
from .kernels import span_of, squares
from .vectors import add_rows, sum_rows

Array = np.ndarray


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
def squared_norm(f: Factors, state: int, candidate: int) -> float:
    """The sum of one candidate's squared values. See `squared_norms`."""
    (term, link), total = _first_term(f, state, candidate), np.float32(0)
    while True:
        start, stop, _ = _find_term(f, state, term)
        total += squares(f.values, start, stop)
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
    found = np.empty((len(candidates), 3), np.uint32)
    _list_all(f, states, candidates, found, starts)
    if starts[-1] > len(found):
        found = np.empty((starts[-1], 3), np.uint32)
        _list_all(f, states, candidates, found, starts)
    return found[: starts[-1]], starts


@kernel
def regress(
    f: Factors, theta: Array, chosen: Array, targets: Array, rate: float, normalise: bool
) -> bool:
    """One least-squares step on each state's `chosen` candidate, skipping NaN targets.

    Each step sees the ones before it, so a batch is as stable as a single episode. Does nothing,
    and returns False, unless each index is -1 or a candidate of its own state.
    """
    for state, index in enumerate(chosen):
        if not (index == -1 or f.offsets[state] <= index < f.offsets[state + 1]):
            return False
    rows, values, lane = f.rows, f.values, np.empty(1, theta.dtype)
    terms, starts = terms_of(f, np.arange(len(chosen)), chosen)
    for state in range(len(chosen)):
        score = norm = np.float32(0)
        for term in range(starts[state], starts[state + 1]):
            start, stop, offset = terms[term, START], terms[term, STOP], terms[term, OFFSET]
            sum_rows(theta, rows, values, lane, start, stop, offset, 0, 1)
            score, norm = score + lane[0], norm + squares(values, start, stop)
        if norm == 0 or np.isnan(targets[state]):
            continue
        lane[0] = rate * (targets[state] - score) / (norm if normalise else 1)
        for term in range(starts[state], starts[state + 1]):
            start, stop, offset = terms[term, START], terms[term, STOP], terms[term, OFFSET]
            add_rows(theta, rows, values, lane, start, stop, offset, 0, 1)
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
