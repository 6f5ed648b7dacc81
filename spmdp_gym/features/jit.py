"""The decorators that compile kernels, the functions that numba turns into machine code.

numba keeps compiled kernels on disk (`cache=True`), but checks only a kernel's own file before it
reuses one. It would miss a change to a function, constant or `NamedTuple` in another file. So each
module gets a cache folder named by a hash of its source, and of our files that it imports.
"""

import atexit
import contextlib
import functools
import gc
import hashlib
import importlib.util
import os
import re
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from ..cache import is_writable, user_cache, writable_cache
from ..errors import notice
from . import IMPORTED_AT

F = TypeVar("F", bound=Callable[..., Any])

MAX_FOLDERS = 500  # Beyond this many cache folders, those that were used longest ago are deleted.

_CACHE_NAME = "spmdp-kernels"
_IMPORT = re.compile(r"^(?:import (\S+)|from (\S+) import (\([^)]*\)|.*))", re.MULTILINE)
_notice_once = functools.cache(notice)
_KERNELS: set[Callable[..., Any]] = set()

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered. NaN and infinity keep their meaning: they show that learning diverged.
    "fastmath": {"reassoc", "contract", "nsz"},
}


def kernel(function: F) -> F:
    """Compile `function` on first use and keep it on disk. Kernels do not check bounds."""
    return _compile(function)


def in_place(function: F) -> F:
    """A kernel that creates and returns no array, but fills those that Python gives it.

    It counts no references, so it is quicker to call, to run and to compile. numba mentions `_nrt`
    only under `register_jitable`, but without it training on trees takes eight times as long.
    """
    return _compile(function, _nrt=False)


def inner(function: F) -> F:
    """A function for kernels to call. It must create no array. From Python it runs uncompiled.

    It is copied into its callers, so calling it costs nothing. It is compiled once for each set of
    argument types, and for each of the decorators that its callers have.
    """
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


def unchecked(function: F) -> F:
    """As `in_place`, but only the first call checks its arguments' types. Later calls must match.

    The check takes a microsecond for each tuple of arrays, which is much of a single env's step.
    numba does not document `compile`, but without it that step takes 40% longer.
    """
    compiled, entry = in_place(function), None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = compiled.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]
        return entry(*arguments)

    return function if compiled is function else call  # type: ignore[return-value]


def _compile(function: F, **options: Any) -> F:
    folder = _cache_folder(function.__module__)
    _KERNELS.add(function)
    # numba reads this setting as it decorates, so other code's caches stay where they are.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        return numba.njit(function, cache=folder is not None, **_OPTIONS, **options)
    finally:
        numba.config.CACHE_DIR = usual


class _PausedCollector(event.Listener):
    """Keeps Python's garbage collector off while one of our kernels is compiled.

    The compiler makes millions of objects, and looking through them takes a tenth of its time.
    """

    _pausing: Any = None  # The kernel whose compilation turned the collector off.

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if gc.isenabled() and dispatcher.py_func in _KERNELS:
            self._pausing = dispatcher
            gc.disable()

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self._pausing:
            self._pausing = None
            gc.enable()


event.register("numba:compile", _PausedCollector())
_TIMER = event.TimingListener()
event.register("numba:compiler_lock", _TIMER)


def seconds_compiling() -> float:
    """How long this process has spent compiling kernels and loading them from disk."""
    return _TIMER.duration if _TIMER.done else 0.0


