"""`Run`: everything in training that is not the learner's update rule.

It deals the examples, starts new episodes, keeps the schedules and the history, writes
checkpoints, and stops at Ctrl-C.
"""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.batch import (
    STEP_COUNTER,
    Copyable,
    Transition,
    require,
    steps_counted_by,
)
from spmdp_gym.core.envs.vector import check_group, copies_for, examples_for
from spmdp_gym.core.plain_tasks.generated import DrawError
from spmdp_gym.core.resolved import ResolvedEnv

from ..search.selection import Choice
from ..storage.model_file import distrusting
from .checkpoints import ActionLog, packed, restore, state_of, unpacked
from .dealer import Dealer
from .plan import History, Plan, clock
from .progress import progress_bar
from .stopping import StopFlag

TICKS = 50  # How many times in a run `on_tick` is called, at most.
_LEAST_ROUNDS = 50  # Each slot should play this many episodes, before examples share a batch.

# The attributes of a `Run` that a checkpoint stores as they are.
_PLAIN = ("steps", "episodes", "group", "_ticks", "_restarts")


class Played(NamedTuple):
    """What happened in each slot during one step."""

    examples: np.ndarray  # The example that the slot held.
    active: np.ndarray  # Whether it took an action.
    ended: np.ndarray  # Whether its episode ended, by termination or by truncation.
    truncated: np.ndarray  # Whether a time limit ended it.


