"""The decorators that compile kernels, the functions that numba turns into machine code."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

from .kernel_cache import CachedKernel

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    # Sums may be reordered. NaN and infinity keep their meaning: they show that learning diverged.
    "fastmath": {"reassoc", "contract", "nsz"},
}


def kernel(function: F) -> F:
    """Compile `function` on first use and keep it on disk. Kernels do not check bounds."""
    return _compile(function)


def inner(function: F) -> F:
    """A kernel for other kernels to call. It must create no array.

    It is copied into its callers and counts no references, so calling it costs nothing.
    """
    return _compile(function, _nrt=False, forceinline=True)


def unchecked(function: F) -> F:
    """A kernel that checks its arguments' types on the first call only. Later calls must match.

    The check takes a microsecond for each tuple of arrays, which is much of a single env's step.
    """
    compiled, entry = _compile(function), None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = compiled.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]
        return entry(*arguments)

    return function if compiled is function else call  # type: ignore[return-value]


def _compile(function: F, **options: Any) -> F:
    if numba.config.DISABLE_JIT:
        return function
    return CachedKernel(function, locals={}, targetoptions=_OPTIONS | options)


_TIMER = event.TimingListener()
event.register("numba:compiler_lock", _TIMER)


def seconds_compiling() -> float:
    """How long this process has spent compiling kernels and loading them from disk."""
    return _TIMER.duration if _TIMER.done else 0.0
