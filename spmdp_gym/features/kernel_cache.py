"""Keeps compiled kernels on disk, and compiles them again when they are outdated or damaged.

Each kernel has a folder for each set of argument types, named by its `fingerprint`. Changed code
gets a new folder, and installs with the same code share one. numba writes its files there, and we
add a checksum, because loading damaged machine code can crash Python.
"""

import contextlib
import functools
import hashlib
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core.caching import InTreeCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from ..cache import is_writable, user_cache, writable_cache
from ..errors import notice
from .fingerprint import fingerprint

MAX_FOLDERS = 3000
"""Beyond this many, the folders that were used longest ago are deleted."""

_NAME = "spmdp-kernels"
_PLATFORM = sys.version, numba.__version__, binding.get_host_cpu_name()
_notice_once = functools.cache(notice)


class CachedKernel(CPUDispatcher):
    """What `numba.njit` returns, with this module's cache."""

    @global_compiler_lock
    def compile(self, sig: tuple[Any, ...]) -> Any:
        """Load or compile the kernel for these argument types."""
        if sig in self.overloads:
            return super().compile(sig)
        if (root := kernel_root()) is None:
            _notice_once(
                "Compiling kernels. To keep them, set NUMBA_CACHE_DIR to a writable folder."
            )
            return super().compile(sig)
        key = fingerprint(self, sig, _PLATFORM, numba.config.BOUNDSCHECK)
        try:
            return self._compile_in(root / f"{self.__name__}-{key}", sig)
        except OSError as error:
            _notice_once(
                f"{root}: compiled kernels cannot be kept here ({error.strerror}). "
                "Set NUMBA_CACHE_DIR to another folder."
            )
            return super().compile(sig)  # If only saving failed, this returns at once.

    def _compile_in(self, folder: Path, sig: tuple[Any, ...]) -> Any:
        if not _is_intact(folder):
            _notice_once("Compiling kernels. They are kept on disk, so only the first run waits.")
            _delete_oldest(folder.parent)
            for file in folder.glob("*.nb[ic]"):
                file.unlink(missing_ok=True)
        # numba reads this setting once for each function, so other code's caches stay as they are.
        usual, _Locator.chosen = numba.config.CACHE_LOCATOR_CLASSES, folder
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{_Locator.__name__}"
        try:
            self.enable_caching()
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = usual
        entry_point = super().compile(sig)
        with contextlib.suppress(OSError):  # Another process may be replacing the same files.
            if not self.stats.cache_hits[sig]:
                (folder / "checksum").write_bytes(_checksum(folder))
            os.utime(folder)
        return entry_point


class _Locator(InTreeCacheLocator):
    """Tells numba to use the `chosen` folder, whose name already says which code it is for."""

    chosen: Path

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        locator = cls(py_func, py_file)
        locator.folder = cls.chosen
        return locator

    def get_cache_path(self) -> str:
        return str(self.folder)

    def get_source_stamp(self) -> str:
        return ""

    def get_disambiguator(self) -> str:
        return ""


@functools.cache
def kernel_root() -> Path | None:
    """The folder of all compiled kernels, or None if no place can be written.

    `SPMDP_GYM_CACHE` is a last resort: people share it, and should not run each other's code.
    """
    for root in filter(None, (numba.config.CACHE_DIR, user_cache())):
        if is_writable(Path(root, _NAME)):
            return Path(root, _NAME).absolute()
    return writable_cache(_NAME)


def _checksum(folder: Path) -> bytes:
    files = sorted(folder.glob("*.nb[ic]"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / "checksum").read_bytes() == _checksum(folder)
    except OSError:
        return False


@functools.cache  # Once in a process is enough.
def _delete_oldest(root: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in sorted(root.iterdir(), key=os.path.getmtime)[:-MAX_FOLDERS]:
            shutil.rmtree(folder, ignore_errors=True)
