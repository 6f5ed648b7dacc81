"""Stable-Baselines3's `VecEnv` over the native batch."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import VecEnv

from spmdp_gym import InputError
from spmdp_gym.core.resolved import structured
from spmdp_gym.core.settings import check_count
from spmdp_gym.wrappers.arrays import vectorised


class SlotActions(spaces.Discrete):
    """Samples a legal action for each slot in turn.

    DQN explores by sampling one action space once for each env, in the envs' order. The turns
    start again on `rewind`, and whenever `clock` gives another number.
    """

    def __init__(
        self, n: int, masks: Callable[[], np.ndarray], clock: Callable[[], int] = lambda: 0
    ) -> None:
        super().__init__(n)
        self._masks, self._waiting = masks, list[np.ndarray]()
        self._clock, self._time = clock, clock()

    def rewind(self) -> None:
        """Make the next sample the first slot's."""
        self._waiting = []

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        if mask is None and probability is None:
            if self._time != self._clock():
                self._time, self._waiting = self._clock(), []
            self._waiting = self._waiting or list(self._masks().astype(np.int8)[::-1])
            mask = self._waiting.pop()
        return super().sample(mask, probability)

    def __reduce__(self) -> tuple[Any, ...]:
        """A saved model holds a plain space, and not the env."""
        return spaces.Discrete, (int(self.n),)


def explore_legally(model: Any) -> Any:
    """Make a DQN's random actions legal in each of its envs, and give the model back.

    SB3 draws them all from the first env's action space, or after `load` from a saved copy.
    """
    if model.get_env() is None:
        raise InputError("The model has no env. Pass one to load, or call set_env first.")
    model.action_space = SlotActions(
        model.action_space.n, lambda: get_action_masks(model.get_env()), lambda: model.num_timesteps
    )
    model.action_space.seed(model.seed)
    return model


class LockstepVecEnv(VecEnv):
    """What `VecEnv` asks of a list of envs, where there is one env with many slots instead."""

    def __init__(self, env: Any, n_envs: int, observation_space: spaces.Space[Any]) -> None:
        self.env = env
        self._actions = np.zeros(n_envs, np.int64)
        super().__init__(n_envs, observation_space, spaces.Discrete(structured(env).max_actions))

    @abstractmethod
    def action_masks(self) -> np.ndarray:
        """Which actions are legal, a row for each slot."""

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [self.env.get_wrapper_attr(attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise InputError(f"The slots share one env. Set {attr_name} when you make it.")

    def env_method(self, method_name: str, *_: Any, indices: Any = None, **__: Any) -> list[Any]:
        if method_name != "action_masks":
            raise InputError(f"The slots have no {method_name} of their own. Use make_vec_env.")
        masks = self.action_masks()
        return [masks[slot] for slot in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        env = self.env
        while isinstance(env, gymnasium.Wrapper) and not isinstance(env, wrapper_class):
            env = env.env
        return [isinstance(env, wrapper_class) for _ in self._get_indices(indices)]


class NativeVecEnv(LockstepVecEnv):
    """`n_envs` episodes of a single env in `DenseObservation` or `PaddedCandidates`, in lockstep.

    With `scale_rewards`, one good decision earns about 1 whatever the size of its example, which
    matters on trees. Wrap it in `VecMonitor` for episode statistics.
    """

    def __init__(self, env: Any, n_envs: int, *, scale_rewards: bool = False) -> None:
        if not isinstance(env, gymnasium.Env):
            raise InputError("NativeVecEnv takes a single env, from gym.make, and runs n_envs.")
        if not isinstance(env.observation_space, spaces.Box | spaces.Dict):
            raise InputError("Wrap the env in DenseObservation or PaddedCandidates first.")
        vector = vectorised(env, check_count("n_envs", n_envs), AutoresetMode.SAME_STEP)
        if vector is None:
            raise InputError(f"NativeVecEnv would bypass a wrapper of {env}. Use make_vec_env.")
        self._vector: Any = vector
        self._scale_rewards = scale_rewards
        super().__init__(env, n_envs, env.observation_space)
        self.action_space = self._turns = SlotActions(
            structured(env).max_actions, self.action_masks
        )

    def reset(self) -> Any:
        indices = [options["index"] for options in self._options if "index" in options]
        if 0 < len(indices) < self.num_envs:
            raise InputError("Give an index to every slot or to none.")
        options = {"index": indices} if indices else None
        observations, info = self._vector.reset(seed=self._seeds[0], options=options)
        self.reset_infos = [{"action_mask": mask} for mask in info["action_mask"]]
        self._turns.rewind()
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        scales = self._vector.unwrapped.reward_scale if self._scale_rewards else 1
        observations, rewards, ended, _, info = self._vector.step(self._actions)
        self._turns.rewind()
        infos = [{"illegal_action": illegal} for illegal in info["illegal_action"].tolist()]
        for slot in np.flatnonzero(ended).tolist():
            infos[slot] |= {key: info["final_info"][key][slot] for key in ("prediction", "loss")}
            infos[slot]["terminal_observation"] = info["final_obs"][slot]
            infos[slot]["TimeLimit.truncated"] = False
        return observations, (rewards * scales).astype(np.float32), ended, infos

    def action_masks(self) -> np.ndarray:
        return self._vector.action_masks()

    def env_method(self, method_name: str, *_: Any, indices: Any = None, **__: Any) -> list[Any]:
        if method_name == "render":
            return [self.get_images()[slot] for slot in self._get_indices(indices)]
        return super().env_method(method_name, indices=indices)

    def get_images(self) -> list[Any]:
        return list(self._vector.render() or [None] * self.num_envs)
