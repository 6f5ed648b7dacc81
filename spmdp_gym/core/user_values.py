"""Copying and comparing the values that users bring, whatever `==` and `repr` they have.

An env copies its data, so that changing that afterwards cannot change the env.
"""

import contextlib
import copy
import dataclasses
import enum
import math
import re
import sys
import types
from collections.abc import Mapping, MutableMapping, MutableSequence, MutableSet, Set
from typing import Any

import numpy as np

ATOMS = frozenset({str, bytes, int, float, bool, type(None)})


def copied(value: Any, seen: dict[int, Any] | None = None) -> Any:
    """`value` with a new copy of every container, array and mutable dataclass in it.

    Unlike `copy.deepcopy`, it leaves other objects alone: a task may compare those by identity.
    `seen` has the copies so far, so a list that many examples share is copied once.
    """
    kind, seen = type(value), {} if seen is None else seen
    if kind in ATOMS or (kind is tuple and ATOMS.issuperset(map(type, value))):
        return value
    if id(value) in seen:
        return seen[id(value)]
    if kind is list and ATOMS.issuperset(map(type, value)):  # The usual case, made fast.
        return seen.setdefault(id(value), value.copy())
    if kind is tuple or (isinstance(value, tuple) and hasattr(value, "_make")):
        seen[id(value)] = tuple.__new__(kind, [copied(item, seen) for item in value])
        return seen[id(value)]
    is_record = dataclasses.is_dataclass(kind) and kind.__hash__ is None
    if not (is_record or isinstance(value, list | dict | set | np.ndarray)):
        # A shallow copy of another kind of container could share the storage inside it.
        is_container = isinstance(value, MutableSequence | MutableMapping | MutableSet)
        return copy.deepcopy(value) if is_container else value
    twin = seen[id(value)] = copy.copy(value)
    if is_record:
        for field in dataclasses.fields(value):
            if hasattr(value, field.name):
                object.__setattr__(twin, field.name, copied(getattr(value, field.name), seen))
    elif isinstance(value, dict):
        for key, item in value.items():
            twin[key] = copied(item, seen)
    elif isinstance(value, list):
        twin[:] = [copied(item, seen) for item in value]
    elif isinstance(value, np.ndarray) and value.dtype == object:
        for place, item in np.ndenumerate(value):
            twin[place] = copied(item, seen)
    return twin


_CODE = (type, enum.Enum, types.ModuleType, types.FunctionType, types.MethodType)


# Marks where `fingerprint` left something out. `repr` escapes this character in a user's text.
CUT_SHORT = "\0"


def fingerprint(value: Any, depth: float = math.inf, within: tuple[int, ...] = ()) -> str:
    """A text of all that `value` holds, down to `depth` levels. Sets and dictionaries are sorted.

    `within` has the ids of the values that hold this one, since a child may point to its parent.
    """
    if type(value) in ATOMS or isinstance(value, _CODE):
        return repr(value)
    if isinstance(value, np.ndarray | np.generic):
        return (
            fingerprint(value.tolist(), depth, within) if value.dtype.char != "g" else repr(value)
        )
    if id(value) in within:
        return f"^{within.index(id(value))}"
    if len(within) >= depth:
        return type(value).__name__ + CUT_SHORT
    within = (*within, id(value))
    if isinstance(value, tuple | list):
        if ATOMS.issuperset(map(type, value)):
            return repr(list(value))
        return f"[{', '.join(fingerprint(item, depth, within) for item in value)}]"
    if isinstance(value, Mapping | Set):
        items = value.items() if isinstance(value, Mapping) else value
        return f"{{{', '.join(sorted(fingerprint(item, depth, within) for item in items))}}}"
    return type(value).__name__ + fingerprint(_contents(value), depth, within)


def portable_fingerprint(value: Any) -> str:
    """A `fingerprint` without addresses, which differ between processes and between equal closures.

    It is not too deep, since a user's objects may link to all of their data.
    """
    return re.sub(r" at 0x\w+", "", fingerprint(value, depth=10))


def _contents(value: Any) -> Any:
    """What pickling would store of an object, which covers slots and containers written in C.

    A tensor's pickle has its address, and a data frame's has its values far down. Both give arrays.
    """
    if hasattr(value, "__array__"):
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            return np.asarray(value)
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:
        return repr(value)
    if isinstance(reduced, str):
        return reduced
    return [*reduced[1:3], *(list(items or ()) for items in reduced[3:5])]


def written_out(value: Any) -> str:
    """`repr`, but with no array cut short, and with the contents of an object that has no repr."""
    with np.printoptions(threshold=sys.maxsize, linewidth=sys.maxsize):
        text = repr(value)
    return fingerprint(value, depth=10).replace(CUT_SHORT, "") if " object at 0x" in text else text


def same(output: Any, gold: Any) -> bool:
    """Equality that does not tell a list from a tuple or an array of the same items."""
    sequences = list | tuple | np.ndarray
    if isinstance(output, sequences) and isinstance(gold, sequences):
        return len(output) == len(gold) and all(map(same, output, gold))
    if isinstance(output, np.ndarray) or isinstance(gold, np.ndarray):
        return False
    return bool(output == gold)
