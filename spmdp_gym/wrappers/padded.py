"""`PaddedCandidates`: every action's features in arrays of a fixed shape.

The arrays are those of `features/factors.py`, which explains entries, runs and links. Their default
lengths are measured by playing some training examples at random.
"""

import math
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..core.candidates import CandidateBatch
from ..core.envs.single import StructuredEnv
from ..core.problem import Examples, Problem
from ..core.settings import check_count
from ..errors import InputError
from ..features.factors import (
    ENTRIES,
    LINK_TERM,
    LINKS,
    NO_ENDS,
    OFFSET,
    PARENT,
    RUNS,
    START,
    STOP,
    TERM,
    WIDTH,
    Factors,
)
from ..features.ids import MAX_FEATURES, SLACK, FeatureSpace
from ..features.intrinsics import copy_items
from ..features.jit import kernel
from .arrays import (
    ArrayBuilder,
    ArrayWrapper,
    as_candidates,
    features_of,
    inner_env_with_candidates,
    random_play,
    with_vocabulary,
)
from .dense import LARGEST

Array = np.ndarray

_EPISODES = 64  # How many episodes of random play measure the default lengths.
_HEADROOM = 1.5
# Caps the growth on trees, whose `max_actions` is a worst case, up to 30 times what play reaches.
_MOST_LINKED_GROWTH = 4


class Capacity(NamedTuple):
    """The room for one state. The fields are in the order of the columns of `Factors.bounds`."""

    max_entries: int
    max_runs: int
    max_links: int


class Padded(NamedTuple):
    """N observations. Each field is a key of the `Dict`. All are int32, except `row_values`."""

    rows: Array  # [N, max_entries]
    row_values: Array  # [N, max_entries] float32. Libraries reserve the key `values`.
    runs: Array  # [N, max_runs * 5] Flat, or libraries would mistake it for a picture.
    links: Array  # [N, max_links * 2]
    ends: Array  # [N, max_actions] An action's last link, or its term if none. -1 if illegal.
    counts: Array  # [N, 3] How many entries, runs and links are in use. The rest are 0.


class PaddedBuilder(ArrayBuilder):
    """Copies each state's factors to the front of arrays of zeros."""

    def __init__(self, env: Any, **settings: int | None) -> None:
        inner = inner_env_with_candidates(env, "PaddedCandidates")
        chosen = {k: check_count(k, size) for k, size in settings.items() if size is not None}
        if len(chosen) < len(Capacity._fields):
            chosen = _default_sizes(inner)._asdict() | chosen
        self.sizes = entries, runs, links = Capacity(**chosen)
        self._n_actions, self._too_many = inner.max_actions, inner.too_many_actions
        features = inner.problem.space
        boxes: dict[str, Any] = {
            "rows": spaces.Box(0, features.n_features, (entries,), np.int32),
            "row_values": spaces.Box(-LARGEST, LARGEST, (entries,), np.float32),
            "runs": spaces.Box(0, MAX_FEATURES, (runs * 5,), np.int32),
            "links": spaces.Box(-1, MAX_FEATURES, (links * 2,), np.int32),
            "ends": spaces.Box(-1, MAX_FEATURES, (self._n_actions,), np.int32),
            "counts": spaces.Box(0, np.array(self.sizes, np.int32), (3,), np.int32),
        }
        self.space = with_vocabulary(spaces.Dict(boxes), features)
        self._shapes = [(box.shape[0], box.dtype) for box in boxes.values()]

    def one(self, observation: Any, mask: Any) -> dict[str, Array]:
        return {key: array[0] for key, array in self.many(observation).items()}

    def many(self, observations: Any, masks: Any = None) -> dict[str, Array]:
        states = as_candidates(observations)
        factors, actions = states.factors, states.actions.astype(np.int32)
        n_states = len(factors.offsets) - 1
        out = Padded(*(np.zeros((n_states, size), dtype) for size, dtype in self._shapes))
        if not _pad(factors, actions, out):
            raise self._overflow(factors, actions)
        return out._asdict()

    def _overflow(self, factors: Factors, actions: Array) -> InputError:
        needs = np.diff(factors.bounds, axis=0).max(axis=0).tolist()
        for name, size, needed in zip(Capacity._fields, self.sizes, needs, strict=True):
            if needed > size:
                return InputError(
                    f"This state has {needed} {name.removeprefix('max_')}, but PaddedCandidates "
                    f"has room for {size}. Set {name}={needed} or more."
                )
        return self._too_many(int(actions.max()))


