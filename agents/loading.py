"""From a model file to an agent. Nothing that the file names is ever imported."""

import importlib
import os
from pathlib import Path
from typing import Any

from envs_registry import FAMILIES
from spmdp_gym import InputError
from spmdp_gym.core.problem import Problem
from spmdp_gym.core.task_env import TaskProblem

from . import model_file
from .agent import Agent
from .catalogue import AGENTS, agent_class


def load(path: str | os.PathLike[str], *, task: Any = None) -> Agent:
    """Open a saved model. One of your own `Task` needs `task=` to predict."""
    path = Path(path)
    contents = model_file.read(path)
    name, family = str(contents.get("agent")), str(contents.get("family"))
    if name not in AGENTS or family not in (*FAMILIES, TaskProblem.family):
        raise InputError(
            f"{path}: holds a {name!r:.40} agent for {family!r:.40}, "
            "which this version of spmdp-gym does not know."
        )
    if task is not None and family != TaskProblem.family:
        raise InputError(f"{path}: is a model for {family}, which takes no task.")
    kind = agent_class(name)
    try:
        agent = kind(**contents["settings"])
        agent.problem = _problem_class(family).from_state(contents["problem"])
        if list(agent.problem.space) != contents["space"]:
            raise ValueError("the vocabulary does not match its fingerprint")
        agent.origin, agent.history = dict(contents["origin"]), list(contents["history"])
        agent.train_steps = int(contents["train_steps"])
        agent.restore(contents["weights"])
    except model_file.FAULTS as error:
        raise model_file.damaged(path, error) from None
    if task is not None:
        agent.problem = TaskProblem.from_state(contents["problem"], task)
    return agent


def _problem_class(family: str) -> type[Problem]:
    if family == TaskProblem.family:
        return TaskProblem
    entry = FAMILIES[family]
    return getattr(importlib.import_module(f"{entry.package}.problem"), entry.problem)
