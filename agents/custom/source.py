"""A user's code: importing it by name, and telling when it has been edited."""

import ast
import contextlib
import hashlib
import importlib.util
import site
import sys
import sysconfig
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from spmdp_gym import InputError

_OURS = ("spmdp_gym", "spmdp_agents", "envs_registry")
_LIBRARIES = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        site.getusersitepackages(),
        *site.getsitepackages(),
    )
]

# For each module, the hashes of its files when it was first seen. Editing a file later does not
# change the code that is already loaded.
_LOADED: weakref.WeakKeyDictionary[ModuleType, dict[Path, str]] = weakref.WeakKeyDictionary()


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
    _files(imported)
    return imported


def import_latest(name: str) -> ModuleType:
    """`import_module`, but if any of the module's files has been edited, import them all again."""
    module = import_module(name)
    files = _files(module)
    if all(_hash(file) == known for file, known in files.items()):
        return module
    for key, each in list(sys.modules.items()):
        file = getattr(each, "__dict__", {}).get("__file__")
        if isinstance(file, str) and key != "__main__" and Path(file).resolve() in files:
            del sys.modules[key]
            # Python misses an edit that leaves the size and the second of the last change alone.
            with contextlib.suppress(OSError):
                Path(importlib.util.cache_from_source(file)).unlink()
    return import_module(name)


def import_class(name: str) -> type:
    """The class that `module:Class` or `path/file.py:Class` names."""
    module, _, class_name = name.rpartition(":")
    found = getattr(import_module(module), class_name, None)
    if not isinstance(found, type):
        raise InputError(f"{name} must be a class, but {module} has no class {class_name}.")
    return found


def import_root(module: ModuleType) -> Path | None:
    """The folder from which a module was imported."""
    if not (file := getattr(module, "__file__", None)):
        return None
    depth = module.__name__.count(".") + (Path(file).stem == "__init__")
    return Path(file).resolve().parents[depth]


def source_digest(code: Any) -> str:
    """A hash of the files that a module, class or function depends on.

    These are its own file, those of its base classes, and the user's modules that they import. Code
    that no file describes, such as a notebook's or a closure, gets a new random digest each time.
    """
    hashes = []
    for part in getattr(code, "__mro__", [code]):
        module = part if isinstance(part, ModuleType) else sys.modules.get(part.__module__)
        if module and _is_ours(module):
            continue
        files = _files(module) if module else {}
        if not files or "<" in getattr(part, "__qualname__", ""):
            return uuid.uuid4().hex
        hashes += sorted(files.values())
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def _files(module: ModuleType) -> dict[Path, str]:
    if module not in _LOADED:
        found: set[Path] = set()
        if (root := import_root(module)) and (file := Path(str(module.__file__))).is_file():
            _add_with_imports(file.resolve(), root, found)
        _LOADED[module] = {file: _hash(file) for file in found}
    return _LOADED[module]


def _hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""


def _is_ours(module: ModuleType) -> bool:
    """Whether it is this package's or Python's, whose versions say when they change."""
    package, root = module.__name__.partition(".")[0], import_root(module)
    if package in sys.stdlib_module_names:  # A user's module may have such a name too.
        return root is None or root.is_relative_to(_LIBRARIES[0])
    return package in _OURS


def _add_with_imports(file: Path, root: Path, found: set[Path]) -> None:
    if file in found:
        return
    found.add(file)
    # In an installed library, follow the imports of its own package only.
    is_installed = any(root.is_relative_to(folder) for folder in _LIBRARIES)
    within = root / file.relative_to(root).parts[0] if is_installed else root
    for stem in _imported(file, root) if file.suffix == ".py" else ():
        for path in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
            if path.is_relative_to(within) and path.is_file():
                _add_with_imports(path, root, found)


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
