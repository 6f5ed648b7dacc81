"""`TextObservation`: states and actions as text, for language-model agents."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper

from ..core.envs.single import StructuredEnv
from ..core.envs.vector import StructuredVectorEnv
from ..core.narrowing import narrowed
from ..errors import InputError
from ..language.forms import describe
from .text_menu import Menu
from .text_space import AnyText
from .views import WrapperMasks, with_candidates

_OVER = "The episode is over."


class TextObservation(gymnasium.Wrapper[str, str, Any, Any], RecordConstructorArgs):
    """Shows the task, the state, what is being decided and the legal actions, as text.

    The agent answers with an action's name, which `info["actions"]` lists. The name may be the last
    or the first line of a longer answer, follow `Answer:`, or have quotes or a full stop. Its case
    may differ, if only one name then matches. Any other text is an illegal action, which the env's
    `on_illegal` handles.
    """

    env: Any

    def __new__(cls, env: Any = None) -> Any:
        return VectorText(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        self._inner = with_candidates(env, "TextObservation")
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = AnyText()
        self.action_space = self._answers = AnyText()
        self._menu: Menu | None = None
        self._masks = WrapperMasks(env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observe(observation, info), info | {"actions": self._names}

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        number, illegal = _understood(action, self._menu, self._inner)
        self._inner.marked_illegal = illegal
        observation, reward, terminated, truncated, info = self.env.step(number)
        text = self._observe(observation, info)
        info = info | {"actions": self._names, "illegal_action": illegal}
        return text, reward, terminated, truncated, info

    def _observe(self, observation: Any, info: dict[str, Any]) -> str:
        legal = narrowed(observation, self._masks.read(info) != 0)
        self._menu = Menu(self._inner.problem, self._inner.live_batch, 0, legal)
        self._names = self._answers.choices = tuple(self._menu.ids)
        return _prompt(self._inner, self._inner.current(), self._menu)


class VectorText(VectorWrapper):
    """`TextObservation` of the native vector env. Observations and actions are tuples of text."""

    def __init__(self, env: VectorEnv) -> None:
        if not isinstance(env.unwrapped, StructuredVectorEnv):
            raise InputError(
                "TextObservation cannot wrap a sync or async vector env. Call make_vec without "
                "vectorization_mode, or pass it wrappers=[TextObservation]."
            )
        self._base, self._inner = env.unwrapped, with_candidates(env, "TextObservation")
        super().__init__(env)
        self._slots = [AnyText() for _ in range(env.num_envs)]
        self.single_observation_space, self.single_action_space = AnyText(), AnyText()
        self.observation_space = spaces.Tuple([AnyText() for _ in self._slots])
        self.action_space = spaces.Tuple(self._slots)
        self._menus: list[Menu | None] = [None] * env.num_envs
        self._masks = WrapperMasks(env)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._observe(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not isinstance(actions, tuple | list | np.ndarray) or len(actions) != self.num_envs:
            raise InputError(f"step needs a list of {self.num_envs} texts, one for each env.")
        read = [_understood(*pair, self._inner) for pair in zip(actions, self._menus, strict=True)]
        numbers, illegal = map(np.array, zip(*read, strict=True))
        self._base.marked_illegal = illegal
        observations, rewards, terminated, truncated, info = self.env.step(numbers)
        texts, info = self._observe(observations, info | {"illegal_action": illegal})
        if "final_obs" in info:  # Those slots have started again, so their states are gone.
            info["final_obs"] = np.array([_OVER if x else None for x in info["_final_obs"]], object)
        return texts, rewards, terminated, truncated, info

    def _observe(self, observations: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        texts, names = [], np.empty(self.num_envs, object)
        observations = narrowed(observations, self._masks.read(info) != 0)
        for slot, space in enumerate(self._slots):
            menu = Menu(self._inner.problem, self._base.live_batch, slot, observations[slot])
            self._menus[slot] = menu
            names[slot] = space.choices = tuple(menu.ids)
            texts.append(_prompt(self._inner, self._base.current(slot), menu))
        return tuple(texts), info | {"actions": names, "_actions": np.ones(self.num_envs, np.bool_)}


def _prompt(env: StructuredEnv, current: tuple[Any, Any], menu: Menu) -> str:
    task, state, question = describe(env.problem, *current)
    return "\n\n".join(
        [f"Task: {task}", state, *([question, menu.listed()] if menu.ids else [_OVER])]
    )


def _understood(answer: Any, menu: Menu | None, env: StructuredEnv) -> tuple[int, bool]:
    """The id to play, and whether the answer was illegal."""
    if not isinstance(answer, str):
        raise InputError(f"An action of TextObservation is text, not {answer!r:.60}.")
    if menu is None or not menu.ids:  # The env decides what a step outside an episode means.
        return 0, False
    if (action := menu.read(answer)) is not None:
        return action, False
    if env.on_illegal == "raise":
        line = answer.strip().rpartition("\n")[2]
        raise InputError(f"{line!r:.60} names no legal action. See info['actions'].")
    return next(iter(menu.ids.values())), True
