"""`Batch`: N episodes that step together. Learners train on one, and a single env has N = 1."""

import contextlib
import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from ..errors import InputError
from .candidates import CandidateBatch

Transition = tuple[np.ndarray, np.ndarray, np.ndarray]


class Batch(ABC):
    """Each *slot* holds one episode, or is idle. Idle slots have no candidates.

    A family implements the abstract methods and keeps `active` and `loss` current, in place.
    Rewards follow from the loss (the paper's section 3.1). Without gold outputs they mean nothing.
    """

    lack = "this one has none"  # Ends the error that `require` raises.
    # A run turns this on when its episodes start in groups, or on examples that the learner names.
    driven = False
    # Whether a planner is trying actions here. States must then not tell which ones were right.
    searching = False
    # If set, a decoder calls it with each step's candidates and the agent's scores for them.
    on_scores: Callable[[CandidateBatch, np.ndarray], None] | None = None

    def __init__(self, size: int, n_examples: int) -> None:
        self.size = size
        self.n_examples = n_examples
        self.per_episode = False
        self.active = np.zeros(size, np.bool_)
        self.loss = np.zeros(size)  # The loss of each slot's output so far.
        # Times this, one good decision earns about 1. It never depends on the gold output.
        self.reward_scale = np.ones(size)

    @property
    def index_limit(self) -> int:
        """Examples have numbers below this. If they are generated, it is above `n_examples`."""
        return self.n_examples

    def start(self, slots: Any, examples: Any) -> None:
        """Put `examples[i]` in its initial state in `slots[i]`. An empty input ends at once."""
        slots, examples = indices(slots, self.size), indices(examples, self.index_limit)
        if len(slots) != len(examples):
            raise InputError(f"{len(slots)} slots cannot start {len(examples)} examples.")
        self.begin(slots, examples)

    def step(self, actions: Any) -> Transition:
        """Play one action id in each active slot. Gives (reward, terminated, truncated)."""
        actions = np.ascontiguousarray(actions, np.int64)
        if actions.shape != (self.size,):
            raise InputError(f"{self.size} actions are needed, not shape {actions.shape}.")
        was_active, loss_before = self.active.copy(), self.loss.copy()
        self.advance(actions)
        terminated = was_active > self.active
        reward = self.reward(loss_before, self.loss, terminated)
        return reward, terminated, np.zeros(self.size, np.bool_)

    def step_except(self, still: np.ndarray, actions: Any) -> Transition:
        """`step`, but the slots where `still` is True stay as they are."""
        held = self.active & still
        self.active[held] = False
        try:
            return self.step(actions)
        finally:
            self.active[held] = True

    def reward(self, before: Any, after: Any, ended: Any) -> Any:
        """A step's reward, from the loss before and after it. Takes numbers, or arrays of them.

        The per-decision reward is the drop in the loss. The per-episode reward is minus the final
        loss at the last step, and 0 until then.
        """
        return 0.0 - after * ended if self.per_episode else before - after

    def replay(self, example: int, actions: Iterable[int]) -> Self:
        """In a batch with one slot, start `example` and play these actions."""
        self.start([0], [example])
        for action in actions:
            self.step([action])
        return self

    @abstractmethod
    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        """`start`, given int64 arrays that are known to be in range."""

    @abstractmethod
    def advance(self, actions: np.ndarray) -> None:
        """Apply an int64 action id to each active slot. An illegal one raises `InputError`.

        It works whether or not `candidates` was called since the last change.
        """

    @abstractmethod
    def candidates(self) -> CandidateBatch:
        """A snapshot of every slot's legal actions and their features."""

    @abstractmethod
    def output(self, slot: int) -> Any:
        """What a slot has built so far, as users see it. It lasts until the slot starts again."""

    @abstractmethod
    def action_name(self, slot: int, action: int) -> str:
        """A legal action, in words."""

    @abstractmethod
    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        """The (name, id, value) of each of a legal action's features."""

    def named_features(self, slot: int, action: int) -> dict[str, float]:
        """A legal action's features by name."""
        named: dict[str, float] = {}
        for name, _, value in self.describe(slot, action):
            named[name] = named.get(name, 0.0) + value
        return named

    def lengths(self) -> np.ndarray | None:
        """About how many decisions each example takes, if its input alone says so."""
        return None

    def truncated_candidates(self) -> CandidateBatch:
        """The states in which a time limit cut episodes short, at the latest step."""
        raise NotImplementedError(f"{type(self).__name__} has no time limit.")

    def partial(self, slot: int) -> Any:
        """What the problem's views need of a slot's state, where that is more than the output."""
        return self.output(slot)

    def forked(self, slots: Any, *arrays: str) -> tuple[Self, np.ndarray]:
        """The shared part of a `fork`. Gives a copy of the batch, and `slots` as checked indices.

        The copy has only those slots' rows of `active`, `loss`, `reward_scale` and of the
        attributes that `arrays` names. It shares all other attributes.
        """
        twin, slots = copy.copy(self), indices(slots, self.size)
        twin.size = len(slots)
        for name in ("active", "loss", "reward_scale", *arrays):
            setattr(twin, name, getattr(self, name)[slots])
        return twin, slots

    def overwritten(self, targets: Any, sources: Any, *arrays: str) -> tuple[Any, Any]:
        """The shared part of `copy_slots` and `overwrite`. Gives checked indices."""
        targets, sources = indices(targets, self.size), indices(sources, self.size)
        for name in ("active", "loss", "reward_scale", *arrays):
            array = getattr(self, name)
            array[targets] = array[sources]
        return targets, sources