class PaddedCandidates(ArrayWrapper):
    """A flat `Dict` of one-dimensional arrays that holds every candidate's features, for any task.

    The `max_` sizes set the arrays' lengths. By default they are measured on the training examples,
    with room to spare. If a state does not fit, an error says which size to increase. `unpad` turns
    the arrays back into candidates.

    A feature's id is a *row*, such as "the word is Paris", plus an *offset* for the action. What
    the actions share is stored once:

    - `rows`, `row_values`: each *entry's* row and value.
    - `runs`: five numbers for each run, (start, stop, offset, width, its first term's number). Its
      *term* k is the vector with the entries from start to stop, at the ids `row + offset + k`.
    - `links`: (term, previous link) for each link, with -1 for none. An action's features are the
      sum of the terms on its chain of links.
    - `ends`: each action's last link, or its only term if there are no links, or -1 if illegal.
    - `counts`: how many entries, runs and links are in use.

    For a `TaskEnv`, give the test env the training env's `sizes`.
    """

    builder_class = PaddedBuilder
    builder: PaddedBuilder

    def __init__(
        self,
        env: Any,
        *,
        max_entries: int | None = None,
        max_runs: int | None = None,
        max_links: int | None = None,
    ) -> None:
        super().__init__(env, max_entries=max_entries, max_runs=max_runs, max_links=max_links)

    @property
    def sizes(self) -> dict[str, int]:
        """The keyword arguments that give another env the same shapes."""
        return self.builder.sizes._asdict()


def unpad(observations: Mapping[str, Any], space: spaces.Space[Any]) -> CandidateBatch:
    """The candidates in one or more observations of a `PaddedCandidates` env.

    `space` is the observation space of a single env, or a stored copy of it such as a Minari
    dataset has. The arrays may have been cast to floats.
    """
    features = features_of(space) or _stored_features(space)
    if features is None or not set(Padded._fields) <= set(observations):
        raise InputError("unpad needs a PaddedCandidates env's observations and observation_space.")
    arrays = []
    for key in Padded._fields:
        array = np.asarray(observations[key], np.float32 if key == "row_values" else np.int32)
        arrays.append(np.require(array.reshape(-1, array.shape[-1]), requirements=("C", "W")))
    padded = Padded(*arrays)
    shapes_agree = padded.rows.shape == padded.row_values.shape and padded.counts.shape[1] == 3
    if not (
        shapes_agree and len(set(map(len, padded))) == 1 and _is_sound(padded, features.n_features)
    ):
        raise InputError(
            "These arrays have changed since PaddedCandidates made them. They hold feature ids, "
            "so no wrapper may normalise, stack or rescale them."
        )
    *parts, actions = _unpad(padded)
    factors = Factors._make(parts)
    if not len(factors.links):
        factors = factors._replace(ends=NO_ENDS)
    return CandidateBatch(factors, actions, features)


def _stored_features(space: Any) -> FeatureSpace | None:
    """The features of a space that was stored as JSON. It lost its vocabulary, but has bounds."""
    if not (isinstance(space, spaces.Dict) and set(Padded._fields) <= set(space.keys())):
        return None
    rows: Any = space["rows"]
    return FeatureSpace(int(rows.high.max()), 1, False, "unknown")


# Envs of a built-in corpus share their problem, so that many copies are measured once.
_MEASURED: weakref.WeakKeyDictionary[Problem, list[int]] = weakref.WeakKeyDictionary()


def _default_sizes(inner: StructuredEnv) -> Capacity:
    """The largest sizes that play meets, scaled up to `max_actions` actions, plus headroom."""
    if inner.problem not in _MEASURED:
        _MEASURED[inner.problem] = _largest(inner.problem, _training_inputs(inner))
    *seen, n_candidates = _MEASURED[inner.problem]
    growth = max(1.0, inner.max_actions / n_candidates)
    if seen[LINKS]:
        growth = min(growth, _MOST_LINKED_GROWTH)
    return Capacity(*(_rounded(size * growth * _HEADROOM) for size in seen))


def _training_inputs(inner: StructuredEnv) -> Examples:
    """A sample of inputs, from the train split if possible, so that all splits get equal sizes."""
    examples = inner.splits.train if inner.splits else inner.examples
    count = len(examples)
    chosen = np.linspace(0, count - 1, min(count, _EPISODES)).astype(int)
    return Examples(examples.take(chosen).inputs)


def _largest(problem: Problem, examples: Examples) -> list[int]:
    """The most entries, runs, links and candidates in any state that random play meets."""
    largest = np.array([0, 0, 0, 1])
    for states in random_play(problem, examples, np.random.default_rng(0)):
        sizes = np.diff(np.column_stack([states.factors.bounds, states.offsets]), axis=0)
        largest = np.maximum(largest, sizes.max(axis=0))
    return largest.tolist()


