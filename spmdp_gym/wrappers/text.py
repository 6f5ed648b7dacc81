"""`TextObservation`: states and actions as text, for language-model agents.

`ActionMenu` lists the legal actions and reads an answer. `AnyText` is the space of observations and
answers. The file ends with what Gymnasium's `async` vector env needs to pass such text on.
"""

import multiprocessing
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper, utils

from ..core.batch import Batch
from ..core.envs.single import StructuredEnv
from ..core.envs.vector import StructuredVectorEnv
from ..core.masks import narrowed
from ..core.problem import Problem
from ..errors import InputError, printable
from ..language import chat
from ..language.text_task import describe, form_function
from .arrays import MaskTracker, inner_env_with_candidates

_OVER = "The episode is over."
_MOST_LINES = 20  # With more actions, those that begin alike share a line.
_LONGEST_ANSWER = 40_000  # Only the end of a longer answer is searched.
_LONGEST_LINE = 2000  # Only the end of a longer line of an answer is searched.
_ANSWER = re.compile(r"\W*(the |my )?(final |correct )?(answer|action|label)(\W*:| is\b)", re.I)
_LAST_PART = re.compile(r"(.*[ /])(.+)")

_ROOM = 2**21  # The bytes of shared memory for one env's observation.
_HEADER = 4  # How many of those bytes hold the text's length.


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
        self._inner = inner_env_with_candidates(env, "TextObservation")
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = AnyText()
        self.action_space = self._answers = AnyText()
        self._menu: ActionMenu | None = None
        self._masks = MaskTracker(env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observe(observation, info), info | {"actions": self._names}

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        number, illegal = _action_for(action, self._menu, self._inner)
        self._inner.marked_illegal = illegal
        observation, reward, terminated, truncated, info = self.env.step(number)
        text = self._observe(observation, info)
        info = info | {"actions": self._names, "illegal_action": illegal}
        return text, reward, terminated, truncated, info

    def _observe(self, observation: Any, info: dict[str, Any]) -> str:
        legal = narrowed(observation, self._masks.read(info) != 0)
        self._menu = ActionMenu(self._inner.problem, self._inner.live_batch, 0, legal)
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
        self._base, self._inner = env.unwrapped, inner_env_with_candidates(env, "TextObservation")
        super().__init__(env)
        self._slots = [AnyText() for _ in range(env.num_envs)]
        self.single_observation_space, self.single_action_space = AnyText(), AnyText()
        self.observation_space = spaces.Tuple([AnyText() for _ in self._slots])
        self.action_space = spaces.Tuple(self._slots)
        self._menus: list[ActionMenu | None] = [None] * env.num_envs
        self._masks = MaskTracker(env)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._observe(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not isinstance(actions, tuple | list | np.ndarray) or len(actions) != self.num_envs:
            raise InputError(f"step needs a list of {self.num_envs} texts, one for each env.")
        read = [_action_for(*pair, self._inner) for pair in zip(actions, self._menus, strict=True)]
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
            menu = ActionMenu(self._inner.problem, self._base.live_batch, slot, observations[slot])
            self._menus[slot] = menu
            names[slot] = space.choices = tuple(menu.ids)
            texts.append(_prompt(self._inner, self._base.current(slot), menu))
        return tuple(texts), info | {"actions": names, "_actions": np.ones(self.num_envs, np.bool_)}


class ActionMenu:
    """Gives each legal action a one-line name. A repeated name gets a number, as in `O #2`."""

    def __init__(self, problem: Problem, batch: Batch, slot: int, legal: Iterable[int]) -> None:
        self.ids: dict[str, int] = {}  # Lowest first.
        self._problem = problem
        for action in legal:
            name = plain = printable(batch.action_name(slot, action)).strip() or "(blank)"
            count = 1
            while name in self.ids:
                count += 1
                name = f"{plain} #{count}"
            self.ids[name] = action

    def listed(self) -> str:
        """A line for each action. If there are many, they share lines: `{left | right} obj`."""
        if len(self.ids) <= _MOST_LINES or any(" | " in f" {name} " for name in self.ids):
            return "\n".join(["Legal actions (answer with one of these lines):", *self.ids])
        ends: defaultdict[str, list[str]] = defaultdict(list)
        for name in self.ids:
            parts = _LAST_PART.fullmatch(name)
            ends[parts[1] if parts else ""].append(parts[2] if parts else name)
        starts: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for start, own in ends.items():
            starts[start[-1:], *own].append(start[:-1])
        lines = [_any_of(own) + gap + _any_of(last) for (gap, *last), own in starts.items()]
        heading = "Legal actions (answer with one line, and one choice from each pair of braces):"
        return "\n".join([heading, *lines])

    def read(self, answer: str) -> int | None:
        """The id of the action that an answer names, or None."""
        answer, names = answer.strip()[-_LONGEST_ANSWER:], "\n".join(self.ids)
        for text in chat.final_answers(answer, names, "", spare=_LONGEST_ANSWER):
            for ids in (self.ids, self._short_ids()):
                if (name := chat.Names(ids).first(_readings(text))) is not None:
                    return ids[name]
        return None

    def _short_ids(self) -> dict[str, int]:
        """The family's short names, where they stand for one action only."""
        shorten = form_function(self._problem, "short_names")
        pairs = [(x, id_) for name, id_ in self.ids.items() if shorten for x in shorten(name)]
        counts = Counter(short for short, _ in pairs)
        return {short: id_ for short, id_ in pairs if counts[short] == 1}


def _any_of(choices: list[str]) -> str:
    return f"{{{' | '.join(choices)}}}" if len(choices) > 1 else choices[0]


def _readings(text: str) -> Iterator[str]:
    """What a final answer may mean, the likeliest first: a line of it, or a value in JSON."""
    last = text.strip().rpartition("\n")[2].strip()
    yield from (last, last.strip(" \t`'\"*"))
    lines = chat.lines_of(text)
    # `Answer: PER`, or a bare name on the first line, may be followed by the reasons for it.
    marked = [k for k, line in enumerate(lines) if _ANSWER.match(line)]
    chosen = (
        lines[marked[-1] :][: 1 + lines[marked[-1]].rstrip("*").endswith(":")] if marked else []
    )
    for line in [*chosen, *lines[-1:]]:
        for end in chat.endings(line[-_LONGEST_LINE:]):
            yield from chat.without_marks(end)
    if lines and not marked:
        yield from chat.without_marks(lines[0])
    record = chat.json_in("\n".join(lines), dict) or {}
    yield from (str(record[key]) for key in ("action", "answer", "label") if key in record)


def _prompt(env: StructuredEnv, current: tuple[Any, Any], menu: ActionMenu) -> str:
    task, state, question = describe(env.problem, *current)
    return "\n\n".join(
        [f"Task: {task}", state, *([question, menu.listed()] if menu.ids else [_OVER])]
    )


def _action_for(answer: Any, menu: ActionMenu | None, env: StructuredEnv) -> tuple[int, bool]:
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


class AnyText(spaces.Text):
    """A space that contains every string. If there are `choices`, `sample` draws one of them."""

    def __init__(self) -> None:
        super().__init__(16, min_length=0)
        self.choices: Sequence[str] = ()

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        if self.choices and mask is None and probability is None:
            return self.choices[int(self.np_random.integers(len(self.choices)))]
        return super().sample(mask, probability)

    def __repr__(self) -> str:
        return "AnyText()"


class SharedTexts(Sequence[str]):
    """Each env's latest observation. The vector env gives users a deep copy, which is a tuple."""

    def __init__(self, memory: Any, count: int) -> None:
        self._memory, self._count = memory, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        start = range(self._count)[index] * _ROOM + _HEADER
        size = int.from_bytes(self._memory[start - _HEADER : start])
        return self._memory[start : start + size].decode(errors="surrogatepass")

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(AnyText)
def _create(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.RawArray("c", n * _ROOM)


@utils.read_from_shared_memory.register(AnyText)
def _read(space: AnyText, shared_memory: Any, n: int = 1) -> SharedTexts:
    return SharedTexts(shared_memory, n)


@utils.write_to_shared_memory.register(AnyText)
def _write(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    data = value.encode(errors="surrogatepass")
    if _HEADER + len(data) > _ROOM:
        raise InputError(
            f"An observation of {len(data):,} bytes does not fit in shared memory. "
            "Pass make_vec vector_kwargs={'shared_memory': False}."
        )
    start = index * _ROOM
    shared_memory[start : start + _HEADER + len(data)] = len(data).to_bytes(_HEADER) + data
