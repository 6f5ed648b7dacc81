"""A user's code: importing it by name, and telling one version of it from another.

Python imports a module once, so an edit takes effect only in a new process. The hashes here keep
a result of the old code from being taken for one of the new.
"""

import ast
import functools
import hashlib
import importlib.util
import inspect
import site
import sys
import sysconfig
import traceback
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import gymnasium
from gymnasium.envs.registration import EnvSpec

from spmdp_gym import InputError
from spmdp_gym.core.plain_tasks.env import RegisteredTask
from spmdp_gym.core.user_values import fingerprint

SCALAR = str | int | float | Path | None

_OURS = ("spmdp_gym", "spmdp_agents", "envs_registry")
_LIBRARIES = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
    )
]


def import_module(name: str) -> ModuleType:
    """A user's module: by name, which may be in the current folder, or by the path of its file."""
    path = Path(name)
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise InputError(f"Cannot import {name}: there is no such file.")
    folder, module = (path.parent, path.stem) if is_file else (Path(), name)
    if not all(module.split(".")):
        raise InputError(f"Cannot import {name}: it is not the name of a module.")
    if str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))
    importlib.invalidate_caches()
    try:
        imported = importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"Cannot import {name}: there is no module {error.name}.") from None
    meant = folder / f"{module}.py"
    if meant.is_file() and not meant.samefile(getattr(imported, "__file__", None) or folder):
        raise InputError(f"Cannot import {meant}: Python has another module {module}. Rename it.")
    _hashes(imported)  # Taken now, while the files still hold the code that was loaded.
    return imported


def import_class(name: str) -> type:
    """The class that `module:Class` or `path/file.py:Class` names."""
    module, _, class_name = name.rpartition(":")
    found = getattr(import_module(module), class_name, None)
    if not isinstance(found, type):
        raise InputError(f"{name} must be a class, but {module} has no class {class_name}.")
    return found


def importable(given: Any) -> Any:
    """A class, or `path/file.py:Name`, as the `module:Name` by which a worker can import it.

    Anything else stays as it is. So a notebook's class stays a class, and is sent by value.
    """
    if isinstance(given, str):
        module_name, colon, last = given.rpartition(":")
        return f"{import_module(module_name).__name__}:{last}" if colon else given
    module = sys.modules.get(given.__module__)
    has_file = given.__module__ != "__main__" and hasattr(module, "__file__")
    is_named = has_file and getattr(module, given.__name__, None) is given
    return f"{given.__module__}:{given.__name__}" if is_named else given


def exit_error(stop: SystemExit) -> InputError:
    """The error for a `sys.exit` in a user's code, which could otherwise pass for success."""
    frame = traceback.extract_tb(stop.__traceback__)[-1]
    return InputError(f"{frame.filename}, line {frame.lineno}: called sys.exit({stop.code!r}).")


class UserCode(NamedTuple):
    """The code and the objects of the user's that one job depends on."""

    digest: str  # It changes if any of them does.
    modules: dict[str, list[str]]  # Those that a worker imports, with the hashes of their files.
    folders: list[str]  # Where those modules are.
    task: EnvSpec | None  # One that was registered in this process, and so not in the worker.

    @classmethod
    def of(cls, env: str, agent: str | type | None, values: Iterable[Any]) -> "UserCode":
        """`values` are those of the env's keywords and the agent's settings."""
        names = [each for each in (env, agent) if isinstance(each, str) and ":" in each]
        named = [import_module(name.rpartition(":")[0]) for name in names]
        values = [import_class(str(agent)) if agent in names else agent, *values]
        task = gymnasium.registry.get(env)
        if task and isinstance(entry := task.entry_point, RegisteredTask):
            values += [*entry.parts, dict(task.kwargs), *task.kwargs.values()]
        else:
            task = None
        objects = [value for value in (*named, *values) if not isinstance(value, SCALAR)]
        digest = hashlib.sha256(ascii(list(map(_version, objects))).encode()).hexdigest()
        sources = (module for each in objects for module in _modules_of(each))
        own = [m for m in sources if m and m.__name__ != "__main__" and not _is_installed(m)]
        modules = {m.__name__: sorted(_hashes(m).values()) for m in (*named, *own)}
        folders = {str(root) for module in (*named, *own) if (root := _import_root(module))}
        return cls(digest, modules, sorted(folders), task)

    def load(self) -> None:
        """Make it available in this process. Refuse if what is loaded here is another version."""
        sys.path[:0] = [folder for folder in self.folders if folder not in sys.path]
        for name, wanted in self.modules.items():
            hashes = _hashes(importlib.import_module(name))
            for file in hashes:
                if _hash(file) != hashes[file]:
                    raise InputError(
                        f"{file}: was edited after Python imported it. To use the new code, "
                        "restart Python, and any Dask workers."
                    )
            if sorted(hashes.values()) != wanted:
                raise InputError(
                    f"The worker's module {name} is not the one that this run began with. Was it "
                    "edited, or does the worker have another copy?"
                )
        if self.task:
            gymnasium.registry[self.task.id] = self.task