class ForwardingBatch(Batch):
    """Stands in front of the batch `behind`, and leaves to it all that is not overridden."""

    behind: Any = None

    @property
    def index_limit(self) -> int:
        return self.n_examples if self.behind is None else self.behind.index_limit

    def begin(self, slots: np.ndarray, examples: np.ndarray) -> None:
        self.behind.begin(slots, examples)

    def advance(self, actions: np.ndarray) -> None:
        self.behind.advance(actions)

    def candidates(self) -> CandidateBatch:
        return self.behind.candidates()

    def lengths(self) -> np.ndarray | None:
        return self.behind.lengths()

    def output(self, slot: int) -> Any:
        return self.behind.output(slot)

    def partial(self, slot: int) -> Any:
        return self.behind.partial(slot)

    def action_name(self, slot: int, action: int) -> str:
        return self.behind.action_name(slot, action)

    def describe(self, slot: int, action: int) -> list[tuple[str, int, float]]:
        return self.behind.describe(slot, action)


def prediction(batch: Batch, slot: int) -> Any:
    """A slot's output for `info`. Lists and arrays become tuples, which vector envs can hold."""
    output = batch.output(slot)
    if isinstance(output, np.ndarray):
        output = output.tolist()
    return tuple(output) if isinstance(output, list) else output


def illegal_action(action: int, slot: int) -> InputError:
    """The error for an action that is not among a slot's candidates."""
    return InputError(f"Action {action} is illegal in slot {slot}'s state.")


def indices(values: Any, limit: int) -> np.ndarray:
    """`values` as int64 indices that a kernel can trust to be below `limit`."""
    array = np.ascontiguousarray(values, np.int64)
    if array.ndim != 1 or (len(array) and array.view(np.uint64).max() >= limit):
        raise InputError(f"Indices must lie in 0..{limit - 1}, not {values}.")
    return array


# Optional abilities of a batch. A learner checks for one with `require`, whose error quotes
# the docstring.


@runtime_checkable
class Oracle(Protocol):
    """an oracle (`oracle_costs`)"""

    # Whether a cost is exactly the loss that the action adds to the best reachable output.
    oracle_is_optimal: bool

    def oracle_costs(self) -> np.ndarray:
        """The oracle's cost of every candidate, in one array. Each state's best costs 0."""


@runtime_checkable
class Gains(Protocol):
    """the gain of each action in a named metric (`gains`), as tree transformation has"""

    def gains(self, metric: str) -> np.ndarray:
        """How much each candidate would raise `metric` in this step, in one array."""


@runtime_checkable
class Copyable(Protocol):
    """slots that can be copied (`fork`)"""

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        """Make slot `targets[i]` what slot `sources[i]` was before this call, in place."""


