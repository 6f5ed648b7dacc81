"""`load`: from a model file to an agent. Nothing that the file names is ever imported."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import spmdp_gym
from envs_registry import FAMILIES
from spmdp_gym import InputError
from spmdp_gym.core.adapter import AdaptedProblem
from spmdp_gym.core.plain_tasks.env import TaskProblem
from spmdp_gym.core.problem import Problem
from spmdp_gym.core.settings import check_bounds, check_count, checked

from .base.agent import PATH_KEYWORDS, Agent
from .catalogue import AGENTS, agent_class, make_agent
from .storage import model_file
from .storage.migrate import migrated
from .training.plan import Record

_CORE_PROBLEMS = {kind.family: kind for kind in (TaskProblem, AdaptedProblem)}


def load(path: str | os.PathLike[str], *, task: Any = None, agent: Any = None) -> Agent:
    """Open a saved model. A file never makes us import code, so you must pass any of your own.

    A model of your own `Task` needs `task=` to predict. One that your own class learned needs
    `agent=`, which is the class or `"module:Class"`.
    """
    path = Path(path)
    contents = model_file.read(path)
    if "agent" not in contents and "run" in contents:
        raise InputError(f"{path}: is a checkpoint, not a model. Resume its run to get the model.")
    with model_file.distrusting(path):
        contents = migrated(contents)
        name, family = (checked(key, contents[key], str) for key in ("agent", "family"))
        settings = dict(contents["settings"].items())
        user_class = checked("class", contents["class"], str | None)
    if family not in (*FAMILIES, *_CORE_PROBLEMS) or not (name in AGENTS or user_class or agent):
        raise _unknown(path, f"a {name!r:.40} agent for {family!r:.40}")
    if task is not None and family != TaskProblem.family:
        raise InputError(f"{path}: is a model for {family}, which takes no task.")
    kind = _class_of(path, name, user_class, agent)
    if agent is None and (added := settings.keys() - _names(kind.Settings)):
        if user_class:
            raise _needs_class(path, user_class)
        raise _unknown(path, f"the setting {min(added)!r:.40}")
    with _blaming_version(contents.get("package")), _reading(path, kind if agent else None):
        agent = make_agent(kind, **settings)  # One that came after the file takes its default.
        agent.problem = _problem_class(family).from_state(contents["problem"])
        # Not its digest, which changes when a family gains a setting.
        if list(agent.problem.space[:3]) != contents["space"][:3]:
            raise ValueError("the vocabulary does not match the layout of the weights")
        agent.origin = _origin(contents["origin"])
        agent.history = list(map(_record, contents["history"]))
        agent.train_steps = check_count("train_steps", contents["train_steps"], low=0)
        agent.restore(contents["weights"])
    if task is not None:
        agent.problem = TaskProblem.from_state(contents["problem"], task)
    return agent


def _class_of(path: Path, name: str, user_class: str | None, given: Any) -> Any:
    """The class to open the file with. A subclass of one of our agents also opens as that agent."""
    if given is None:
        if name not in AGENTS:
            raise _needs_class(path, str(user_class))
        return agent_class(name)
    kind = agent_class(given)
    # Not the module's name, which is `__main__` in a script.
    same_class = user_class and user_class.rpartition(":")[2] == kind.__name__
    if not (same_class or (issubclass(kind, Agent) and kind.name == name)):
        raise InputError(f"{path}: was saved by {user_class or name:.80}, not by {kind.__name__}.")
    return kind


def _needs_class(path: Path, user_class: str) -> InputError:
    name = user_class.replace("__main__:", "MODULE:")[:80]
    return InputError(
        f"{path}: was saved by your class {name.rpartition(':')[2]}, whose code is not in the "
        f"file. Pass --agent {name}, or use load(path, agent=...)."
    )


def _names(settings: Any) -> set[str]:
    return {field.name for field in dataclasses.fields(settings)}


@contextlib.contextmanager
def _reading(path: Path, user_class: type | None) -> Iterator[None]:
    """If a user's class refuses a file, the class has probably changed. The file is not damaged."""
    refusal = None
    with model_file.distrusting(path):
        try:
            yield
        except InputError as error:
            if user_class is None:
                raise
            refusal = error
    if refusal and user_class:
        raise InputError(f"{path}: {user_class.__name__} cannot open it. {refusal}") from refusal


def _unknown(path: Path, what: str) -> InputError:
    return InputError(
        f"{path}: holds {what}, which this version of spmdp-gym does not know. Upgrade spmdp-gym."
    )


@contextlib.contextmanager
def _blaming_version(writer: Any) -> Iterator[None]:
    """What looks like damage may be a later version's new setting or value."""

    def release(version: Any) -> list[int]:
        return [int(part) for part in re.findall(r"\d+", str(version)[:40])[:3]]

    try:
        yield
    except InputError as error:
        if release(writer) <= release(spmdp_gym.__version__):
            raise
        raise InputError(f"{error} Version {writer!r:.20} wrote it: upgrade spmdp-gym.") from None


def _problem_class(family: str) -> type[Problem]:
    if family in _CORE_PROBLEMS:
        return _CORE_PROBLEMS[family]
    entry = FAMILIES[family]
    return getattr(entry.module("problem"), entry.problem)


def _origin(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Its keywords are passed to `gym.make`, so they may name none of the reader's files."""
    checked("the env's id", saved["id"], str | None)
    checked("the split", saved["split"], str | None)
    for flag in ("own_data", "wrapped"):
        checked(flag, saved[flag], bool)
    for name, value in saved["keywords"].items():
        if name in PATH_KEYWORDS or not isinstance(value, str | int | float):
            raise ValueError(f"it sets the env's {name!r:.40}")
    return dict(saved)


def _record(saved: Mapping[str, Any]) -> Record:
    for name in ("passes", "steps"):
        check_bounds(name, checked(name, saved[name], float))
    checked("loss", saved["loss"], float)
    return dict(saved)
