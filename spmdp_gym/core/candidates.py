"""The observation: the legal actions of a state, each with its sparse features phi(s, a)."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from .. import features
from ..errors import InputError
from ..features.factors import Factors, cut, join
from ..features.ids import FeatureSpace

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

DIVERGED = "Lower the rate (try a tenth), set normalise=true, or scale down large feature values."


class Choice(NamedTuple):
    """One candidate of each state in a batch. Each array has an entry for each state.

    A state without candidates has the index -1, the action -1 and the value 0.
    """

    candidates: "CandidateBatch"  # The states.
    indices: np.ndarray  # The chosen candidates' positions in flat arrays, such as the scores.
    actions: np.ndarray  # Their action ids, to pass to `step`.
    values: np.ndarray  # Their scores.

    def flat(self, values: Any) -> np.ndarray:
        """For every candidate: its state's entry of `values` if it was chosen, and otherwise 0."""
        flat = np.zeros(len(self.candidates.actions) + 1, np.float32)  # Index -1 gets the last.
        flat[self.indices] = values
        return flat[:-1]


class _Snapshot:
    """Candidates in compact form. Later steps of the env never change them."""

    __slots__ = ("_actions", "_factors", "_space", "clock")

    def __init__(
        self, factors: Factors, actions: np.ndarray, space: FeatureSpace, clock: Any = None
    ) -> None:
        self._factors = factors
        self._actions = actions
        self._space = space
        # [states, 2] How many decisions each episode has in all, and how many are taken. None
        # unless the input alone fixes that number. The `dense/` ids show it.
        self.clock = clock

    @property
    def actions(self) -> np.ndarray:
        """The legal action ids, ascending within a state. Other arrays follow this order."""
        return _read_only(self._actions)

    @property
    def factors(self) -> Factors:
        """The compact form, for kernels and wrappers. Never write to it."""
        return self._factors

    @property
    def space(self) -> FeatureSpace:
        """The meaning of the feature ids."""
        return self._space

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """<theta, phi(s, a)> for every candidate."""
        if not _is_native(theta):
            theta = np.ascontiguousarray(theta, np.float64)
        return features.kernels.scores(self._factors, self._space.sized(theta))

    def add_features(self, theta: np.ndarray, weights: Any, scales: Any = None) -> None:
        """Add weights[k] * phi(s, a_k) to `theta` in place, times `scales[s]` if given."""
        n_states = len(self._factors.offsets) - 1
        scales = np.ones(n_states, np.float32) if scales is None else scales
        features.kernels.add_features(
            self._factors,
            self._writable(theta),
            _vector("weights", weights, len(self._actions), theta.dtype),
            _vector("scales", scales, n_states, np.float32),
        )

    def squared_norms(self) -> np.ndarray:
        """|phi(s, a)|^2 for every candidate, as if no two of its features shared an id."""
        return features.kernels.squared_norms(self._factors)

    def to_csr(self) -> "csr_matrix":
        """The feature vectors as a matrix with one row for each candidate."""
        from scipy.sparse import csr_matrix

        counts = np.diff(self._factors.offsets)
        states = np.repeat(np.arange(len(counts)), counts)
        parts = features.terms.expand(self._factors, states, np.arange(len(states)))
        matrix = csr_matrix(parts, shape=(len(states), self._space.n_features))
        matrix.sum_duplicates()
        return matrix

    def _writable(self, theta: np.ndarray) -> np.ndarray:
        if not (_is_native(theta) and theta.flags.writeable):
            raise InputError("theta must be a writable, contiguous float32 or float64 array.")
        return self._space.sized(theta)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        ours, theirs = (self._actions, *self._factors), (other._actions, *other._factors)
        return self._space == other._space and all(map(np.array_equal, ours, theirs))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._factors, self._actions, self._space, self.clock)

    def __deepcopy__(self, memo: object) -> "_Snapshot":
        return self