def _version(value: Any) -> str:
    """A text that changes with what an object holds, and with the files that define it.

    Code that no file describes gets a new random text each time, so its results are never reused.
    """
    modules = _modules_of(value)
    if not all(module and _is_described_by_its_files(module) for module in modules):
        return uuid.uuid4().hex
    hashes = [sorted(_hashes(module).values()) for module in modules]
    return f"{hashes}{value.__name__ if _is_code(value) else fingerprint(value)}"


def _is_code(value: Any) -> bool:
    return inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)


def _modules_of(value: Any) -> list[ModuleType | None]:
    """The modules that define a value and its base classes, but for ours and Python's.

    None stands for code that is made inside a function, and so may depend on its arguments.
    """
    code, found = value if _is_code(value) else type(value), []
    for part in getattr(code, "__mro__", [code]):
        module = part if inspect.ismodule(part) else sys.modules.get(part.__module__)
        if not (module and _is_ours(module)):
            found.append(None if "<" in getattr(part, "__qualname__", "") else module)
    return found


def _is_described_by_its_files(module: ModuleType) -> bool:
    """A notebook has no file. And if the user imported a module before we first saw it, it may
    have been edited in between: its file is then newer than the bytecode of that import."""
    root, files = _import_root(module), _hashes(module)
    if root is None or _is_installed(module):
        return bool(files)
    for file in files:
        name = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        bytecode = Path(importlib.util.cache_from_source(str(file)))
        if name in sys.modules and _modified(file) > _modified(bytecode) > 0:
            return False
    return bool(files)


def _modified(file: Path) -> float:
    return file.stat().st_mtime if file.is_file() else 0


def _is_ours(module: ModuleType) -> bool:
    """Whether it is this package's or Python's, whose versions say when they change."""
    package, root = module.__name__.partition(".")[0], _import_root(module)
    if package in sys.stdlib_module_names:  # A user's module may have such a name too.
        return root is None or root.is_relative_to(_LIBRARIES[0])
    return package in _OURS


def _is_installed(module: ModuleType) -> bool:
    root = _import_root(module)
    return root is not None and any(map(root.is_relative_to, _LIBRARIES))


def _import_root(module: ModuleType) -> Path | None:
    """The folder from which a module was imported."""
    if not (file := getattr(module, "__file__", None)):
        return None
    depth = module.__name__.count(".") + (Path(file).stem == "__init__")
    return Path(file).resolve().parents[depth]


def _hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


_first_hash = functools.cache(_hash)  # A later edit does not change the code that is loaded.


@functools.cache
def _hashes(module: ModuleType) -> dict[Path, str]:
    """The hash of a module's file, and of the user's files that it imports, directly or not."""
    root, own = _import_root(module), Path(str(getattr(module, "__file__", ""))).resolve()
    if root is None or not own.is_file():
        return {}
    # In an installed library, follow the imports of its own package only.
    within = root / own.relative_to(root).parts[0] if _is_installed(module) else root
    found, waiting = {}, [own]
    while waiting:
        file = waiting.pop()
        if file not in found and file.is_relative_to(within) and file.is_file():
            found[file] = _first_hash(file)
            for stem in _imported(file, root) if file.suffix == ".py" else ():
                waiting += [stem.with_name(f"{stem.name}.py"), stem / "__init__.py"]
    return found


def _imported(file: Path, root: Path) -> Iterator[Path]:
    """Where each module that the file imports would be, if it were the user's, without `.py`."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # It is being edited.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None)
            for alias in node.names:
                words = [*(module.split(".") if module else ()), *alias.name.split(".")]
                base = file.parents[level - 1] if level else root
                if level or words[0] not in _OURS:
                    yield from (base.joinpath(*words[: k + 1]) for k in range(len(words)))