def _rounded(size: float) -> int:
    """Round up to a power of two, so that envs with similar examples mostly get equal sizes."""
    return 2 ** math.ceil(math.log2(max(size, 1)))


@kernel
def _room(p: Padded) -> tuple[int, int, int]:
    return p.rows.shape[1], p.runs.shape[1] // 5, p.links.shape[1] // 2


@kernel
def _pad(f: Factors, actions: Array, out: Padded) -> bool:
    """Copy each state into its row of `out`. Returns False if a state does not fit."""
    runs, links, room = f.runs.ravel(), f.links.ravel(), _room(out)
    for state in range(len(out.counts)):
        low, counts, ends = f.bounds[state], out.counts[state], out.ends[state]
        for column in range(3):
            counts[column] = f.bounds[state + 1, column] - low[column]
            if counts[column] > room[column]:
                return False
        copy_items(out.rows[state], 0, f.rows, low[ENTRIES], counts[ENTRIES])
        copy_items(out.row_values[state], 0, f.values, low[ENTRIES], counts[ENTRIES])
        copy_items(out.runs[state], 0, runs, low[RUNS] * 5, counts[RUNS] * 5)
        copy_items(out.links[state], 0, links, low[LINKS] * 2, counts[LINKS] * 2)
        for action in range(len(ends)):
            ends[action] = -1
        for k in range(f.offsets[state], f.offsets[state + 1]):
            if actions[k] >= len(ends):
                return False
            ends[actions[k]] = f.ends[k] if len(links) else k - f.offsets[state]
    return True


@kernel
def _is_sound(p: Padded, n_features: int) -> bool:
    """Whether the scoring kernels, which check no bounds, would stay inside their arrays."""
    room, linked = _room(p), False
    for state in range(len(p.counts)):
        linked |= p.counts[state, LINKS] > 0
    for state in range(len(p.counts)):
        counts, runs, links = p.counts[state], p.runs[state], p.links[state]
        for column in range(3):
            if not 0 <= counts[column] <= room[column]:
                return False
        sound, n_terms, reach, n_candidates = True, 0, 0, 0
        for at in range(0, counts[RUNS] * 5, 5):
            sound &= 0 <= runs[at + START] <= runs[at + STOP] <= counts[ENTRIES]
            sound &= runs[at + OFFSET] >= 0 and runs[at + WIDTH] >= 0
            sound &= runs[at + TERM] == n_terms
            n_terms += runs[at + WIDTH]
            reach = max(reach, runs[at + OFFSET] + runs[at + WIDTH] + SLACK)
        for row in p.rows[state, : counts[ENTRIES]]:
            sound &= 0 <= row <= n_features - reach
        for link in range(counts[LINKS]):
            sound &= 0 <= links[2 * link + LINK_TERM] < n_terms
            sound &= -1 <= links[2 * link + PARENT] < link
        for end in p.ends[state]:
            if end >= 0:
                sound &= end < counts[LINKS] if linked else end == n_candidates
                n_candidates += 1
        if not (sound and n_terms <= MAX_FEATURES and (linked or n_terms == n_candidates)):
            return False
    return True


@kernel
def _unpad(p: Padded) -> tuple[Array, ...]:
    """The arrays of `Factors`, and the actions."""
    n_states = len(p.counts)
    bounds, offsets = np.zeros((n_states + 1, 3), np.int32), np.zeros(n_states + 1, np.int32)
    for state in range(n_states):
        for column in range(3):
            bounds[state + 1, column] = bounds[state, column] + p.counts[state, column]
        n_legal = 0
        for action in range(p.ends.shape[1]):
            n_legal += p.ends[state, action] >= 0
        offsets[state + 1] = offsets[state] + n_legal
    total = bounds[-1]
    rows, values = np.empty(total[ENTRIES], np.int32), np.empty(total[ENTRIES], np.float32)
    runs, links = np.empty((total[RUNS], 5), np.int32), np.empty((total[LINKS], 2), np.int32)
    ends, actions = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int32)
    for state in range(n_states):
        low, counts, at = bounds[state], p.counts[state], np.int64(offsets[state])
        copy_items(rows, low[ENTRIES], p.rows[state], 0, counts[ENTRIES])
        copy_items(values, low[ENTRIES], p.row_values[state], 0, counts[ENTRIES])
        copy_items(runs, low[RUNS] * 5, p.runs[state], 0, counts[RUNS] * 5)
        copy_items(links, low[LINKS] * 2, p.links[state], 0, counts[LINKS] * 2)
        for action in range(p.ends.shape[1]):
            if p.ends[state, action] >= 0:
                ends[at], actions[at] = p.ends[state, action], action
                at += 1
    return rows, values, runs, links, ends, bounds, offsets, actions
