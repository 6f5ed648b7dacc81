"""`Run`: everything in training that is not the learner's update rule.

It deals the examples, starts new episodes, keeps the schedules and the history, writes
checkpoints, and stops at Ctrl-C.
"""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.batch import Batch, Transition, indices
from spmdp_gym.core.gym_batch import GymBatch, is_native, structured
from spmdp_gym.core.listener import STEP_LISTENER, steps_go_to
from spmdp_gym.core.losses import FunctionLossBatch
from spmdp_gym.core.wrapped_batch import wrapped_batch
from spmdp_gym.features.jit import seconds_compiling

from ..search.selection import Choice
from ..storage.model_file import distrusting
from .checkpoints import packed, restore, state_of, unpacked
from .plan import Plan, Totals
from .progress import progress_bar
from .stopping import StopFlag
from .trail import Trail

TICKS = 50  # How many times in a run `on_tick` is called, at most.
_LEAST_ROUNDS = 50  # Each slot should play this many episodes, before examples share a batch.

# The attributes of a `Run` that a checkpoint stores as they are.
_PLAIN = ("steps", "episodes", "_undealt", "_ticks", "_recorded", "_loss", "_history")


class Played(NamedTuple):
    """What happened in each slot during one step."""

    examples: np.ndarray  # The example that the slot held.
    active: np.ndarray  # Whether it took an action.
    ended: np.ndarray  # Whether its episode ended, by termination or by truncation.
    truncated: np.ndarray  # Whether a time limit ended it.


