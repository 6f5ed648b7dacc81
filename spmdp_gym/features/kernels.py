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
from .intrinsics import add_rows, prefetch, sum_rows
from .jit import in_place, inner

Array = np.ndarray

# A step this small is lost in float32 next to any weight that matters.
_NEGLIGIBLE = 1e-9
_CACHED = 2**20  # So many weights are read quickly enough without being fetched ahead.
_AHEAD = 3  # States.


class Room(NamedTuple):
    """Scratch arrays that are large enough for any one state, in the dtype of theta."""

    terms: Array  # A value for each term, and `SLACK`.
    sums: Any  # A value for each link. Without links it is None, so their code is not compiled.
    steps: Array  # As `terms`.


@inner
def score_run(
    theta: Array, rows: Array, values: Array, out: Array, span: tuple[Any, ...], at: int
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


@in_place
def _largest(runs: Array, bounds: Array) -> tuple[int, int]:
    """The most terms, and the most links, of any one state."""
    terms = links = 0
    for state in range(len(bounds) - 1):
        last = bounds[state + 1, RUNS] - 1
        if last >= bounds[state, RUNS]:
            terms = max(terms, runs[last, TERM] + runs[last, WIDTH])
        links = max(links, bounds[state + 1, LINKS] - bounds[state, LINKS])
    return terms, links


@inner
def _sum_links(f: Factors, state: int, terms: Array, sums: Array | None, out: Array) -> None:
    """Given a value for each term of a state, sum the terms of each candidate."""
    if sums is None:
        return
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
def _spread_links(f: Factors, state: int, weights: Array, terms: Array, sums: Array | None) -> None:
    """The transpose of `_sum_links`: each term gets the weights of the candidates that have it."""
    if sums is None:
        return
    links = f.links[f.bounds[state, LINKS] : f.bounds[state + 1, LINKS]]
    ends = f.ends[f.offsets[state] : f.offsets[state + 1]]
    for k in range(len(links)):
        sums[k] = 0
    for k in range(len(terms)):
        terms[k] = 0
    for k in range(len(ends)):
        sums[np.uint32(ends[k])] += weights[k]
    below = np.float32(0)  # The next link's sum, if that link is this one's child, as most are.
    for back in range(len(links)):
        link = np.uint32(len(links) - 1 - back)
        total, parent = sums[link] + below, links[link, PARENT]
        terms[np.uint32(links[link, LINK_TERM])] += total
        below = total if parent == link - 1 else np.float32(0)
        if 0 <= parent < link - 1:
            sums[np.uint32(parent)] += total


def room_for(f: Factors, theta: Array) -> Room:
    """Allocate the scratch arrays for `score_state` and `add_state`. `f` must have a candidate."""
    if not len(f.links):
        steps = np.empty(f.offsets.item(-1) + SLACK, theta.dtype)
        return Room(steps, None, steps)
    n_terms, n_links = _largest(f.runs, f.bounds)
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
    f: Factors, state: int, theta: Array, room: Room, weights: Array, at: Any, scale: Any
) -> None:
    """theta += scale * weights[at + k] * phi, for each k-th candidate of one state."""
    rows, values, runs, links, _, bounds, _ = f
    if len(links):
        _spread_links(f, state, weights[at:], room.terms, room.sums)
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
def fetch_rows(f: Factors, state: int, weights: Array) -> None:
    """Start to load the weights of a state's first run, unless all of them fit in the cache."""
    run, base = f.bounds[state, RUNS], f.bounds[state, ENTRIES]
    if len(weights) > _CACHED and run < f.bounds[state + 1, RUNS]:
        for entry in range(
            np.uint32(base + f.runs[run, START]), np.uint32(base + f.runs[run, STOP])
        ):
            prefetch(weights, f.rows[entry])


@in_place
def _score_all(
    f: Factors, theta: Array, terms: Array, sums: Array | None, ahead: int | None, out: Array
) -> None:
    """While it scores a state, it fetches the weights of the one that is `ahead` states later."""
    room = Room(terms, sums, terms)
    for state in range(len(f.offsets) - 1):
        if ahead is not None and state + ahead < len(f.offsets) - 1:
            fetch_rows(f, state + ahead, theta)
        score_state(f, state, theta, room, out)


def scores(f: Factors, theta: Array) -> Array:
    """<theta, phi> for every candidate."""
    count = f.offsets.item(-1)
    out = np.empty(count + SLACK, theta.dtype)
    if len(f.links):
        n_terms, n_links = _largest(f.runs, f.bounds)
        terms, sums = np.empty(n_terms + SLACK, theta.dtype), np.empty(n_links, theta.dtype)
        _score_all(f, theta, terms, sums, None, out)
    elif count:
        _score_all(f, theta, out, None, _AHEAD if len(theta) > _CACHED else None, out)
    return out[:count]


@in_place
def _add_all(
    f: Factors, theta: Array, weights: Array, scales: Array, terms: Array, sums: Any, steps: Array
) -> None:
    room = Room(terms, sums, steps)
    for state in range(len(f.offsets) - 1):
        if scales[state] != 0:
            add_state(f, state, theta, room, weights, np.int64(f.offsets[state]), scales[state])


def add_features(f: Factors, theta: Array, weights: Array, scales: Array) -> None:
    """theta += scales[state] * weights[candidate] * phi, for every candidate of every state."""
    if len(weights):
        _add_all(f, theta, weights, scales, *room_for(f, theta))


@in_place
def _square_all(f: Factors, terms: Array, sums: Array | None, out: Array) -> None:
    for state in range(len(f.offsets) - 1):
        own = out[f.offsets[state] :] if sums is None else terms
        for run in range(f.bounds[state, RUNS], f.bounds[state + 1, RUNS]):
            start, stop, _, width = span_of(f.runs, run, f.bounds[state, ENTRIES])
            first = f.runs[run, TERM]
            own[first : first + width] = products(f.values, f.values, start, stop)
        _sum_links(f, state, terms, sums, out)


def squared_norms(f: Factors) -> Array:
    """The sum of every candidate's squared values, as if no two entries shared an id."""
    out = np.empty(f.offsets.item(-1), np.float32)
    if len(out):
        terms, sums, _ = room_for(f, out)
        _square_all(f, terms, sums, out)
    return out


@inner
def products(values: Array, others: Array, start: int, stop: int) -> float:
    """The sum of value * other over these entries."""
    total = np.float32(0)
    for entry in range(np.uint32(start), np.uint32(stop)):
        total += values[entry] * others[entry]
    return total  # type: ignore[return-value]