class Candidates(_Snapshot, Mapping[int, dict[int, float]]):
    """One state: an immutable mapping from each legal action to `{feature id: value}`.

    Dictionaries are built only when asked for; `scores` and `add_features` need none.
    """

    __slots__ = ("episode",)

    def __init__(
        self,
        factors: Factors,
        actions: np.ndarray,
        space: FeatureSpace,
        clock: Any = None,
        episode: Any = None,
    ) -> None:
        self._factors = factors
        self._actions = actions
        self._space = space
        self.clock = clock
        # How a single env reached this state: (problem, input, actions, how many of them were
        # played). `problem.rebuilt` replays it. Pickling drops it.
        self.episode = episode

    def __getitem__(self, action: int) -> dict[int, float]:
        index = self._index(action)
        if index < 0:
            raise KeyError(action)
        values, ids, _ = features.terms.expand(self._factors, np.array([0]), np.array([index]))
        phi = dict(zip(ids.tolist(), values.tolist(), strict=True))
        if len(phi) < len(ids):  # Hashed ids collided.
            phi = dict.fromkeys(phi, 0.0)
            for feature, value in zip(ids.tolist(), values.tolist(), strict=True):
                phi[feature] += value
        return phi

    def __contains__(self, action: object) -> bool:
        return self._index(action) >= 0

    def __iter__(self) -> Iterator[int]:
        return iter(self._actions.tolist())

    def __len__(self) -> int:
        return len(self._actions)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Candidates):
            return _Snapshot.__eq__(self, other)
        return isinstance(other, Mapping) and dict(self) == dict(other)

    def __repr__(self) -> str:
        return f"Candidates({len(self)} actions, {self._space.n_features} feature ids)"

    def _index(self, action: Any) -> int:
        try:
            action = operator.index(action)
        except TypeError:
            return -1
        index = int(self._actions.searchsorted(action))
        return index if index < len(self._actions) and self._actions[index] == action else -1