@runtime_checkable
class Forkable(Protocol):
    """states that can be copied (`fork`)"""

    def fork(self, slots: Any) -> Self:
        """A new, independent batch whose slot i is a copy of `slots[i]`, repeats allowed."""

    def keys(self) -> np.ndarray:
        """A uint64 for each slot. Equal states of one example have equal keys, and so do
        finished episodes with equal outputs."""


@runtime_checkable
class Recyclable(Protocol):
    """states that can be copied in place (`overwrite`)"""

    # With these, a beam's step takes no longer in a long input than in a short one.

    def overwrite(self, targets: np.ndarray, sources: np.ndarray, steps: np.ndarray) -> None:
        """Make slot `targets[i]` a copy of `sources[i]`. The two played the same example in the
        same way until `steps[i]` steps ago, so only what they did since needs to be copied."""

    def keys_after(self, slots: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """A uint64 for `slots[i]` after `actions[i]`, which is not played. Given that an example's
        slots are in distinct states, two keys are equal just if the states would be."""


@runtime_checkable
class Greedy(Protocol):
    """its own greedy decoder (`play_greedily`)"""

    def play_greedily(self, theta: np.ndarray) -> None:
        """Finish every episode as argmax steps would, ties to the lowest id, but faster."""


def require(batch: Batch, capability: type, user: str) -> Any:
    """`batch` itself if it has `capability`, else an error that names what `user` lacks."""
    if not isinstance(batch, capability):
        raise InputError(f"{user} needs a task with {capability.__doc__}, but {batch.lack}.")
    return batch


class Elements(NamedTuple):
    """The elements (tokens, letters or pictures) of all of a batch's inputs, end to end.

    An element has sparse entries, a dense array, or both. An example may have no element.
    """

    firsts: np.ndarray  # [examples + 1] int64. Where each example's elements begin.
    starts: np.ndarray  # [elements + 1] int64. Where each element's entries begin.
    rows: np.ndarray  # [entries] int32, below `n_rows`.
    values: np.ndarray  # [entries] float32. Empty when every value is 1.
    n_rows: int  # The same for every batch of one problem.
    # [elements, width], with width 0 where there is none, or [elements, height, width, channels]
    # for pictures, in 0..1. Any float type, and perhaps memory-mapped.
    dense: np.ndarray
    # If a decision is about several elements, as a parser's is: how many roles they can have.
    n_roles: int = 0


@runtime_checkable
class InputView(Protocol):
    """a view of its input (`elements`)"""

    # How many labels, words or pen moves there are. The network embeds each by its offset.
    n_symbols: int

    def elements(self) -> Elements:
        """The inputs of all examples, numbered as `start` numbers them."""


@runtime_checkable
class Focused(Protocol):
    """outputs that line up with its input (`focus`)"""

    def focus(self) -> np.ndarray:
        """The position of the input element that each run of candidates is about. If a task does
        not say, the network attends over all elements. With `Elements.n_roles`, it is [runs,
        roles], and -1 for a role that no element has."""


@runtime_checkable
class Reference(Protocol):
    """a gold action at every step (`reference_actions`)"""

    def reference_actions(self) -> np.ndarray:
        """For each slot, the action id that writes the gold output's next symbol; -1 if idle.

        Playing these from the start writes the gold output, which is teacher forcing.
        """

    def reference_lengths(self) -> np.ndarray:
        """How many steps those actions take on each example."""


# Called after a step, with the number of decisions and the losses of the episodes that ended.
StepCounter = Callable[[int, np.ndarray], None]

STEP_COUNTER: ContextVar[StepCounter | None] = ContextVar("step counter", default=None)


@contextlib.contextmanager
def steps_counted_by(counter: StepCounter | None) -> Iterator[None]:
    """Inside this block, every env of ours reports its steps to `counter`, or to nobody.

    That holds a user's own `learn` to its budget. A wrapper could not: `learn` may step
    `env.unwrapped`, another split, or an env that it makes from the id.
    """
    token = STEP_COUNTER.set(counter)
    try:
        yield
    finally:
        STEP_COUNTER.reset(token)