def training_batch(env: Any, size: int, plan: Plan) -> Batch:
    """The env's own fast batch or, if the env has a wrapper, a batch that steps it."""
    if not is_native(env):
        return wrapped_batch(env, plan.seed)
    inner = structured(env)
    # A long run on a few examples plays each in several slots at once, which is much faster.
    copies = max((plan.passes or 0) // _LEAST_ROUNDS, 1)
    batch = inner.batch(min(size, copies * inner.n_examples))
    if isinstance(batch, FunctionLossBatch):
        batch.for_learner = True
    return batch


class Run:
    """One call of `learn`. A learner calls `start` once, and then `step` `while run.going`.

    Many episodes are played side by side, each in a *slot*, so arrays have an entry for each slot.
    Near the end of the run, a slot that has no example left is idle, and has no candidates.
    """

    def __init__(self, batch: Batch, plan: Plan) -> None:
        self.batch, self.plan = batch, plan
        self.rng = np.random.default_rng(plan.seed)  # Use it for every random choice.
        self.size = batch.size  # How many episodes are played side by side.
        self.n_examples = batch.n_examples  # How many episodes one pass has.
        self.per_episode = batch.per_episode  # Whether an episode's only reward is at its end.
        self.finished = False  # `not going`, for use in the middle of an update.
        self.steps = 0
        self.episodes = 0  # How many have ended.
        idle = np.zeros(batch.size, np.bool_)
        self._examples = np.zeros(batch.size, np.int64)  # The example in each slot.
        self.last = Played(self._examples, idle, idle, idle)  # About the latest `step`.
        self.kept: dict[str, Any] = {}  # What `keep` was given.
        self._choice: tuple[np.ndarray, ...] = ()  # The arrays of the latest `choose`.
        self._order_rng = np.random.default_rng([plan.seed, 1])
        self._queue = np.empty(0, np.int64)
        self._total = plan.passes * batch.n_examples if plan.passes else sys.maxsize
        self._undealt = self._total
        self._ticks = self._recorded = 0
        self._loss = 0.0  # Summed over the episodes since the last record.
        self._before, self._history = plan.before, list(plan.before.history)
        self._holding = self._late = False
        self._stop = StopFlag()
        self._on_tick = self._on_pause = self._show = lambda: None
        self._file = plan.checkpoint
        self._trail = Trail(batch) if self._file else None
        self._saved = self._file.take_saved() if self._file else None  # Until the first `going`.
        if self._saved:
            self._restore(self._saved)
        self._called_at = self.steps
        self._listener = STEP_LISTENER.get()  # Set if a user's `learn` has started this run.
        self._began = _clock()

    @property
    def going(self) -> bool:
        """Whether there is more to learn. Read it only between two updates, since this is where
        the run writes its checkpoints and obeys Ctrl-C."""
        self._saved = None
        if self.finished:
            return False
        stopping = self._stop.is_set
        if self._file and (stopping or time.monotonic() >= self._file.due):
            paused, self._stop.saving = _clock(), True
            self._file.write(self.steps, self._state)
            self._began, self._stop.saving = self._began + _clock() - paused, False
        if stopping:
            raise KeyboardInterrupt
        return True

    @property
    def time(self) -> float:
        """The t of the schedules: how many passes are done, such as 2.5."""
        return self.episodes / self.batch.n_examples

    @property
    def progress(self) -> float:
        """How much of the run is done, from 0 to 1."""
        done = self.steps / self.plan.steps if self.plan.steps else self.episodes / self._total
        return min(done, 1.0)

    def decayed(self, start: float, decay: float, anneal: float = 1.0) -> float:
        """start / (1 + decay * t), the schedule of the paper's section 5.5.

        It is multiplied by a factor that falls geometrically over the run, from 1 to `anneal`.
        """
        return start / (1 + decay * self.time) * anneal**self.progress

    def keep(self, **state: Any) -> None:
        """Before the loop, name what the learner carries from one update to the next.

        Checkpoints include it, and a resumed run restores it here, in place. Each value is an
        array, a tuple of arrays, or an object with the methods `state()` and `restore(state)`. Such
        a state is lists and dictionaries of numbers, arrays, candidate batches and choices.
        """
        self.kept |= state
        if self._file and self._saved:
            with distrusting(self._file.path, "checkpoint"):
                restore(state, unpacked(self._saved["kept"], self._file.space))

    def candidates(self) -> CandidateBatch:
        """The current state of every slot: its legal actions and their features."""
        return self.batch.candidates()

    def start(self) -> None:
        """Start an episode in every slot. A resumed run has its episodes already."""
        if not self._saved:
            self._start(np.arange(self.batch.size))

    def choose(self, policy: Callable[[CandidateBatch], Choice]) -> Choice:
        """The policy's next action in every slot, for a learner that picks it a step ahead.

        Where a time limit has just cut an episode short, the action is the new episode's first,
        but the value is the policy's in the state that was cut off, which is the one to
        bootstrap from. Checkpoints include the choice.
        """
        candidates = self.batch.candidates()
        choice = Choice(candidates, *self._choice) if self._saved else policy(candidates)
        if isinstance(self.batch, GymBatch) and self.last.truncated[0]:
            choice = choice._replace(values=policy(self.batch.truncated_candidates()).values)
        self._choice = choice[1:]
        return choice

    def step(self, actions: np.ndarray) -> Transition:
        """Play one action in each slot, and start a new example wherever an episode ends.

        Gives (reward, terminated, truncated). Rewards are scaled: a good decision earns about 1.
        """
        batch = self.batch
        active = batch.active.copy()
        reward, terminated, truncated = batch.step(actions)
        if self._trail:
            self._trail.step(actions)
        reward *= batch.reward_scale
        self.last = Played(self._examples, active, terminated | truncated, truncated)
        (ended,) = self.last.ended.nonzero()
        self.count(int(np.count_nonzero(active)), batch.loss[ended])
        self._start(ended)
        return reward, terminated, truncated

    def deal(self, count: int) -> np.ndarray:
        """The next examples' indices, shuffled anew each pass. Fewer than `count` near the end.

        A learner that starts its own episodes calls this and `count`, not `start` and `step`.
        """
        count = min(count, self._undealt)
        self._undealt -= count
        while len(self._queue) < count:
            shuffled = self._order_rng.permutation(self.batch.n_examples)
            self._queue = np.concatenate([self._queue, shuffled])
        dealt, self._queue = self._queue[:count], self._queue[count:]
        return dealt

    def count(self, steps: int, losses: np.ndarray) -> None:
        """Record that `steps` decisions were taken, and that episodes ended with these losses."""
        if self._listener:
            self._listener(steps, losses)
        self.steps += steps
        if len(losses):
            self.episodes += len(losses)
            self._loss += sum(losses.tolist())
        progress = self.progress
        self.finished = self.finished or progress >= 1
        if progress * TICKS >= self._ticks + 1:
            self._ticks = int(progress * TICKS)
            self._on_tick()
            self._show()
        if self._late:  # Ctrl-C has waited long enough, and the learner is not back at `going`.
            raise KeyboardInterrupt
        self._late = self._stop.overdue
        if not self._holding:
            self._end_pass()

    @contextlib.contextmanager
    def one_update(self) -> Iterator[None]:
        """For a learner that plays many steps for one update. The pass's record and the callback
        wait for the end of this block."""
        self._holding = True
        yield
        self._holding = False
        self._end_pass()

    @contextlib.contextmanager
    def running(
        self, on_pause: Callable[[], None], on_tick: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """The block in which the learner's loop runs.

        `on_pause` makes the agent ready to predict. It is called before each callback, and however
        the run ends. `on_tick` is called at `TICKS` evenly spaced moments.
        """
        self._on_pause, self._on_tick = on_pause, on_tick
        with progress_bar(self.plan.name, self.plan.progress) as show, self._stop.listening():
            note = "pass {passes:.0f}, loss {loss:.3g}".format_map
            self._show = lambda: show(self.progress, "".join(map(note, self._history[-1:])))
            try:
                with steps_go_to(None):  # `count` reports them.
                    yield
            finally:
                self._stop.saving = True
                self._record()
                self._pause()

    def _start(self, slots: np.ndarray) -> None:
        batch = self.batch
        while len(examples := self.deal(len(slots))):
            slots = slots[: len(examples)]
            batch.begin(slots, examples)
            self._examples = self._examples.copy()  # `last` keeps the old ones.
            self._examples[slots] = examples
            if self._trail:
                self._trail.start(slots)
            slots = slots[~batch.active[slots]]
            if len(slots):  # An empty input ends at once.
                self.count(0, batch.loss[slots])
                if self.steps == 0 and self.time >= 1 and not batch.active.any():
                    raise InputError("No example has an action to learn from.")

    def _end_pass(self) -> None:
        size, every = self.batch.n_examples, self.plan.callback_steps
        if is_due := self.episodes // size > self._recorded // size:
            self._record()
        if every:
            is_due = self.steps // every > self._called_at // every
        if is_due and self.plan.callback:
            paused, self._called_at = _clock(), self.steps
            self._pause()
            verdict = self.plan.callback()
            self.finished = self.finished or not (verdict is None or verdict)
            self._began += _clock() - paused

    def _record(self) -> None:
        if self.episodes > self._recorded:
            whole = int(self.time) > self._recorded // self.batch.n_examples
            passes = int(self.time) if whole else self.time
            passes += self._before.history[-1]["passes"] if self._before.history else 0
            loss = self._loss / (self.episodes - self._recorded)
            steps, seconds = self._before.steps + self.steps, self._seconds()
            record = {"passes": passes, "steps": steps, "loss": loss, "seconds": seconds}
            self._history.append(record)
            self._recorded, self._loss = self.episodes, 0.0
        self._show()

    def _pause(self) -> None:
        totals = Totals(list(self._history), self._before.steps + self.steps, self._seconds())
        self._on_pause()
        if self.episodes or self.steps:
            self.plan.report(totals)

    def _seconds(self) -> float:
        return self._before.seconds + _clock() - self._began

    def _state(self) -> dict[str, Any]:
        assert self._trail
        return {
            "plain": [getattr(self, name) for name in _PLAIN],
            "before": self._before._replace(seconds=self._seconds()),
            "generators": [rng.bit_generator.state for rng in (self.rng, self._order_rng)],
            "queue": self._queue,
            "examples": self._examples,
            "trail": self._trail.state(),
            "choice": self._choice,
            "kept": packed(state_of(self.kept)),
        }

    def _restore(self, state: Mapping[str, Any]) -> None:
        assert self._trail and self._file
        with distrusting(self._file.path, "checkpoint of this task"):
            for name, value in zip(_PLAIN, state["plain"], strict=True):
                setattr(self, name, value)
            self._before, self._choice = Totals(*state["before"]), tuple(state["choice"])
            self.rng.bit_generator.state, self._order_rng.bit_generator.state = state["generators"]
            self._queue = indices(state["queue"], self.batch.n_examples)
            restore(self._examples, state["examples"])
            self._trail.replay(state["trail"], self._examples)


def _clock() -> float:
    """A clock in seconds that stands still while kernels are compiled or loaded."""
    return time.perf_counter() - seconds_compiling()
