"""The native vector env: a `Batch` of N behind Gymnasium's vector interface."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv

from ..errors import InputError, check_choice
from .batch import Oracle, Transition, illegal_action, require
from .candidates import CandidateBatch, Candidates
from .env import StructuredEnv, prediction
from .illegal import Penalties
from .listener import STEP_LISTENER
from .settings import check_count
from .spaces import CandidateBatchSpace, LegalActionBatch, LegalActions
from .specs import HasSpec


@functools.cache
def _kernels() -> ModuleType:
    """Imported on first use, so that `import spmdp_gym` does not import numba."""
    from . import masks

    return masks


class Step(NamedTuple):
    """What the env was given and gave in one step, before any wrapper changed it."""

    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    loss: np.ndarray
    illegal: np.ndarray


class StructuredVectorEnv(HasSpec, VectorEnv):
    """Steps `num_envs` episodes of `env` together. Observations are `CandidateBatch`es."""

    action_space: LegalActionBatch
    last_step: Step
    # While a learner plays the env, this gives the examples of the next episodes.
    dealer: Callable[[int], np.ndarray] | None = None
    # A learner turns this off where nothing can read `info["prediction"]`, which is slow to build.
    reports_endings = True
    # A wrapper sets this before a step, for the slots whose actions stand in for illegal ones.
    marked_illegal: np.ndarray | None = None

    def __init__(
        self,
        env: StructuredEnv,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        check_choice("autoreset_mode", mode, [each.value for each in AutoresetMode])
        self.single_env = env
        self.num_envs = check_count("num_envs", num_envs)
        self.autoreset_mode = AutoresetMode(mode)
        self.metadata = env.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = env.render_mode
        self.n_features, self.n_examples = env.n_features, env.n_examples
        self.single_action_space = LegalActions(env.max_actions)
        self.single_observation_space = env.observation_space
        self.action_space = LegalActionBatch(env.max_actions, num_envs)
        self.observation_space = CandidateBatchSpace([env.observation_space] * num_envs)
        self.live_batch, self.penalties = env.batch(num_envs), Penalties(num_envs)
        self._slots, self._all = np.arange(num_envs), np.ones(num_envs, np.bool_)
        self._examples = np.zeros(num_envs, np.int64)
        self._generators: dict[int, np.random.Generator] = {}  # Of slots with seeds of their own.
        self._final: Candidates | None = None  # Every episode's last observation, which is empty.
        self.shown: CandidateBatch | None = None  # The latest observation, before any wrapper.
        self.masks = np.ones((num_envs, env.max_actions), np.int8)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[CandidateBatch, dict[str, Any]]:
        """Start every slot, or those in `options["reset_mask"]`.

        `options["index"]` is one example for all of them, or one for each. `seed` is one number
        for the whole env, or a list that seeds each slot as a single env is seeded.
        """
        options = options or {}
        slots = self._chosen(options.get("reset_mask"))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            self._generators = {}
        elif seed is not None:
            self._seed_each(slots, list(seed))
        if "index" in options:
            wanted = [self.single_env.check_index(i) for i in np.ravel(options["index"]).tolist()]
            self._start(slots, np.array(wanted * len(slots) if len(wanted) == 1 else wanted))
        else:
            self._start(slots)
        return self._observe(), self._info()

    def step(
        self, actions: Any
    ) -> tuple[CandidateBatch, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action in each slot, and restart episodes as `autoreset_mode` says."""
        idle = ~self.live_batch.active
        if self.shown is None or (self.autoreset_mode is AutoresetMode.DISABLED and idle.any()):
            raise ResetNeeded("Some slots have no episode under way. Call reset().")
        given = np.array(actions)
        actions, illegal = self._legalise(given)
        reward, terminated, truncated = self._play(actions, illegal)
        loss = self.live_batch.loss.copy()
        self.last_step = Step(given, reward.copy(), terminated.copy(), loss, illegal)
        if listener := STEP_LISTENER.get():
            listener(int(np.count_nonzero(~idle)), self.live_batch.loss[terminated])
        ending = self._endings(terminated) if self.reports_endings else {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            ending, idle = ending and self._finals(terminated, illegal, ending), terminated
        self._start(idle.nonzero()[0])
        observation = self._observe()
        info = self._info() | {"illegal_action": illegal, "_illegal_action": ~idle} | ending
        return observation, reward, terminated, truncated, info

    def _play(self, actions: np.ndarray, illegal: np.ndarray) -> Transition:
        batch, penalties = self.live_batch, self.penalties
        if self.single_env.on_illegal != "worst":
            return batch.step(actions)
        before = penalties.owed.copy()
        for slot in np.flatnonzero(illegal).tolist():
            penalties.charge(batch, slot, self.masks[slot], actions[slot])
        reward, terminated, truncated = batch.step(actions)
        return reward + batch.reward(before, penalties.owed, terminated), terminated, truncated

    def action_masks(self) -> np.ndarray:
        """Which actions are legal, a row for each slot."""
        return self.masks.astype(np.bool_)

    def oracle_costs(self) -> np.ndarray:
        """The oracle's cost of each of `obs.actions`, in one array. Each slot's best cost 0."""
        self._check_started()
        return require(self.live_batch, Oracle, "oracle_costs").oracle_costs()

    @property
    def reward_scale(self) -> np.ndarray:
        """A factor for each slot's next reward, so that one good decision earns about 1.

        With it, one learning rate suits every task. It never depends on the gold output.
        """
        return self.live_batch.reward_scale.copy()

    def for_split(self, name: str) -> "StructuredVectorEnv":
        """A new vector env of another split, with this one's vocabulary and no wrappers."""
        env = self.single_env.for_split(name)
        twin = StructuredVectorEnv(env, self.num_envs, self.autoreset_mode)
        twin.spec = self._spec_for_split(name)
        return twin

    def current(self, slot: int) -> tuple[Any, Any]:
        """A slot's raw input and partial output, as the problem's views take them."""
        self._check_started()
        return self.single_env.examples.inputs[self._examples[slot]], self.live_batch.partial(slot)

    def render(self) -> Any:
        """One frame for each slot."""
        if self.render_mode is None:
            return None
        problem = self.single_env.problem
        view = problem.show if self.render_mode == "ansi" else problem.draw
        return tuple(view(*self.current(slot)) for slot in range(self.num_envs))

    def _check_started(self) -> None:
        if self.shown is None:
            raise ResetNeeded("There is no episode yet. Call reset().")

    def _chosen(self, reset_mask: Any) -> np.ndarray:
        """The slots to reset. Whole numbers are refused: [0, 1] could be a mask or two slots."""
        if reset_mask is None:
            return self._slots
        mask = np.asarray(reset_mask)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(
                f"reset_mask must have a bool for each of the {self.num_envs} slots, "
                f"not {mask.dtype} values of shape {mask.shape}."
            )
        return self._slots[mask]

    def _seed_each(self, slots: np.ndarray, seeds: list[Any]) -> None:
        if len(seeds) != self.num_envs:
            raise InputError(f"{self.num_envs} slots need as many seeds, not {len(seeds)}.")
        for slot in slots.tolist():
            if seeds[slot] is not None:
                self._generators[slot], _ = seeding.np_random(check_count("seed", seeds[slot], 0))

    def _draw(self, slots: np.ndarray) -> np.ndarray:
        """A random example for each of these slots."""
        if self.dealer:
            return self.dealer(len(slots))
        uniforms = self.np_random.random(len(slots))
        if self._generators:
            for k, slot in enumerate(slots.tolist()):
                uniforms[k] = self._generators.get(slot, self.np_random).random()
        return (uniforms * self.n_examples).astype(np.int64)

    def _start(self, slots: np.ndarray, examples: np.ndarray | None = None) -> None:
        if not len(slots):
            return
        if examples is None:
            examples = self._draw(slots)
            self.live_batch.begin(slots, examples)
        else:
            self.live_batch.start(slots, examples)
        self._examples[slots] = examples
        self.penalties.clear(slots)
        if np.count_nonzero(self.live_batch.active[slots]) < len(slots):
            empty = examples[~self.live_batch.active[slots]][0]
            raise InputError(f"Example {empty} has no action in its initial state.")

    def _legalise(self, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The actions to play, and which slots' were illegal."""
        if given.shape != (self.num_envs,) or given.dtype.kind not in "iu":
            raise InputError(f"{self.num_envs} whole-number actions are needed, not {given!r}.")
        actions, illegal = given.astype(np.int64), np.zeros(self.num_envs, np.bool_)
        count = _kernels().legalise(self.masks, self.live_batch.active, actions, illegal)
        if count < 0:
            limit = self.single_env.max_actions
            raise InputError(f"Actions must lie in 0..{limit - 1}, not {given.tolist()}.")
        if self.marked_illegal is not None:
            illegal |= self.marked_illegal & self.live_batch.active
            count, self.marked_illegal = np.count_nonzero(illegal), None
        if count and self.single_env.on_illegal == "raise":
            slot = int(illegal.argmax())
            raise illegal_action(given[slot], slot)
        return actions, illegal

    def _endings(self, terminated: np.ndarray) -> dict[str, Any]:
        slots = terminated.nonzero()[0].tolist()
        if not slots:
            return {}
        predictions = np.empty(self.num_envs, object)
        for slot in slots:
            predictions[slot] = prediction(self.live_batch, slot)
        return {
            "prediction": predictions,
            "_prediction": terminated.copy(),
            "loss": (self.live_batch.loss + self.penalties.owed) * terminated,
            "_loss": terminated.copy(),
        }

    def _finals(
        self, terminated: np.ndarray, illegal: np.ndarray, ending: dict[str, Any]
    ) -> dict[str, Any]:
        """The last observation and info of each episode that ended, for same-step autoreset."""
        if self._final is None:
            self._final = self.live_batch.candidates()[int(terminated.argmax())]
        observations, masks = np.full(self.num_envs, None), np.zeros_like(self.masks)
        for slot in np.flatnonzero(terminated).tolist():
            observations[slot] = self._final
        masks[:, 0] = terminated
        own = {"action_mask": masks, "illegal_action": illegal & terminated}
        ending |= own | {f"_{key}": terminated.copy() for key in own}
        finals = {"final_obs": observations, "final_info": ending}
        return finals | {f"_{key}": terminated.copy() for key in finals}

    def _observe(self) -> CandidateBatch:
        observation, self.shown = self.live_batch.candidates(), None
        actions, offsets = observation._actions, observation.factors.offsets
        masks = np.zeros(self.masks.shape, np.int8)
        if (highest := _kernels().fill(masks, actions, offsets)) >= masks.shape[1]:
            raise self.single_env.too_many_actions(highest)
        self.masks = masks
        self.action_space.legal = actions, offsets
        self.shown = observation
        return observation

    def _info(self) -> dict[str, Any]:
        """The info that all slots have. Gymnasium marks which slots have `key` under `_key`."""
        return {"action_mask": self.masks.copy(), "_action_mask": self._all.copy()}


def vector_entry_point(make_env: Callable[..., StructuredEnv]) -> Callable[..., VectorEnv]:
    """What `gymnasium.make_vec` calls to get the native vector env of `make_env`."""

    def make_vector(
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **keywords: Any,
    ) -> VectorEnv:
        return StructuredVectorEnv(make_env(**keywords), num_envs, autoreset_mode)

    return make_vector
