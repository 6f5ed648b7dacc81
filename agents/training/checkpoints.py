"""The file from which a stopped run goes on, as if it had never stopped."""

import functools
import hashlib
import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import spmdp_gym
from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.batch import Batch, indices
from spmdp_gym.core.candidates import Choice
from spmdp_gym.core.envs.single import StructuredEnv
from spmdp_gym.core.plain_tasks.env import TaskProblem
from spmdp_gym.core.user_values import fingerprint
from spmdp_gym.data.files import check_writable
from spmdp_gym.data.tree import Tree
from spmdp_gym.errors import notice
from spmdp_gym.features.factors import Factors
from spmdp_gym.features.ids import FeatureSpace

from ..storage import model_file

INTERVAL = 10.0  # The least time between two checkpoints, in seconds.
SHARE = 0.01  # Large ones are written less often, to take under this share of the time.

_DRAWS = 32
_MAX_BYTES = 2**36  # SEARN keeps many classifiers, so a checkpoint can be many times its model.


def state_of(value: Any) -> Any:
    """An array as it is, a tuple or dictionary by its parts, and anything else by its `state`."""
    if hasattr(value, "state"):
        return value.state()
    if isinstance(value, Mapping):
        return {name: state_of(part) for name, part in value.items()}
    return list(map(state_of, value)) if isinstance(value, tuple) else value


def restore(value: Any, saved: Any) -> None:
    """The inverse of `state_of`, in place. A number in a tuple is a constant."""
    if hasattr(value, "state"):
        value.restore(saved)
    elif isinstance(value, Mapping):
        for name, part in value.items():
            restore(part, saved[name])
    elif isinstance(value, tuple):
        for part, theirs in zip(value, saved, strict=True):
            restore(part, theirs)
    elif isinstance(value, np.ndarray) and (saved.shape, saved.dtype) == (value.shape, value.dtype):
        value[...] = saved
    elif isinstance(value, np.ndarray) or value != saved:
        raise ValueError("its state does not fit this run")


def packed(state: Any) -> Any:
    """A state with each `CandidateBatch` and `Choice` in it replaced by its arrays."""
    if isinstance(state, CandidateBatch):
        return {"$candidates": [state.factors, state.actions]}
    if isinstance(state, Choice):
        return {"$choice": list(map(packed, state))}
    if isinstance(state, Mapping):
        return {name: packed(part) for name, part in state.items()}
    return list(map(packed, state)) if isinstance(state, list | tuple) else state


def unpacked(saved: Any, space: FeatureSpace) -> Any:
    """The inverse of `packed`. Other tuples come back as lists."""
    if not isinstance(saved, Mapping):
        return [unpacked(part, space) for part in saved] if isinstance(saved, list) else saved
    if "$candidates" in saved:
        factors, actions = saved["$candidates"]
        return CandidateBatch(Factors(*factors), actions, space)
    if "$choice" in saved:
        return Choice(*unpacked(saved["$choice"], space))
    return {name: unpacked(part, space) for name, part in saved.items()}


class Checkpoint:
    """A run's checkpoint file. Only a run with the same env and `arguments` may resume from it."""

    def __init__(
        self, path: Path, env: StructuredEnv, arguments: Mapping[str, Any], resume: bool
    ) -> None:
        check_writable(path)
        self.path = path
        self._saved: dict[str, Any] | None = None
        self.due = time.monotonic() + INTERVAL
        self.space = env.problem.space
        self._env, self._arguments = env, arguments
        self._steps_kept = 0
        self._failed = False
        if path.exists():
            self._open(resume)
        elif resume:
            notice(f"There is no checkpoint at {path}, so the run starts from the beginning.")

    def take_saved(self) -> dict[str, Any] | None:
        """The state to resume from, if any. It is handed over once, so that its memory is freed."""
        saved, self._saved = self._saved, None
        return saved

    def write(self, steps: int, state: Callable[[], Any]) -> None:
        """Write `state()`. On a full disk the run goes on, and the last checkpoint stays whole."""
        began = time.monotonic()
        try:
            if steps > self._steps_kept:
                model_file.write(self.path, {"run": self._run, "steps": steps, "state": state()})
        except InputError as error:
            if not self._failed:
                notice(f"{error} Training goes on, but without a new checkpoint.")
            self._failed = True
        now = time.monotonic()
        self.due = now + max(INTERVAL, (now - began) / SHARE)

    @functools.cached_property
    def _run(self) -> dict[str, Any]:
        """All that decides the run's result. It hashes the data, so it waits until needed."""
        env, problem = self._env, self._env.problem
        run = {"the version of spmdp-gym": spmdp_gym.__version__}
        run |= {f"the env's {name}": value for name, value in env.traits.items()}
        run |= {"the data": _digest(env), "the features": problem.space.vocabulary}
        if isinstance(problem, TaskProblem):
            run["the task"] = type(problem.task).__name__
        return run | dict(self._arguments)

    def _open(self, resume: bool) -> None:
        try:
            contents = model_file.read(self.path, "checkpoint", _MAX_BYTES)
            with model_file.distrusting(self.path, "checkpoint"):
                difference, steps = self._difference(contents["run"]), int(contents["steps"])
                state = dict(contents["state"])
        except InputError as error:
            raise InputError(f"{error} Move it away to start from the beginning.") from None
        if resume and difference:
            raise InputError(
                f"{self.path} was written by another run: {difference}. "
                "Use the same arguments as that run, or delete the file to start again."
            )
        if resume:
            notice(f"Resuming from {self.path}, after {steps:,} steps.")
            self._saved = state
        elif difference:
            notice(f"{self.path} was written by another run ({difference}), and will be replaced.")
        else:
            notice(
                f"Starting from the beginning, though {self.path} has {steps:,} steps of this run. "
                "To go on from there, stop and resume."
            )
        if not difference:
            self._steps_kept = steps  # Forgetting to resume then loses nothing.

    def _difference(self, theirs: Mapping[str, Any]) -> str | None:
        for name, ours in self._run.items():
            if theirs.get(name) != ours:
                if name in ("the data", "the features", "the starting model"):
                    return f"{name} changed"
                return f"{name} was {theirs.get(name)!r:.40}, not {ours!r}"
        return None


