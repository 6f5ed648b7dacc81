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

    examples = env.examples.inputs, env.examples.golds
    try:
        text = json.dumps(examples, default=plain, sort_keys=True)
    except (TypeError, ValueError):  # A user's values with odd keys, or cycles.
        text = ascii(fingerprint(examples))
    return hashlib.sha256(text.encode()).hexdigest()[:16]
