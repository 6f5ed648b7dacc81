"""`TextObservation`: states and actions as text, for language-model agents."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper

from ..core.batch import Batch
from ..core.env import StructuredEnv
from ..core.narrowing import narrowed
from ..core.vector import StructuredVectorEnv
from ..errors import InputError
from ..render.terminal import printable
from .text_space import AnyText
from .views import WrapperMasks, with_candidates

Menu = dict[str, int]  # The legal actions by name, lowest id first.

_OVER = "The episode is over."
_DECORATION = " \t`'\"*"


class TextObservation(gymnasium.Wrapper[str, str, Any, Any], RecordConstructorArgs):
    """Shows the state and the legal actions' names as text. The agent answers with a name.

    The name may be the last line of a longer answer, or be in quotes. Its case may differ, if only
    one name then matches. Any other text is an illegal action, which the env's `on_illegal`
    handles. `info["actions"]` lists the names.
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
        self._menu: Menu = {}
        self._masks = WrapperMasks(env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observe(observation, info), info | {"actions": tuple(self._menu)}

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        number, illegal = _understood(action, self._menu, self._inner)
        observation, reward, terminated, truncated, info = self.env.step(number)
        text = self._observe(observation, info)
        info = info | {"actions": tuple(self._menu), "illegal_action": illegal}
        return text, reward, terminated, truncated, info

    def _observe(self, observation: Any, info: dict[str, Any]) -> str:
        legal = narrowed(observation, self._masks.read(info) != 0)
        self._menu = _menu(self._inner.live_batch, 0, legal)
        self._answers.choices = tuple(self._menu)
        return _prompt(self._inner.problem.show(*self._inner.current()), self._menu)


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
        self._menus: list[Menu] = [{} for _ in self._slots]
        self._masks = WrapperMasks(env)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._observe(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not isinstance(actions, tuple | list | np.ndarray) or len(actions) != self.num_envs:
            raise InputError(f"step needs a list of {self.num_envs} texts, one for each env.")
        read = [_understood(*pair, self._inner) for pair in zip(actions, self._menus, strict=True)]
        numbers, illegal = map(np.array, zip(*read, strict=True))
        observations, rewards, terminated, truncated, info = self.env.step(numbers)
        texts, info = self._observe(observations, info | {"illegal_action": illegal})
        if "final_obs" in info:  # Those slots have started again, so their states are gone.
            info["final_obs"] = np.array([_OVER if x else None for x in info["_final_obs"]], object)
        return texts, rewards, terminated, truncated, info

    def _observe(self, observations: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        texts, names = [], np.empty(self.num_envs, object)
        observations = narrowed(observations, self._masks.read(info) != 0)
        for slot, space in enumerate(self._slots):
            menu = self._menus[slot] = _menu(self._base.live_batch, slot, observations[slot])
            names[slot] = space.choices = tuple(menu)
            texts.append(_prompt(self._inner.problem.show(*self._base.current(slot)), menu))
        return tuple(texts), info | {"actions": names, "_actions": np.ones(self.num_envs, np.bool_)}


def _menu(batch: Batch, slot: int, legal: Any) -> Menu:
    """Give each legal action a one-line name. A repeated name gets a number, as in `O #2`."""
    menu: Menu = {}
    for action in legal:
        name = plain = printable(batch.action_name(slot, action)).strip() or "(blank)"
        count = 1
        while name in menu:
            count += 1
            name = f"{plain} #{count}"
        menu[name] = action
    return menu


def _prompt(state: str, menu: Menu) -> str:
    listed = "\n".join(["Legal actions (answer with one of these lines):", *menu])
    return f"{state}\n\n{listed if menu else _OVER}"


def _understood(answer: Any, menu: Menu, env: StructuredEnv) -> tuple[int, bool]:
    """The id to play, and whether the answer was illegal."""
    if not isinstance(answer, str):
        raise InputError(f"An action of TextObservation is text, not {answer!r:.60}.")
    if not menu:  # The env decides what a step after the end means.
        return 0, False
    line = answer.strip().rpartition("\n")[2].strip()
    for reading in (line, line.strip(_DECORATION)):
        alike = [name for name in menu if name.casefold() == reading.casefold()]
        if reading in menu or len(alike) == 1:
            return menu[reading if reading in menu else alike[0]], False
    if env.on_illegal == "raise":
        raise InputError(f"{line!r:.60} names no legal action. See info['actions'].")
    return next(iter(menu.values())), True