@functools.cache
def _cache_folder(module: str) -> Path | None:
    """The folder for a module's compiled kernels, or None if they must not be kept."""
    root, files = _cache_root(), source_files(module)
    # The code in memory may be older than a file that has changed since, as during an upgrade.
    if root is None or any(IMPORTED_AT < file.stat().st_mtime <= time.time() for file in files):
        return None
    compiler = repr((sys.version, numba.__version__, numba.config.BOUNDSCHECK)).encode()
    digest = hashlib.sha256(b"\0".join([compiler, *map(Path.read_bytes, files)])).hexdigest()
    folder = root / f"{module}-{digest[:16]}"
    with contextlib.suppress(OSError):  # Another process may be changing the same files.
        if folder.exists():
            os.utime(folder)
            _empty_if_damaged(folder)
        else:
            _notice_once("Compiling kernels. They are kept on disk, so only the first run waits.")
            for old in sorted(root.iterdir(), key=os.path.getmtime)[: 1 - MAX_FOLDERS]:
                shutil.rmtree(old, ignore_errors=True)
    atexit.register(_write_checksum, folder)
    return folder if is_writable(folder) else None


def source_files(module: str) -> list[Path]:
    """The files of a loaded module, and of our modules that it imports, directly or not."""
    ours, found = {"spmdp_gym", module.partition(".")[0]}, [module]
    for name in found:  # The list grows as the loop goes.
        for imported in _imports(name):
            if imported.partition(".")[0] in ours and imported not in found:
                found.append(imported)
    return [Path(str(sys.modules[name].__file__)) for name in found]


@functools.cache
def _imports(name: str) -> list[str]:
    """The modules that a module imports at its top level."""
    module, found = sys.modules[name], []
    for whole, origin, names in _IMPORT.findall(Path(str(module.__file__)).read_text("utf-8")):
        origin = importlib.util.resolve_name(whole or origin, module.__package__)
        members = [f"{origin}.{member}" for member in re.findall(r"\w+", names)]
        found += [each if each in sys.modules else origin for each in members] or [origin]
    return [each for each in found if each in sys.modules]


@functools.cache
def _cache_root() -> Path | None:
    """The folder of all compiled kernels, or None if there is no place for one.

    `SPMDP_GYM_CACHE` is a last resort: people share it, and should not run each other's code.
    """
    if os.environ.get("NUMBA_CACHE_LOCATOR_CLASSES"):  # numba might then ignore our folders.
        _notice_once("Compiling kernels. To keep them, unset NUMBA_CACHE_LOCATOR_CLASSES.")
        return None
    usual = (Path(each, _CACHE_NAME) for each in (numba.config.CACHE_DIR, user_cache()) if each)
    root = next(filter(is_writable, usual), None) or writable_cache(_CACHE_NAME)
    if root and _has_room(root):
        return root.absolute()
    _notice_once("Compiling kernels. To keep them, set NUMBA_CACHE_DIR to a folder with room.")
    return None


def _has_room(folder: Path) -> bool:
    """Whether a megabyte can be written. On a full disk, numba would raise as it saves a kernel."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(2**20))
    except OSError:
        return False
    return True


def _empty_if_damaged(folder: Path) -> None:
    """Delete the folder's kernels if a file has changed. Damaged machine code can crash Python.

    A folder has no checksum while its first run lasts, or if that was killed. A file that is cut
    short is still found, since each is a pickle, and a pickle ends with a full stop.
    """
    files = sorted(folder.glob("*/*.nb[ic]"))
    contents, record = [file.read_bytes() for file in files], folder / f"{len(files)}.checksum"
    changed = record.exists() and record.read_bytes() != _checksum(contents)
    if changed or not all(content.endswith(b".") for content in contents):
        for file in (*files, *folder.glob("*.checksum")):
            file.unlink(missing_ok=True)


def _write_checksum(folder: Path) -> None:
    """The name counts the files, so that a kernel that is added later is not taken for damage."""
    with contextlib.suppress(OSError):
        contents = [file.read_bytes() for file in sorted(folder.glob("*/*.nb[ic]"))]
        record, checksum = folder / f"{len(contents)}.checksum", _checksum(contents)
        if not record.exists() or record.read_bytes() != checksum:
            record.write_bytes(checksum)


def _checksum(contents: list[bytes]) -> bytes:
    return zlib.crc32(b"".join(contents)).to_bytes(4)