def _digest(env: StructuredEnv) -> str:
    """A hash of the env's examples, in their order. JSON is the fastest way to visit them."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, Tree):
            return [
                (each.label, each.attributes, [isinstance(c, str) and c for c in each.children])
                for each in value.elements()
            ]
        return fingerprint(value)

    examples: Any = env.examples.inputs, env.examples.golds
    if env.index_limit > env.n_examples:  # The first few tell one generator from another.
        examples = env.n_examples, *(part[:_DRAWS] for part in examples)
    try:
        text = json.dumps(examples, default=plain, sort_keys=True)
    except (TypeError, ValueError):  # A user's values with odd keys, or cycles.
        text = ascii(fingerprint(examples))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class ActionLog:
    """Stores each unfinished episode's actions, so that replaying them restores the batch."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._slots = batch, np.arange(batch.size)
        self._actions = np.zeros((batch.size, 16), np.int32)  # [slot, step of its episode]
        # How many of each row are in use, or -1 where the run has started no episode.
        self._counts = np.full(batch.size, -1)

    def start(self, slots: np.ndarray) -> None:
        """Record that these slots have begun new episodes."""
        self._counts[slots] = 0

    def step(self, actions: np.ndarray, active: np.ndarray) -> None:
        """Record the actions that the `active` slots have just played."""
        if self._counts.max() == self._actions.shape[1]:
            self._actions = np.hstack([self._actions, self._actions])
        self._actions[self._slots, self._counts] = actions
        self._counts += active

    def copy_slots(self, targets: np.ndarray, sources: np.ndarray) -> None:
        """Record a fork."""
        for rows in self._actions, self._counts:
            rows[targets] = rows[sources]

    def state(self) -> dict[str, Any]:
        """What a checkpoint stores, and `replay` takes."""
        (slots,) = self._playing().nonzero()
        state = {"slots": slots, "actions": self._actions[slots], "counts": self._counts[slots]}
        return state | {"reached": self._reached()}

    def replay(self, state: Mapping[str, Any], examples: np.ndarray) -> None:
        """Bring an idle batch to the saved state, given each slot's example.

        The longest episode starts first, so that all of them reach their states together.
        """
        batch, slots, counts = (
            self._batch,
            indices(state["slots"], self._batch.size),
            state["counts"],
        )
        for left in range(counts.max(initial=0), -1, -1):
            batch.start(slots[counts == left], examples[slots[counts == left]])
            self.start(slots[counts == left])
            if left:
                playing, actions = counts >= left, np.full(batch.size, -1)
                actions[slots[playing]] = state["actions"][playing, counts[playing] - left]
                self.step(actions, batch.active)
                batch.step(actions)
        if self._reached() != state["reached"]:
            raise ValueError(
                "its episodes do not replay as they were played; has the task changed?"
            )

    def _playing(self) -> np.ndarray:
        return self._batch.active & (self._counts >= 0)

    def _reached(self) -> str | None:
        """A digest of what the learner sees now."""
        batch = self._batch
        if not self._playing().any():
            return None
        seen = (*batch.candidates().factors, batch.loss[batch.active])
        return hashlib.sha256(b"".join(array.tobytes() for array in seen)).hexdigest()[:16]
