"""What learners share: passes over the examples, schedules, history, progress, checkpoints."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spmdp_gym import InputError
from spmdp_gym.core.batch import Batch, Transition, indices
from spmdp_gym.core.gym_batch import is_native, structured, wrapped_batch

from ..storage.model_file import distrusting
from .checkpoints import Checkpoint, Kept, restore, state_of
from .stopping import Interrupts
from .trail import Trail

# `passes`, `steps` and `seconds` so far, and the mean final `loss` of the pass's episodes.
Record = dict[str, float]

TICKS = 50  # How many times in a run `on_tick` is called, at most.

# The numbers in a `Run` that a checkpoint keeps.
_COUNTS = ("steps", "episodes", "_undealt", "_ticks", "_recorded", "_loss", "_passes_before")


@dataclass(frozen=True)
class Plan:
    """The arguments of `learn`. One of `passes` and `steps` is set."""

    passes: int | None
    steps: int | None
    seed: int
    callback: Callable[[], bool | None] | None
    progress: bool
    checkpoint: Checkpoint | None = None


def training_batch(env: Any, size: int, seed: int) -> Batch:
    """The env's native batch, unless that would bypass a wrapper."""
    if not is_native(env):
        return wrapped_batch(env, seed)
    inner = structured(env)
    return inner.batch(min(size, inner.n_examples))


