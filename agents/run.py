"""What learners share: passes over the examples, schedules, history and progress."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from spmdp_gym import InputError
from spmdp_gym.core.batch import Batch, Transition
from spmdp_gym.core.gym_batch import is_native, structured, wrapped_batch

# `passes`, `steps` and `seconds` so far, and the mean final `loss` of the pass's episodes.
Record = dict[str, float]

TICKS = 50  # How many times in a run `on_tick` is called, at most.


@dataclass(frozen=True)
class Plan:
    """The arguments of `learn`. One of `passes` and `steps` is set."""

    passes: int | None
    steps: int | None
    seed: int
    callback: Callable[[], bool | None] | None
    progress: bool


def training_batch(env: Any, size: int, seed: int) -> Batch:
    """The env's native batch, unless that would bypass a wrapper."""
    if not is_native(env):
        return wrapped_batch(env, seed)
    inner = structured(env)
    return inner.batch(min(size, inner.n_examples))


class Run:
    """One call of `learn`. A learner loops `while run.going`, calling `start` once and `step`.

    One that manages its own slots calls `deal` and `count` instead.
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
        self._order_rng = np.random.default_rng([plan.seed, 1])
        self._queue = np.empty(0, np.int64)
        self._total = plan.passes * batch.n_examples if plan.passes else sys.maxsize
        self._undealt = self._total
        self._ticks = self._recorded = 0
        self._loss = 0.0
        self._holding = self._interrupted = False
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
        batch = self.batch
        slots = np.arange(batch.size) if slots is None else slots
        while len(examples := self.deal(len(slots))):
            slots = slots[: len(examples)]
            batch.begin(slots, examples)
            self.examples[slots] = examples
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
        reward *= batch.reward_scale
        (ended,) = (terminated | truncated).nonzero()
        self.count(steps, batch.loss[ended])
        self.start(ended)
        return reward, terminated, truncated

    def count(self, steps: int, losses: np.ndarray) -> None:
        """Account for some decisions, and for the final losses of the episodes that they ended."""
        if self._interrupted:
            raise KeyboardInterrupt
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
        with progress_bar(self.agent.name, self.plan.progress) as show, self._safe_interrupts():
            self._show = lambda: show(self.progress, self.agent.history)
            try:
                yield
            finally:
                self.on_pause()
                self._record()

    @contextlib.contextmanager
    def _safe_interrupts(self) -> Iterator[None]:
        """numba calls back into Python to return an array, and cannot pass on an exception from
        there. A Ctrl-C that lands in that call waits for the next `count`."""

        def interrupt(number: int, frame: Any) -> None:
            if frame is None or frame.f_globals.get("__name__") != "numba.core.serialize":
                raise KeyboardInterrupt
            self._interrupted = True

        usual = signal.default_int_handler
        is_main = threading.current_thread() is threading.main_thread()
        if not (is_main and signal.getsignal(signal.SIGINT) is usual):
            yield
            return
        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)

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
