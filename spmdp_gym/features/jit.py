"""The one place that says how kernels are compiled."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

from ..cache import writable_cache
from ..errors import notice
from .returning import return_arrays_quickly

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered for vector instructions. NaN and infinity keep their meaning, since
# divergence is detected through them.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_PASTED = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}


def kernel(function: F) -> F:
    """Compile `function` on first use and keep it on disk. Kernels do not check bounds."""
    return _compile(function)


def inlined(function: F) -> F:
    """A small kernel that is pasted into its callers, which spares passing it arrays."""
    return _compile(function, inline="always")


def borrowing(function: F) -> F:
    """A kernel that makes no array, so it need not count references to those that it passes on."""
    return _compile(function, _nrt=False)


def pasted(function: F) -> F:
    """A `borrowing` kernel that LLVM pastes into its callers. It compiles sooner than `inlined`."""
    return _compile(function, **_PASTED)


def unordered(function: F) -> F:
    """A `pasted` kernel that may take it that nothing is NaN, as a maximum over lanes must."""
    return _compile(function, **_PASTED, fastmath=True)


def fixed_types(function: F, **options: Any) -> F:
    """A kernel that Python always calls with the types of its first call. Not looking at them
    again saves a microsecond for each tuple of arrays, which is much of a single env's step."""
    compiled, entry = _compile(function, **options), None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = compiled.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]
        return entry(*arguments)

    return function if compiled is function else call  # type: ignore[return-value]


def fixed_borrowing(function: F) -> F:
    """Both `fixed_types` and `borrowing`."""
    return fixed_types(function, _nrt=False)


def _compile(function: F, **options: Any) -> F:
    options = _OPTIONS | options | {"no_cfunc_wrapper": True}
    try:
        return _dated(numba.njit(cache=True, **options)(function), function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        spare = None if numba.config.CACHE_DIR else writable_cache("kernels")
        if spare:
            numba.config.CACHE_DIR = str(spare)
        _FirstCompilation.kept = spare is not None
        return _dated(numba.njit(cache=spare is not None, **options)(function), function)


def _dated(compiled: Any, function: F) -> F:
    """numba may stamp its cache with the text of the kernel's own file alone. An upgrade can change
    a callee and leave that text, but it rewrites the file, so the stamp gets its time too."""
    with contextlib.suppress(AttributeError, OSError):
        index, written = compiled._cache._cache_file, Path(inspect.getfile(function)).stat()
        index._source_stamp = (index._source_stamp, written.st_mtime)
    return compiled


class _FirstCompilation(event.Listener):
    """Explains the wait, once."""

    told = False
    kept = True

    def on_start(self, compilation: Any) -> None:
        if not self.told and compilation.data["dispatcher"].__module__.startswith("spmdp_"):
            self.told = True
            if self.kept:
                notice("Compiling kernels. They are kept on disk, so only the first run waits.")
            else:
                notice("Compiling kernels. To keep them, set NUMBA_CACHE_DIR to a writable folder.")

    def on_end(self, compilation: Any) -> None:
        pass


return_arrays_quickly()
_TIMER = event.TimingListener()
event.register("numba:compiler_lock", _TIMER)
event.register("numba:compile", _FirstCompilation())


def seconds_compiling() -> float:
    """How long this process has spent compiling kernels and loading them from disk."""
    return _TIMER.duration if _TIMER.done else 0.0