class Run:
    """One call of `learn`. A learner calls `start` once, and then `step` `while run.going`.

    Many episodes are played side by side, each in a *slot*, so arrays have an entry for each slot.
    A slot that has finished and waits, for its group or near the end of the run, has no candidates
    and takes the action -1. It uses none of the budget.
    """

    def __init__(self, env: ResolvedEnv, plan: Plan, size: int = 1, group: int = 1) -> None:
        """A bare env is played in up to `size` groups of slots. A wrapped one has its own size."""
        if env.is_native:
            # A long run on a few examples plays each in several slots at once, which is faster.
            copies = max((plan.passes or 0) // _LEAST_ROUNDS, 1)
            size = min(size, copies * env.ours.n_examples)
        self.env, self.plan = env, plan
        # On generated examples, a second call of `learn` must not meet those of the first.
        seed = plan.seed + 2**32 * plan.before.steps * env.is_generated
        self.batch = batch = env.batch(size * group, seed)
        self.rng = np.random.default_rng(plan.seed)  # Use it for every random choice.
        self.size = batch.size  # How many episodes are played side by side.
        self.group = group  # How many times a pass plays each example.
        self.n_examples = batch.n_examples  # How many examples a pass has.
        self.per_episode = batch.per_episode  # Whether an episode's only reward is at its end.
        self.finished = False  # `not going`, for use in the middle of an update.
        self.steps = 0
        self.episodes = 0  # How many have ended. Forks do not count.
        self.index = np.zeros(batch.size, np.int64)  # The example in each slot.
        idle = np.zeros(batch.size, np.bool_)
        self.last = Played(self.index, idle, idle, idle)  # About the latest `step`.
        self.kept: dict[str, Any] = {}  # What `keep` was given.
        self._uncounted = idle.copy()  # The slots whose episodes are still to be counted.
        self._restarts = True  # Whether a group that has finished goes on to the next example.
        self._choice: tuple[np.ndarray, ...] = ()  # The arrays of the latest `choose`.
        self._dealer, self._ticks = Dealer(batch, seed, plan.passes), 0
        self._history = History(plan.before)
        self._holding = self._late = False
        self._stop = StopFlag()
        self._on_tick = self._on_pause = self._show = lambda: None
        self._file = plan.checkpoint
        self._log = ActionLog(batch) if self._file else None
        self._saved = self._file.take_saved() if self._file else None  # Until the first `going`.
        if self._saved:
            self._restore(self._saved)
        self._called_at = self.steps
        self._outer_counter = STEP_COUNTER.get()  # Set if a user's `learn` has started this run.

    @property
    def going(self) -> bool:
        """Whether there is more to learn. Read it only between two updates, since this is where
        the run writes its checkpoints and obeys Ctrl-C."""
        self._saved = None
        if self.finished:
            return False
        stopping = self._stop.is_set
        if self._file and (stopping or time.monotonic() >= self._file.due):
            paused, self._stop.saving = clock(), True
            self._file.write(self.steps, self._state)
            self._stop.saving = False
            self._history.leave_out(paused)
        if stopping:
            raise KeyboardInterrupt
        return True

    @property
    def active(self) -> np.ndarray:
        """Whether each slot has an episode under way."""
        return self.batch.active.copy()

    @property
    def time(self) -> float:
        """The t of the schedules: how many passes are done, such as 2.5."""
        return self.episodes / (self.n_examples * self.group)

    @property
    def progress(self) -> float:
        """How much of the run is done, from 0 to 1."""
        if self.plan.steps:
            return min(self.steps / self.plan.steps, 1.0)
        return min(self.episodes / (self._dealer.total * self.group), 1.0)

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

    def start(self, group: int | None = None, index: Any = None) -> None:
        """Start an episode in every slot. A resumed run has its episodes already.

        Each `group` neighbouring slots play one example, and move to the next together. The default
        is the agent's setting `group` if it has one, else the vector env's.

        `index` chooses the examples: one for all slots, one for each slot, or one for each of the
        first groups. Slots then wait, once they have finished, for the next `start`.
        """
        if self._saved:
            return
        if group is not None or index is None:
            slots = f"the run's {self.size} slots. A setting named group gives it a multiple"
            group = check_group(self.group if group is None else group, self.size, slots)
        group, count = group or self.group, self.size
        if index is not None:
            if np.ndim(index) and np.size(index) != self.size:
                count = min(np.size(index) * group, self.size)
            limit = self.batch.index_limit
            index = examples_for(index, count, 1 if count % group else group, limit)
        self.group, self._restarts = group, index is None
        self.batch.driven |= group > 1 or index is not None
        if index is None:
            self._deal_to(np.arange(count))
        else:
            self._begin(np.arange(count), index)

    def fork(self, sources: Any) -> None:
        """Make each slot i a copy of what slot `sources[i]` is now. Its steps count as any do."""
        targets, sources = copies_for(sources, self.size)
        self._copyable.copy_slots(targets, sources)
        if self._log:
            self._log.copy_slots(targets, sources)
        self.index = self.index.copy()  # `last` keeps the old ones.
        self.index[targets] = self.index[sources]
        if len(ended := targets[~self.batch.active[targets]]):
            self._end(0, ended)

    def draw(self, count: int, shortest: float = 1.0) -> np.ndarray:
        """`count` random examples of like length, so that their episodes end at about one time.

        They are among the `shortest` share of the examples, where inputs tell their lengths.
        """
        return self._dealer.draw(count, shortest, self.rng)

    @functools.cached_property
    def _copyable(self) -> Any:
        return require(self.batch, Copyable, self.plan.name)

    @property
    def lengths(self) -> np.ndarray:
        """About how many decisions each example takes, by its input alone. All 1 if none tells."""
        return self._dealer.lengths

    def choose(self, policy: Callable[[CandidateBatch], Choice]) -> Choice:
        """The policy's next action in every slot, for a learner that picks it a step ahead.

        Where a time limit has just cut an episode short, the action is the new episode's first,
        but the value is the policy's in the state that was cut off, which is the one to
        bootstrap from. Checkpoints include the choice.
        """
        candidates = self.batch.candidates()
        choice = Choice(candidates, *self._choice) if self._saved else policy(candidates)
        if np.count_nonzero(cut := self.last.truncated):
            values = policy(self.batch.truncated_candidates()).values
            choice = choice._replace(values=np.where(cut, values, choice.values))
        self._choice = choice[1:]
        return choice

    def step(self, actions: np.ndarray, wait: np.ndarray | None = None) -> Transition:
        """Play one action in each slot, and start a new example wherever a group has finished.

        Gives (reward, terminated, truncated). Rewards are scaled: a good decision earns about 1.
        The slots where `wait` is True stay as they are, as a state to fork again later must.
        """
        batch = self.batch
        if wait is None:
            active = batch.active.copy()
            reward, terminated, truncated = batch.step(actions)
        else:
            active = batch.active > wait
            reward, terminated, truncated = self._copyable.step_except(wait, actions)
        if self._log:
            self._log.step(actions, active)
        reward *= batch.reward_scale
        self.last = Played(self.index, active, terminated | truncated, truncated > terminated)
        self._end(int(np.count_nonzero(active)), self.last.ended.nonzero()[0])
        return reward, terminated, truncated

    def deal(self, count: int) -> np.ndarray:
        """The next examples' indices, shuffled anew each pass. Fewer than `count` near the end.

        A learner that starts its own episodes calls this and `count`, not `start` and `step`.
        """
        return self._dealer.deal(count)

    def count(self, steps: int, losses: np.ndarray) -> None:
        """Record that `steps` decisions were taken, and that episodes ended with these losses."""
        if self._outer_counter:
            self._outer_counter(steps, losses)
        self.steps += steps
        if len(losses):
            self.episodes += len(losses)
            self._history.add(losses.tolist())
        progress = self.progress
        if progress >= 1 and (self.plan.steps or self._restarts or not self.batch.active.any()):
            self.finished = True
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
            self._show = lambda: show(self.progress, "".join(map(note, self._history.records[-1:])))
            try:
                with steps_counted_by(None):  # `count` reports them.
                    yield
            except DrawError as error:
                raise InputError(f"At training step {self.steps:,}: {error}") from error.__cause__
            finally:
                self._stop.saving = True
                self._record()
                self._pause()

    def _end(self, steps: int, slots: np.ndarray) -> None:
        """After some steps, these slots' episodes are over."""
        counted = slots[self._uncounted[slots]]
        self._uncounted[counted] = False
        self.count(steps, self.batch.loss[counted])
        if self._restarts and len(slots):
            if self.group > 1:
                going = self.batch.active.reshape(-1, self.group).any(axis=1)
                slots = np.flatnonzero(~going.repeat(self.group))
            self._deal_to(slots)

    def _deal_to(self, slots: np.ndarray) -> None:
        while len(examples := self.deal(len(slots) // self.group).repeat(self.group)):
            slots = self._begin(slots[: len(examples)], examples)

    def _begin(self, slots: np.ndarray, examples: np.ndarray) -> np.ndarray:
        """Gives the slots that ended at once, as an empty input does."""
        batch = self.batch
        batch.begin(slots, examples)
        self.index = self.index.copy()
        self.index[slots], self._uncounted[slots] = examples, batch.active[slots]
        if self._log:
            self._log.start(slots)
        if len(slots := slots[~batch.active[slots]]):
            self.count(0, batch.loss[slots])
            if self.steps == 0 and self.time >= 1 and not batch.active.any():
                raise InputError("No example has an action to learn from.")
        return slots

    def _end_pass(self) -> None:
        if is_due := int(self.time) > int(self._history.passes):
            self._record()
        if every := self.plan.callback_steps:
            is_due = self.steps // every > self._called_at // every
        if is_due and self.plan.callback:
            paused, self._called_at = clock(), self.steps
            self._pause()
            verdict = self.plan.callback()
            self.finished = self.finished or not (verdict is None or verdict)
            self._history.leave_out(paused)

    def _record(self) -> None:
        self._history.record(self.time, self.steps)
        self._show()

    def _pause(self) -> None:
        totals = self._history.totals(self.steps)
        self._on_pause()
        if self.episodes or self.steps:
            self.plan.report(totals._replace(history=list(totals.history)))

    def _state(self) -> dict[str, Any]:
        assert self._log
        return {
            "plain": [getattr(self, name) for name in _PLAIN],
            "history": self._history.state(),
            "generator": self.rng.bit_generator.state,
            "dealer": self._dealer.state(),
            "slots": [self.index, self._uncounted],
            "actions": self._log.state(),
            "choice": self._choice,
            "kept": packed(state_of(self.kept)),
        }

    def _restore(self, state: Mapping[str, Any]) -> None:
        assert self._log and self._file
        with distrusting(self._file.path, "checkpoint of this task"):
            for name, value in zip(_PLAIN, state["plain"], strict=True):
                setattr(self, name, value)
            self._history.restore(state["history"])
            self._choice = tuple(state["choice"])
            self.rng.bit_generator.state = state["generator"]
            self._dealer.restore(state["dealer"])
            restore((self.index, self._uncounted), state["slots"])
            self._log.replay(state["actions"], self.index)
