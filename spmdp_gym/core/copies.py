"""Copies a user's data, so that changing it afterwards cannot change an env."""

import copy
import dataclasses
from collections.abc import MutableMapping, MutableSequence, MutableSet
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
