"""What a job needs of the user's own code and objects: how a worker gets them, and their hash."""

import dataclasses
import hashlib
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from spmdp_gym import InputError
from spmdp_gym.core.plain_tasks.env import RegisteredTask
from spmdp_gym.core.user_values import fingerprint

from ..custom.source import import_class, import_latest, import_root, source_digest

_SCALAR = str | int | float | Path | None


def summary(values: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords or settings for a report. A long list or an object shows as its name or type."""

    def short(value: Any) -> Any:
        if isinstance(value, _SCALAR):
            return value
        is_flat = isinstance(value, list | tuple) and all(isinstance(v, _SCALAR) for v in value)
        if is_flat and len(value) <= 10:
            return value
        return getattr(value, "__name__", f"<{type(value).__name__}>")

    return {key: short(value) for key, value in values.items()}


def importable(name: str) -> str:
    """`path/file.py:Name` as `module:Name`. Any other name stays as it is."""
    module, colon, last = name.rpartition(":")
    return f"{import_latest(module).__name__}:{last}" if colon else name


@dataclasses.dataclass(frozen=True, eq=False)
class UserCode:
    """It is made once, with its job, so that an edit during a run does not change the job's key."""

    digest: str  # Of all the code and the objects.
    imported: str  # Of the code that a worker imports by name.
    folders: tuple[str, ...]  # Where that code is.
    kind: type | None  # An agent's class that a worker cannot import, such as a notebook's.
    spec: EnvSpec | None  # A task that was registered in this process.

    @classmethod
    def of(cls, env: str, agent: str | type | None, *keywords: Mapping[str, Any]) -> "UserCode":
        """The user's part in a job. `keywords` are the env's, and the agent's settings."""
        kind = agent if isinstance(agent, type) else None
        imported, folders = _imported(env, None if isinstance(agent, type) else agent)
        values = [value for each in keywords for _, value in sorted(each.items())]
        spec = gymnasium.registry.get(env)
        if spec and isinstance(entry := spec.entry_point, RegisteredTask):
            values += [entry.task, entry.splits, dict(spec.kwargs), *spec.kwargs.values()]
        else:
            spec = None
        texts = [_text(value) for value in (kind, *values) if not isinstance(value, _SCALAR)]
        digest = hashlib.sha256(ascii([imported, *texts]).encode()).hexdigest()[:20]
        return cls(digest, imported, folders, kind, spec)

    def loaded(self, env: str, agent: str | None) -> Any:
        """In a worker, import the job's code. Gives what `make_agent` takes."""
        sys.path[:0] = [folder for folder in self.folders if folder not in sys.path]
        if _imported(env, None if self.kind else agent)[0] != self.imported:
            raise InputError(
                "Your code is not what it was when this run began. Was it edited, or does the "
                "worker have another copy?"
            )
        return self.kind or agent


def _imported(env: str, agent: str | None) -> tuple[str, tuple[str, ...]]:
    """The digest and the folders of the modules that these names have before their colons."""
    digest, folders = "", []
    for name in (env, agent or ""):
        if module_name := name.rpartition(":")[0]:
            module = import_latest(module_name)
            digest += source_digest(module)
            digest += source_digest(import_class(name)) if name is agent else ""
            folders += [str(root)] if (root := import_root(module)) else []
    return digest, tuple(folders)


def _text(value: Any) -> str:
    if inspect.isclass(value) or inspect.isfunction(value):
        return value.__qualname__ + source_digest(value)
    return source_digest(type(value)) + fingerprint(value)
