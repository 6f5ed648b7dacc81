"""Scoring and updating over factored candidates, without ever building a feature vector."""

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
from .ids import SLACK
from .jit import inlined, kernel
from .vectors import add_rows, sum_rows

Array = np.ndarray

# A step this small is lost in float32 next to any weight that matters.
_NEGLIGIBLE = 1e-9


@inlined
def score_run(
    theta: Array, rows: Array, values: Array, out: Array, span: tuple[int, int, int, int], at: int
) -> None:
    """Score the terms of the run (start, stop, offset, width) into `out[at:]`.

    Up to `SLACK` places after them are overwritten too.
    """
    start, stop, offset, width = span
    done = 0
    while width - done > 24:
        sum_rows(theta, rows, values, out, start, stop, offset + done, at + done, 32)
        done += 32
    if width - done > 8:
        sum_rows(theta, rows, values, out, start, stop, offset + done, at + done, 16)
        done += 16
    if width - done > 4:
        sum_rows(theta, rows, values, out, start, stop, offset + done, at + done, 8)
    elif width - done > 1:
        sum_rows(theta, rows, values, out, start, stop, offset + done, at + done, 4)
    elif width - done == 1:
        sum_rows(theta, rows, values, out, start, stop, offset + done, at + done, 1)


@inlined
def _add_run(
    theta: Array, rows: Array, values: Array, steps: Array, span: tuple[int, int, int, int]
) -> None:
    """Add `steps[k]` times the run's k-th term to theta. Zeros must follow the last step."""
    start, stop, offset, width = span
    done = 0
    while width - done > 24:
        add_rows(theta, rows, values, steps, start, stop, offset + done, done, 32)
        done += 32
    if width - done > 8:
        add_rows(theta, rows, values, steps, start, stop, offset + done, done, 16)
        done += 16
    if width - done > 4:
        add_rows(theta, rows, values, steps, start, stop, offset + done, done, 8)
    elif width - done > 1:
        add_rows(theta, rows, values, steps, start, stop, offset + done, done, 4)
    elif width - done == 1:
        add_rows(theta, rows, values, steps, start, stop, offset + done, done, 1)


@inlined
def _span(runs: Array, run: int, base: int) -> tuple[int, int, int, int]:
    """A run's (start, stop, offset, width), in a state whose entries begin at `base`."""
    return base + runs[run, START], base + runs[run, STOP], runs[run, OFFSET], runs[run, WIDTH]


@kernel
def _largest(f: Factors) -> tuple[int, int]:
    """The most terms, and the most links, of any one state."""
    terms = links = 0
    for state in range(len(f.offsets) - 1):
        last = f.bounds[state + 1, RUNS] - 1
        if last >= f.bounds[state, RUNS]:
            terms = max(terms, f.runs[last, TERM] + f.runs[last, WIDTH])
        links = max(links, f.bounds[state + 1, LINKS] - f.bounds[state, LINKS])
    return terms, links


@kernel
def _sum_links(f: Factors, state: int, terms: Array, sums: Array, out: Array) -> None:
    """From a value for each of a state's terms to their sum for each of its candidates."""
    links = f.links[f.bounds[state, LINKS] : f.bounds[state + 1, LINKS]]
    for link in range(len(links)):
        parent = links[link, PARENT]
        sums[link] = terms[links[link, LINK_TERM]] + (sums[parent] if parent >= 0 else 0)
    for candidate in range(f.offsets[state], f.offsets[state + 1]):
        out[candidate] = sums[f.ends[candidate]]


@kernel
def _spread_links(f: Factors, state: int, weights: Array, sums: Array, terms: Array) -> None:
    """The transpose of `_sum_links`: each term gets the weights of the candidates that have it."""
    links = f.links[f.bounds[state, LINKS] : f.bounds[state + 1, LINKS]]
    sums[: len(links)] = 0
    terms[:] = 0
    for candidate in range(f.offsets[state], f.offsets[state + 1]):
        sums[f.ends[candidate]] += weights[candidate]
    for link in range(len(links) - 1, -1, -1):
        terms[links[link, LINK_TERM]] += sums[link]
        if links[link, PARENT] >= 0:
            sums[links[link, PARENT]] += sums[link]


@kernel
def scores(f: Factors, theta: Array) -> Array:
    """<theta, phi> for every candidate."""
    rows, values, runs, links, _, bounds, offsets = f
    linked = len(links) > 0
    n_terms, n_links = _largest(f) if linked else (0, 0)
    out = np.empty(offsets[-1] + SLACK, theta.dtype)
    terms = np.empty(n_terms + SLACK, theta.dtype) if linked else out
    sums = np.empty(n_links, theta.dtype)
    for state in range(len(offsets) - 1):
        at = 0 if linked else offsets[state]
        for run in range(bounds[state, RUNS], bounds[state + 1, RUNS]):
            span = _span(runs, run, bounds[state, ENTRIES])
            score_run(theta, rows, values, terms, span, at + runs[run, TERM])
        if linked:
            _sum_links(f, state, terms, sums, out)
    return out[: offsets[-1]]