class Run:
    """One call of `learn`. A learner loops `while run.going`, calling `start` once and `step`.

    One that manages its own slots calls `deal` and `count` instead. To be resumable, it begins
    each round of the loop with `checkpoint`.
    """

    def __init__(self, agent: Any, batch: Batch, plan: Plan) -> None:
        self.agent, self.batch, self.plan = agent, batch, plan
        self.rng = np.random.default_rng(plan.seed)
        self.going = True
        self.steps = 0
        self.episodes = 0  # Finished ones.
        self.examples = np.zeros(batch.size, np.int64)  # What `start` last put in each slot.
        self.on_tick: Callable[[], None] = lambda: None
        self.on_pause: Callable[[], None] = lambda: None  # Makes the agent fit to be used.
        self.kept: dict[str, Any] = {}  # State for every `checkpoint`, such as the weights.
        self._order_rng = np.random.default_rng([plan.seed, 1])
        self._queue = np.empty(0, np.int64)
        self._total = plan.passes * batch.n_examples if plan.passes else sys.maxsize
        self._undealt = self._total
        self._ticks = self._recorded = 0
        self._loss = 0.0
        self._holding = False
        self._file = plan.checkpoint
        self._trail = Trail(batch) if self._file else None
        self._resuming = bool(self._file and self._file.saved)  # Until the slots are back.
        self._interrupts = Interrupts(patient=self._file is not None)
        self._before = (agent.train_steps, agent.train_seconds)
        self._passes_before = agent.history[-1]["passes"] if agent.history else 0
        self._began = _clock()
        self._show: Callable[[], None] = lambda: None

    @property
    def time(self) -> float:
        """The t of the schedules: how many passes are done, with their fraction."""
        return self.episodes / self.batch.n_examples

    @property
    def progress(self) -> float:
        """How much of the run is done, from 0 to 1."""
        done = self.steps / self.plan.steps if self.plan.steps else self.episodes / self._total
        return min(done, 1.0)

    def decayed(self, start: float, decay: float) -> float:
        """The paper's schedule, inversely proportional to time (its section 5.5)."""
        return start / (1 + decay * self.time)

    def deal(self, count: int) -> np.ndarray:
        """The next examples, each pass in a new order. Fewer than `count` near the end."""
        count = min(count, self._undealt)
        self._undealt -= count
        while len(self._queue) < count:
            shuffled = self._order_rng.permutation(self.batch.n_examples)
            self._queue = np.concatenate([self._queue, shuffled])
        dealt, self._queue = self._queue[:count], self._queue[count:]
        return dealt

    def start(self, slots: np.ndarray | None = None) -> None:
        """Start the next examples in these slots, or in all."""
        if self._resuming:
            self._replay()
            return
        batch = self.batch
        slots = np.arange(batch.size) if slots is None else slots
        while len(examples := self.deal(len(slots))):
            slots = slots[: len(examples)]
            batch.begin(slots, examples)
            self.examples[slots] = examples
            if self._trail:
                self._trail.start(slots)
            slots = slots[~batch.active[slots]]
            if len(slots):  # Empty inputs.
                self.count(0, batch.loss[slots])
                if self.steps == 0 and self.time >= 1 and not batch.active.any():
                    raise InputError("No example has an action to learn from.")

    def step(self, actions: np.ndarray) -> Transition:
        """Step the batch, and start new examples where episodes end. Rewards are scaled."""
        batch = self.batch
        steps = int(np.count_nonzero(batch.active))
        reward, terminated, truncated = batch.step(actions)
        if self._trail:
            self._trail.step(actions)
        reward *= batch.reward_scale
        (ended,) = (terminated | truncated).nonzero()
        self.count(steps, batch.loss[ended])
        self.start(ended)
        return reward, terminated, truncated

    def count(self, steps: int, losses: np.ndarray) -> None:
        """Account for some decisions, and for the final losses of the episodes that they ended."""
        self.steps += steps
        if len(losses):
            self.episodes += len(losses)
            self._loss += sum(losses.tolist())
        progress = self.progress
        self.going = self.going and progress < 1
        if progress * TICKS >= self._ticks + 1:
            self._ticks = int(progress * TICKS)
            self.on_tick()
            self._show()
        if not self._holding:
            self._end_pass()

    def checkpoint(self, **state: Any) -> None:
        """A point from which the run can go on, given the `state` that the learner carries over.

        Each value is an array, a tuple of arrays, or has `state` and `restore`. They are saved now
        and then, and at Ctrl-C. When a run resumes, the first call restores them in place.
        """
        file = self._file
        if file is None or not (self._interrupts.pending or time.monotonic() >= file.due):
            return
        whole = {"run": Kept(self._state, self._restore), "kept": self.kept, "learner": state}
        paused = _clock()
        with self._interrupts.holding():
            if file.saved is not None:
                if self._resuming:
                    self._replay()
                with distrusting(file.path, "checkpoint"):
                    restore(whole, file.saved)
                file.saved, self._began = None, paused
            file.write(self.steps, lambda: state_of(whole))
            self._began += _clock() - paused

    @contextlib.contextmanager
    def holding_records(self) -> Iterator[None]:
        """For a learner that updates after playing: the record and the callback wait for it."""
        self._holding = True
        yield
        self._holding = False
        self._end_pass()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Show progress, and leave the agent usable however the run ends."""
        interrupts = self._interrupts
        with progress_bar(self.agent.name, self.plan.progress) as show, interrupts.watching():
            self._show = lambda: show(self.progress, self.agent.history)
            try:
                yield
            finally:
                with interrupts.holding():
                    self.on_pause()
                    self._record()

    def _state(self) -> dict[str, Any]:
        assert self._trail
        return {
            "counts": [getattr(self, name) for name in _COUNTS],
            "generators": [rng.bit_generator.state for rng in (self.rng, self._order_rng)],
            "queue": self._queue,
            "examples": self.examples,
            "trail": self._trail.state(),
            "history": self.agent.history,
            "before": [self._before[0], self._before[1] + _clock() - self._began],
        }

    def _restore(self, state: Mapping[str, Any]) -> None:
        for name, count in zip(_COUNTS, state["counts"], strict=True):
            setattr(self, name, count)
        self.rng.bit_generator.state, self._order_rng.bit_generator.state = state["generators"]
        self._queue = indices(state["queue"], self.batch.n_examples)
        self.agent.history, self._before = list(state["history"]), tuple(state["before"])

    def _replay(self) -> None:
        assert self._trail and self._file and self._file.saved
        self._resuming = False
        with distrusting(self._file.path, "checkpoint of this task"):
            state = self._file.saved["run"]
            restore(self.examples, state["examples"])
            self._trail.replay(state["trail"], self.examples)

    def _end_pass(self) -> None:
        size = self.batch.n_examples
        if self.episodes // size > self._recorded // size:
            self._record()
            self._call_back()

    def _record(self) -> None:
        agent = self.agent
        agent.train_steps = self._before[0] + self.steps
        agent.train_seconds = self._before[1] + _clock() - self._began
        if self.episodes > self._recorded:
            whole = int(self.time) > self._recorded // self.batch.n_examples
            passes = int(self.time) if whole else self.time
            loss = self._loss / (self.episodes - self._recorded)
            record = {"passes": self._passes_before + passes, "steps": agent.train_steps}
            agent.history.append(record | {"loss": loss, "seconds": agent.train_seconds})
            self._recorded, self._loss = self.episodes, 0.0
        self._show()

    def _call_back(self) -> None:
        if self.plan.callback:
            paused = _clock()
            self.on_pause()
            verdict = self.plan.callback()
            self.going = self.going and (verdict is None or bool(verdict))
            self._began += _clock() - paused


def _clock() -> float:
    """Seconds, standing still while kernels are compiled or loaded."""
    from spmdp_gym.features.jit import seconds_compiling

    return time.perf_counter() - seconds_compiling()


@contextlib.contextmanager
def progress_bar(name: str, shown: bool) -> Iterator[Callable[[float, list[Record]], None]]:
    """A function that shows the share done and the last record, on stderr."""
    if not shown:
        yield lambda done, history: None
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[note]}"))
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(f"Training {name}", total=1, note="")

        def show(done: float, history: list[Record]) -> None:
            note = "pass {passes:.0f}, loss {loss:.3g}".format(**history[-1]) if history else ""
            bar.update(task, completed=done, note=note)

        yield show
