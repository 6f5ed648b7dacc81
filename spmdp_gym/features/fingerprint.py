"""A hash of everything that decides a kernel's machine code.

numba checks only the kernel's own file before it reuses compiled code. That misses a change to a
function, constant or `NamedTuple` in another file, so the hash follows every name that a kernel
uses. Comments, docstrings and code that the kernel never reaches do not count.
"""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


def fingerprint(*values: Any) -> str:
    """The same in every process, until one of the values or anything that it uses changes."""
    return hashlib.sha256(repr(_describe(values, set())).encode()).hexdigest()[:24]


def _describe(value: Any, seen: set[Any]) -> Any:
    if isinstance(value, numba.types.BaseNamedTuple):  # Its text leaves out the fields' names.
        return _describe((value.instance_class, value.types), seen)
    if isinstance(value, numba.types.BaseTuple):
        return _describe(value.types, seen)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        return _describe(list(value.items()), seen)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, tuple | list):
        return _describe(type(value), seen), [_describe(item, seen) for item in value]
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames
        return value.co_code, names, _describe(value.co_consts, seen)
    if isinstance(value, type):
        fields = getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})
        return value.__module__, value.__qualname__, fields
    if callable(value) and inspect.isfunction(function := inspect.unwrap(value)):
        name = function.__module__, function.__qualname__
        if function in seen or _is_library(function.__module__):
            return name
        seen.add(function)
        return name, _describe([getattr(value, "targetoptions", {}), *_parts(function)], seen)
    return type(value).__name__, repr(value)


def _parts(function: Any) -> list[Any]:
    """A function's code without its docstring, and the values that the code refers to."""
    code, names = function.__code__, sorted(set(_names(function.__code__)))
    constants = [None if each is function.__doc__ else each for each in code.co_consts]
    scopes, used = [function.__globals__], []
    for scope in scopes:  # It grows by each module that is used, as in `module.CONSTANT`.
        for value in (scope[name] for name in names if name in scope):
            used.append(value)
            is_ours = isinstance(value, ModuleType) and not _is_library(value.__name__)
            if is_ours and all(vars(value) is not known for known in scopes):
                scopes.append(vars(value))
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [code.replace(co_consts=tuple(constants)), function.__defaults__, enclosed, used]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
