"""Tells whether two of a user's values hold the same, whatever `==` and `repr` they have."""

import enum
import math
import types
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from .copies import ATOMS

_CODE = (type, enum.Enum, types.ModuleType, types.FunctionType, types.MethodType)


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
        return type(value).__name__
    within = (*within, id(value))
    if isinstance(value, tuple | list):
        if ATOMS.issuperset(map(type, value)):
            return repr(list(value))
        return f"[{', '.join(fingerprint(item, depth, within) for item in value)}]"
    if isinstance(value, Mapping | Set):
        items = value.items() if isinstance(value, Mapping) else value
        return f"{{{', '.join(sorted(fingerprint(item, depth, within) for item in items))}}}"
    return type(value).__name__ + fingerprint(_contents(value), depth, within)


def _contents(value: Any) -> Any:
    """What pickling would store of an object, which covers slots and containers written in C."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:
        return repr(value)
    if isinstance(reduced, str):
        return reduced
    return [*reduced[1:3], *(list(items or ()) for items in reduced[3:5])]


def same(output: Any, gold: Any) -> bool:
    """Equality that does not tell a list from a tuple or an array of the same items."""
    sequences = list | tuple | np.ndarray
    if isinstance(output, sequences) and isinstance(gold, sequences):
        return len(output) == len(gold) and all(map(same, output, gold))
    if isinstance(output, np.ndarray) or isinstance(gold, np.ndarray):
        return False
    return bool(output == gold)
