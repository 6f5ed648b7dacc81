"""Scoring and updating all of a state's candidates, without ever building a feature vector."""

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
from .ids import SLACK
from .intrinsics import add_rows, sum_rows
from .jit import inner, kernel

Array = np.ndarray

# A step this small is lost in float32 next to any weight that matters.
_NEGLIGIBLE = 1e-9


class Room(NamedTuple):
    """Scratch arrays that are large enough for any one state, in the dtype of theta."""

    terms: Array  # A value for each term, and `SLACK`.
    sums: Array  # A value for each link.
    steps: Array  # As `terms`.


@inner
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


@inner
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


@inner
def span_of(runs: Array, run: Any, base: int) -> tuple[int, int, int, int]:
    """A run's (start, stop, offset, width), in a state whose entries begin at `base`."""
    return base + runs[run, START], base + runs[run, STOP], runs[run, OFFSET], runs[run, WIDTH]


@inner
def _largest(f: Factors) -> tuple[int, int]:
    """The most terms, and the most links, of any one state."""
    terms = links = 0
    for state in range(len(f.offsets) - 1):
        last = f.bounds[state + 1, RUNS] - 1
        if last >= f.bounds[state, RUNS]:
            terms = max(terms, f.runs[last, TERM] + f.runs[last, WIDTH])
        links = max(links, f.bounds[state + 1, LINKS] - f.bounds[state, LINKS])
    return terms, links


@inner
def _sum_links(f: Factors, state: int, terms: Array, sums: Array, out: Array) -> None:
    """Given a value for each term of a state, sum the terms of each candidate."""
    links = f.links[f.bounds[state, LINKS] : f.bounds[state + 1, LINKS]]
    total = np.float32(0)
    for link in range(len(links)):
        parent = links[link, PARENT]
        if parent != link - 1:  # Most links follow their parent, whose sum is still in a register.
            total = sums[np.uint32(parent)] if parent >= 0 else np.float32(0)
        total += terms[np.uint32(links[link, LINK_TERM])]
        sums[link] = total
    for candidate in range(np.uint32(f.offsets[state]), np.uint32(f.offsets[state + 1])):
        out[candidate] = sums[np.uint32(f.ends[candidate])]


@inner
def _spread_links(f: Factors, state: int, weights: Array, at: int, room: Room) -> None:
    """The transpose of `_sum_links`: each term gets the weights of the candidates that have it."""
    terms, sums, _ = room
    links = f.links[f.bounds[state, LINKS] : f.bounds[state + 1, LINKS]]
    for link in range(len(links)):
        sums[link] = 0
    for term in range(len(terms)):
        terms[term] = 0
    for k in range(f.offsets[state + 1] - f.offsets[state]):
        sums[np.uint32(f.ends[np.uint32(f.offsets[state] + k)])] += weights[np.uint32(at + k)]
    for link in range(len(links) - 1, -1, -1):
        terms[links[link, LINK_TERM]] += sums[link]
        if links[link, PARENT] >= 0:
            sums[links[link, PARENT]] += sums[link]


@kernel
def make_room(f: Factors, theta: Array) -> Room:
    """Allocate the scratch arrays for `score_state` and `add_state`."""
    n_terms, n_links = _largest(f)
    terms, steps = np.empty(n_terms + SLACK, theta.dtype), np.empty(n_terms + SLACK, theta.dtype)
    return Room(terms, np.empty(n_links, theta.dtype), steps)


@inner
def score_state(f: Factors, state: int, theta: Array, room: Room, out: Array) -> None:
    """Write one state's scores to their flat places in `out`, and overwrite `SLACK` after them."""
    rows, values, runs, links, _, bounds, offsets = f
    terms, at = (room.terms, 0) if len(links) else (out, offsets[state])
    for run in range(np.uint32(bounds[state, RUNS]), np.uint32(bounds[state + 1, RUNS])):
        span = span_of(runs, run, bounds[state, ENTRIES])
        score_run(theta, rows, values, terms, span, at + runs[run, TERM])
    if len(links):
        _sum_links(f, state, terms, room.sums, out)


@inner
def add_state(
    f: Factors, state: int, theta: Array, room: Room, weights: Array, at: int, scale: Any
) -> None:
    """theta += scale * weights[at + k] * phi, for each k-th candidate of one state."""
    rows, values, runs, links, _, bounds, _ = f
    if len(links):
        _spread_links(f, state, weights, at, room)
        weights, at = room.terms, 0
    steps = room.steps
    for run in range(np.uint32(bounds[state, RUNS]), np.uint32(bounds[state + 1, RUNS])):
        width, first, size = runs[run, WIDTH], at + runs[run, TERM], np.float32(0)
        for k in range(width):
            steps[k] = scale * weights[np.uint32(first + k)]
            size += np.float32(abs(steps[k]))
        for k in range(SLACK):
            steps[np.uint32(width + k)] = 0
        if not size < _NEGLIGIBLE:
            _add_run(theta, rows, values, steps, span_of(runs, run, bounds[state, ENTRIES]))


@inner
def _score_all(f: Factors, theta: Array, room: Room, out: Array) -> None:
    for state in range(len(f.offsets) - 1):
        score_state(f, state, theta, room, out)


@kernel
def scores(f: Factors, theta: Array) -> Array:
    """<theta, phi> for every candidate."""
    out = np.empty(f.offsets[-1] + SLACK, theta.dtype)
    _score_all(f, theta, make_room(f, theta), out)
    return out[: f.offsets[-1]]


@inner
def _add_all(f: Factors, theta: Array, room: Room, weights: Array, scales: Array) -> None:
    for state in range(len(f.offsets) - 1):
        if scales[state] != 0:
            add_state(f, state, theta, room, weights, f.offsets[state], scales[state])


@kernel
def add_features(f: Factors, theta: Array, weights: Array, scales: Array) -> None:
    """theta += scales[state] * weights[candidate] * phi, for every candidate of every state."""
    _add_all(f, theta, make_room(f, theta), weights, scales)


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
            start, stop, _, width = span_of(f.runs, run, f.bounds[state, ENTRIES])
            first = at + f.runs[run, TERM]
            terms[first : first + width] = products(f.values, f.values, start, stop)
        if linked:
            _sum_links(f, state, terms, sums, out)
    return out


@inner
def products(values: Array, others: Array, start: int, stop: int) -> float:
    """The sum of value * other over these entries."""
    total = np.float32(0)
    for entry in range(np.uint32(start), np.uint32(stop)):
        total += values[entry] * others[entry]
    return total  # type: ignore[return-value]