@kernel
def add_features(f: Factors, theta: Array, weights: Array, scales: Array) -> None:
    """theta += scales[state] * weights[candidate] * phi, for every candidate of every state."""
    rows, values, runs, links, _, bounds, offsets = f
    linked = len(links) > 0
    n_terms, n_links = _largest(f)
    terms = np.empty(n_terms, weights.dtype) if linked else weights
    sums = np.empty(n_links, weights.dtype)
    steps = np.zeros(n_terms + SLACK, theta.dtype)
    for state in range(len(offsets) - 1):
        if scales[state] == 0:
            continue
        at = 0 if linked else offsets[state]
        if linked:
            _spread_links(f, state, weights, sums, terms)
        for run in range(bounds[state, RUNS], bounds[state + 1, RUNS]):
            width, first, size = runs[run, WIDTH], at + runs[run, TERM], np.float32(0)
            for k in range(width):
                steps[k] = scales[state] * terms[np.uint32(first + k)]
                size += np.float32(abs(steps[k]))
            for k in range(SLACK):
                steps[np.uint32(width + k)] = 0
            if not size < _NEGLIGIBLE:
                _add_run(theta, rows, values, steps, _span(runs, run, bounds[state, ENTRIES]))


@kernel
def squared_norms(f: Factors) -> Array:
    """The sum of every candidate's squared values, as if no two entries shared an id."""
    linked = len(f.links) > 0
    n_terms, n_links = _largest(f)
    out = np.empty(f.offsets[-1], np.float32)
    terms = np.empty(n_terms, np.float32) if linked else out
    sums = np.empty(n_links, np.float32)
    for state in range(len(f.offsets) - 1):
        at = 0 if linked else f.offsets[state]
        for run in range(f.bounds[state, RUNS], f.bounds[state + 1, RUNS]):
            start, stop, _, width = _span(f.runs, run, f.bounds[state, ENTRIES])
            first = at + f.runs[run, TERM]
            terms[first : first + width] = _squares(f.values, start, stop)
        if linked:
            _sum_links(f, state, terms, sums, out)
    return out


@inlined
def _squares(values: Array, start: int, stop: int) -> float:
    total = np.float32(0)
    for entry in range(np.uint32(start), np.uint32(stop)):
        total += values[entry] * values[entry]
    return total  # type: ignore[return-value]


@inlined
def _find_term(runs: Array, bounds: Array, state: int, term: int, out: Array, at: int) -> None:
    """Write a term's (start, stop, offset) to `out[at]`."""
    low, high = bounds[state, RUNS], bounds[state + 1, RUNS] - 1
    while low < high:
        middle = (low + high + 1) // 2
        if runs[middle, TERM] <= term:
            low = middle
        else:
            high = middle - 1
    out[at, START] = bounds[state, ENTRIES] + runs[low, START]
    out[at, STOP] = bounds[state, ENTRIES] + runs[low, STOP]
    out[at, OFFSET] = runs[low, OFFSET] + term - runs[low, TERM]


@kernel
def terms_of(f: Factors, states: Array, candidates: Array) -> tuple[Array, Array]:
    """The (start, stop, offset) of these candidates' terms, and where each candidate's begin.

    Candidate -1 has no terms.
    """
    _, _, runs, links, ends, bounds, offsets = f
    starts = np.zeros(len(candidates) + 1, np.int64)
    for i, candidate in enumerate(candidates):
        count = int(candidate >= 0)
        if count and len(links):
            base, link = bounds[states[i], LINKS], ends[candidate]
            while links[base + link, PARENT] >= 0:
                link, count = links[base + link, PARENT], count + 1
        starts[i + 1] = starts[i] + count
    found = np.empty((starts[-1], 3), np.uint32)
    for i, candidate in enumerate(candidates):
        state = states[i]
        if candidate >= 0 and len(links):
            base, link = bounds[state, LINKS], ends[candidate]
            for at in range(starts[i], starts[i + 1]):
                _find_term(runs, bounds, state, links[base + link, LINK_TERM], found, at)
                link = links[base + link, PARENT]
        elif candidate >= 0:
            _find_term(runs, bounds, state, candidate - offsets[state], found, starts[i])
    return found, starts


@kernel
def regress(
    f: Factors, theta: Array, chosen: Array, targets: Array, rate: float, normalise: bool
) -> None:
    """One least-squares step on each state's `chosen` candidate, skipping NaN targets.

    Each step sees the ones before it, so a batch is as stable as a single episode.
    """
    rows, values = f.rows, f.values
    terms, starts = terms_of(f, np.arange(len(chosen)), chosen)
    for state in range(len(chosen)):
        score = norm = np.float32(0)
        for term in range(starts[state], starts[state + 1]):
            offset = terms[term, OFFSET]
            for entry in range(terms[term, START], terms[term, STOP]):
                score += values[entry] * theta[np.uint32(rows[entry]) + offset]
                norm += values[entry] * values[entry]
        if norm == 0 or np.isnan(targets[state]):
            continue
        step = np.float32(rate * (targets[state] - score) / (norm if normalise else 1))
        for term in range(starts[state], starts[state + 1]):
            offset = terms[term, OFFSET]
            for entry in range(terms[term, START], terms[term, STOP]):
                theta[np.uint32(rows[entry]) + offset] += step * values[entry]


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
