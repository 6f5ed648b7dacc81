"""Structured prediction as Gymnasium environments. Importing this package registers the ids."""

from .core.candidates import CandidateBatch, Candidates
from .core.envs.registration import register_built_in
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
__version__ = "0.3.0"

register_built_in()