class CandidateBatch(_Snapshot, Sequence[Candidates]):
    """N states: a lazy sequence of `Candidates`, with flat arrays over all their candidates.

    State i owns `offsets[i]:offsets[i + 1]` of `actions`, `scores(theta)` and the like.
    """

    __slots__ = ()

    @classmethod
    def of(cls, states: Sequence[_Snapshot]) -> "CandidateBatch":
        """Join observations, such as those of a synchronous vector env, into one batch."""
        if len({state._space for state in states}) != 1:
            raise InputError("A batch needs one or more observations, all of one vocabulary.")
        actions = np.concatenate([state._actions for state in states])
        clocks = [state.clock for state in states if state.clock is not None]
        clock = np.concatenate(clocks) if len(clocks) == len(states) else None
        return cls(join([state._factors for state in states]), actions, states[0]._space, clock)

    @property
    def offsets(self) -> np.ndarray:
        """Where each state's candidates begin, and then their total."""
        return _read_only(self._factors.offsets)

    def argmax(self, scores: Any) -> Choice:
        """Each state's candidate with the highest score. Among equals, the lowest action id."""
        kernels, scores = features.selection, self._flat("scores", scores)
        if kernels.has_nan(scores):
            raise _wild_scores()
        return self._chosen(scores, kernels.argmax(scores, self._factors.offsets))

    def softmax(self, scores: Any, temperature: float = 1.0) -> np.ndarray:
        """Each candidate's probability in its state, in proportion to exp(score / temperature)."""
        return self._gibbs(self._flat("scores", scores), temperature)

    def _gibbs(self, scores: np.ndarray, temperature: float) -> np.ndarray:
        coldness = _inverse(temperature)
        probabilities, sane = features.selection.softmax(scores, self._factors.offsets, coldness)
        if not sane:
            raise _wild_scores()
        return probabilities

    def sample(
        self,
        scores: Any,
        rng: np.random.Generator,
        temperature: float = 1.0,
        *,
        probabilities: Any = None,
    ) -> Choice:
        """A random candidate of each state, drawn from `softmax(scores, temperature)`.

        To draw from another policy, such as an epsilon-greedy one, pass its `probabilities`.
        """
        scores, offsets = self._flat("scores", scores), self._factors.offsets
        uniforms = rng.random(len(offsets) - 1)
        if probabilities is None:
            probabilities = self._gibbs(scores, temperature)
        else:
            probabilities = self._flat("probabilities", probabilities)
            if features.selection.has_nan(probabilities):
                raise InputError("probabilities has a NaN.")
        return self._chosen(scores, features.selection.draw(probabilities, offsets, uniforms))

    def totals(self, values: Any) -> np.ndarray:
        """The sum of `values` over each state's candidates. So `totals(pi * q)` is the expected
        value of each state under the policy `pi`."""
        return features.selection.totals(self._flat("values", values), self._factors.offsets)

    def _flat(self, name: str, values: Any) -> np.ndarray:
        """One float32 or float64 for each candidate."""
        if _is_native(values) and values.shape == self._actions.shape:
            return values
        return _vector(name, values, len(self._actions), np.float64)

    def _chosen(self, scores: np.ndarray, indices: np.ndarray) -> Choice:
        return Choice(self, indices, *features.selection.gather(self.actions, scores, indices))

    def regress(
        self,
        theta: np.ndarray,
        chosen: Any,
        targets: Any,
        rate: float,
        normalise: bool,
        errors: np.ndarray | None = None,
    ) -> None:
        """Move the score of one candidate in each state towards that state's target.

        `chosen` is a choice's `indices`. For one state after another, in place:
        theta += rate * (target - <theta, phi>) * phi. Each state sees the updates of those before
        it, so a large batch is as stable as a single episode. `normalise` divides each update by
        |phi|^2. A state is skipped if its index is -1 or its target is NaN.

        For AdaGrad, always pass the same `errors`, which start as `np.zeros_like(theta)`. They add
        up the squared errors of each fact about the state, and its steps shrink as they grow.
        """
        count, theta = len(self), self._writable(theta)
        chosen = _vector("chosen", chosen, count, np.int64)
        targets = _vector("targets", targets, count, np.float64)
        errors = theta[:0] if errors is None else self._writable(errors)
        rule = float(rate), bool(normalise)
        if not features.terms.regress(self._factors, theta, errors, chosen, targets, rule):
            raise InputError("Each chosen index must be one of its own state's candidates, or -1.")

    def reinforce(
        self,
        theta: np.ndarray,
        advantages: Any,
        rate: float,
        normalise: bool,
        errors: np.ndarray | None = None,
        *,
        entropy: float = 0.0,
    ) -> None:
        """Make candidates more or less likely under pi = softmax(scores), by their `advantages`.

        For one state after another, in place, with H the entropy of pi:
        theta += rate * grad (the sum over a of advantages[a] * log pi(a | s) + entropy * H).
        Give 0 for the candidates that were not played. The rest is as in `regress`.
        """
        theta = self._writable(theta)
        advantages = _vector("advantages", advantages, len(self._actions), np.float32)
        errors = theta[:0] if errors is None else self._writable(errors)
        rule = float(rate), float(entropy), bool(normalise)
        if not features.selection.reinforce(self._factors, theta, errors, advantages, rule):
            raise _wild_scores()

    @overload
    def __getitem__(self, index: int) -> Candidates: ...
    @overload
    def __getitem__(self, index: slice) -> list[Candidates]: ...
    def __getitem__(self, index: int | slice) -> Candidates | list[Candidates]:
        if isinstance(index, slice):
            return [self[state] for state in range(len(self))[index]]
        state = range(len(self))[index]
        first, last = self._factors.offsets[state : state + 2]
        clock = None if self.clock is None else self.clock[state : state + 1]
        return Candidates(cut(self._factors, state), self._actions[first:last], self._space, clock)

    def __len__(self) -> int:
        return len(self._factors.offsets) - 1

    def __repr__(self) -> str:
        return f"CandidateBatch({len(self)} states, {len(self._actions)} candidates)"


def _is_native(theta: Any) -> bool:
    """Whether kernels can use `theta` as it is."""
    return (
        isinstance(theta, np.ndarray)
        and theta.dtype.char in "fd"
        and theta.dtype.isnative
        and theta.flags.c_contiguous
    )


def _inverse(temperature: float) -> float:
    if not temperature > 0:
        raise InputError(f"temperature must be above 0, not {temperature}. Use argmax for 0.")
    return 1 / temperature


def _wild_scores() -> InputError:
    return InputError(f"A score is NaN or huge, as when the weights have diverged. {DIVERGED}")


def _vector(name: str, values: Any, size: int, dtype: Any) -> np.ndarray:
    array: np.ndarray = np.ascontiguousarray(values, dtype)
    if array.shape != (size,):
        raise InputError(f"{name} has shape {array.shape}, but ({size},) is needed.")
    return array


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view
