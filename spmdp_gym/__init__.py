"""Structured prediction as Gymnasium environments. Importing this package registers the ids."""

import gymnasium

from envs_registry import ENVS, FAMILIES

from .core.candidates import CandidateBatch, Candidates
from .core.plain_tasks.check import check_task
from .core.plain_tasks.env import TaskEnv, register_task
from .core.plain_tasks.task import Task
from .errors import InputError
from .language.text_task import TextTask

__all__ = [
    "CandidateBatch",
    "Candidates",
    "InputError",
    "Task",
    "TaskEnv",
    "TextTask",
    "check_task",
    "register_task",
]
__version__ = "0.2.0"


def _register() -> None:
    for env_id, entry in ENVS.items():
        family = FAMILIES[entry.family]
        gymnasium.register(
            env_id,
            entry_point=f"{family.package}.env:{family.env}",
            vector_entry_point=f"{family.package}.env:make_vector",
            kwargs={"corpus": entry.corpus} if entry.corpus else {},
            # The envs check their own call order, and these wrappers cost a tenth of a step.
            order_enforce=False,
            disable_env_checker=True,
        )


_register()
