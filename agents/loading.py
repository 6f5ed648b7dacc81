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
from spmdp_gym.core.problem import Problem
from spmdp_gym.core.settings import check_bounds, check_count, checked
from spmdp_gym.core.task_env import TaskProblem

from .base.agent import PATH_KEYWORDS, Agent
from .catalogue import AGENTS, agent_class
from .storage import model_file
from .training.plan import Record

_CORE_PROBLEMS = {kind.family: kind for kind in (TaskProblem, AdaptedProblem)}


def load(path: str | os.PathLike[str], *, task: Any = None) -> Agent:
    """Open a saved model. One of your own `Task` needs `task=` to predict."""
    path = Path(path)
    contents = model_file.read(path)
    if "agent" not in contents and "run" in contents:
        raise InputError(f"{path}: is a checkpoint, not a model. Resume its run to get the model.")
    with model_file.distrusting(path):
        name, family = (checked(key, contents[key], str) for key in ("agent", "family"))
        settings = dict(contents["settings"].items())
    if name not in AGENTS or family not in (*FAMILIES, *_CORE_PROBLEMS):
        raise _unknown(path, f"a {name!r:.40} agent for {family!r:.40}")
    if task is not None and family != TaskProblem.family:
        raise InputError(f"{path}: is a model for {family}, which takes no task.")
    kind = agent_class(name)
    if added := settings.keys() - {field.name for field in dataclasses.fields(kind.Settings)}:
        raise _unknown(path, f"the setting {min(added)!r:.40}")
    with _blaming_version(contents.get("package")), model_file.distrusting(path):
        agent = kind(**settings)  # One that came after the file takes its default.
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
