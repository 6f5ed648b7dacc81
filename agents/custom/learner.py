"""`Learner`: a user's object, with checks on what it has and on what its methods give."""

import inspect
import operator
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spmdp_gym import CandidateBatch, Candidates, InputError
from spmdp_gym.core.envs.single import planning_env
from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import check_choice, notice

from ..storage.model_file import MAX_WEIGHT

_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def has(owner: Any, method: str) -> bool:
    """Whether a class or object has this method. An attribute that is not callable is no method."""
    return callable(getattr(owner, method, None))


def keywords_of(kind: type) -> tuple[dict[str, Any], bool]:
    """The default of each keyword that a class takes, and whether it takes any others too."""
    parameters = inspect.signature(kind).parameters.values()
    named = {each.name: each.default for each in parameters if each.kind in _NAMED}
    return named, any(each.kind is each.VAR_KEYWORD for each in parameters)


class Learner:
    """Calls the methods of `instance`. Every error is one line that names its class."""

    batched = False  # Whether `act` takes a `CandidateBatch`, and gives an action for each state.

    def __init__(self, instance: Any, name: str) -> None:
        self.instance, self.name, self._warned = instance, name, False
        self.acts, self.scores_actions = has(instance, "act"), has(instance, "scores")
        self.plans = has(instance, "plan")
        # The episode of the latest plan, and all its actions from the start to the plan's end.
        self._plan: tuple[list[int] | None, list[int]] = None, []
        if not (self.acts or self.scores_actions or self.plans):
            raise InputError(
                f"{name} lacks a method: it needs act(obs) or scores(candidates), or "
                "plan(make_envs) to search."
            )

    @classmethod
    def made(cls, kind: type, keywords: Mapping[str, Any]) -> "Learner":
        """A new object of a user's class, with these settings."""
        name, (named, takes_any) = kind.__name__, keywords_of(kind)
        if not has(kind, "learn"):
            raise InputError(f"{name} lacks the method learn(env, seed).")
        for key in () if takes_any else keywords:
            check_choice(f"setting of {name},", key, named)
        for key, default in named.items():
            if default is inspect.Parameter.empty and key not in keywords:
                raise InputError(f"{name} needs the setting {key}, which has no default.")
        learner = cls(_called(name, kind, **keywords), name)
        try:
            inspect.signature(learner.instance.learn).bind(None, seed=0)
        except TypeError as error:
            raise InputError(f"{name}.learn must take (env, seed): {error}.") from None
        return learner

    def action(self, state: Candidates) -> tuple[int, bool]:
        """The action to play in one state, and whether it stands in for an illegal one."""
        if self.plans:
            return self._legal(self._planned(state), state.actions)
        if not self.acts:
            return int(state.actions[self.scores(state).argmax()]), False
        wanted = self._act(CandidateBatch.of([state]))[0] if self.batched else self._act(state)
        return self._legal(int(wanted), state.actions)

    def actions(self, states: CandidateBatch) -> tuple[np.ndarray, np.ndarray]:
        """The same for many states. The action is -1 where the episode is over."""
        actions, illegal = np.full(len(states), -1), np.zeros(len(states), np.bool_)
        if self.plans:
            raise self._no_episode()
        if not self.acts:
            return states.argmax(self.scores(states)).actions, illegal
        wanted = self._act(states) if self.batched else None
        for k, legal in enumerate(np.split(states.actions, states.offsets[1:-1])):
            if len(legal):
                action = self._act(states[k]) if wanted is None else int(wanted[k])
                actions[k], illegal[k] = self._legal(action, legal)
        return actions, illegal

    def _planned(self, state: Candidates) -> int:
        """The plan's next action. It plans again when the plan ends, or when play has left it."""
        if state.episode is None:
            raise self._no_episode()
        problem, x, episode, count = state.episode
        (followed, actions), played = self._plan, episode[:count]
        if followed is not episode or len(actions) <= count or actions[:count] != played:

            def make_envs(slots: int, reward: str = "per-decision") -> Any:
                inputs = [x] * check_count("slots", slots)
                return planning_env(problem, inputs, played=played, reward=reward)

            given = _called(f"{self.name}.plan", self.instance.plan, make_envs)
            more = np.atleast_1d(_array(f"{self.name}.plan gave", given))
            if more.ndim != 1 or not len(more) or more.dtype.kind not in "iu":
                raise InputError(
                    f"{self.name}.plan gave {given!r:.40}, but it must give the next action's id, "
                    "or a list of the next ones."
                )
            self._plan = episode, played + more.tolist()
        return self._plan[1][count]

    def _no_episode(self) -> InputError:
        return InputError(
            f"{self.name}.plan needs to know the input, which only a single env's own observation "
            "tells. Use predict, or evaluate on a single env whose wrappers keep the observations."
        )

    def _legal(self, action: int, legal: np.ndarray) -> tuple[int, bool]:
        """An illegal action is replaced by the lowest legal one, as the env replaces it."""
        if action in legal:
            return action, False
        if not self._warned:
            self._warned = True
            notice(f"{self.name} chose an illegal action. The lowest legal id is played instead.")
        return legal.item(0), True

    def _act(self, observation: Any) -> Any:
        action = _called(f"{self.name}.act", self.instance.act, observation)
        try:
            return np.asarray(action, np.int64) if self.batched else operator.index(action)
        except (TypeError, ValueError):
            raise InputError(
                f"{self.name}.act gave {action!r:.40}, but an action is a whole number."
            ) from None

    def scores(self, candidates: Candidates | CandidateBatch) -> np.ndarray:
        """A finite number for each candidate."""
        name = f"{self.name}.scores"
        scores = _array(f"{name} gave", _called(name, self.instance.scores, candidates))
        if scores.shape != candidates.actions.shape:
            raise InputError(
                f"{name} gave an array of shape {scores.shape}, but it needs one flat array of "
                f"length {len(candidates.actions)}, with a score for each of candidates.actions."
            )
        if not (np.abs(scores) < MAX_WEIGHT).all():
            found = "NaN" if np.isnan(scores).any() else "an infinite or huge score"
            raise InputError(f"{name} gave {found}. Have its weights diverged?")
        return np.array(scores, np.float32 if scores.dtype == np.float32 else np.float64)

    def check_weights(self) -> None:
        """Refuse a class that cannot be saved."""
        if missing := [each for each in ("weights", "restore") if not has(self.instance, each)]:
            raise InputError(
                f"{self.name} lacks {' and '.join(missing)}. To be saved or loaded, it needs "
                "the methods weights() and restore(weights)."
            )

    def weights(self) -> dict[str, np.ndarray]:
        """What it has learned, as arrays by name."""
        self.check_weights()
        name = f"{self.name}.weights"
        weights = _called(name, self.instance.weights)
        if not (isinstance(weights, Mapping) and all(isinstance(key, str) for key in weights)):
            raise InputError(f"{name} gave {weights!r:.40}, but it must give {{name: array}}.")
        return {key: _array(f"{name} gave for {key!r}", each) for key, each in weights.items()}

    def restore(self, weights: Mapping[str, np.ndarray]) -> None:
        """The reverse of `weights`."""
        self.check_weights()
        _called(f"{self.name}.restore", self.instance.restore, dict(weights))
        kept = self.weights()
        for key, given in weights.items():
            if key in kept and not _is_close(kept[key], given):
                notice(
                    f"After {self.name}.restore, weights() gives another {key!r} than restore was "
                    "given, so the model may not play as it did when it was saved."
                )


def _is_close(one: np.ndarray, other: np.ndarray) -> bool:
    """Equal but for rounding, since a class may keep its weights in another precision."""
    return one.shape == other.shape and np.allclose(one, other, 1e-2, 1e-4, equal_nan=True)


def _called(name: str, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a user's code. If it fails, say where. Python also shows the first error in full."""
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        ours = Path(__file__).parent.parent
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [each for each in frames if not Path(each.filename).is_relative_to(ours)]
        if isinstance(error, InputError) and not theirs:
            raise
        place = "".join(f" ({Path(f.filename).name}, line {f.lineno})" for f in theirs[:1])
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"{name} raised {type(error).__name__}{place}: {cause}.") from error


def _array(source: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value.detach().cpu() if has(value, "detach") else value)  # PyTorch's.
    except (TypeError, ValueError, RuntimeError) as error:  # Such as a ragged list.
        raise InputError(f"{source} a {type(value).__name__} that is no array: {error}") from None
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise InputError(f"{source} {value!r:.40}, which is not an array of numbers.")
    return array
