"""Checks what users pass in. Settings are frozen dataclasses, checked against their annotations."""

import dataclasses
import math
import numbers
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from ..errors import InputError, check_choice

S = TypeVar("S")

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def bounded(default: Any, low: float = 0, high: float = math.inf, *, above: bool = False) -> Any:
    """The default of a numeric setting, with its limits: `discount: float = bounded(0.5, 0, 1)`.

    The limits are allowed values. With `above`, a value must be greater than `low`.
    """
    return dataclasses.field(default=default, metadata={"bounds": (low, high, above)})


def parse_settings(cls: type[S], given: Mapping[str, Any]) -> S:
    """Build the dataclass `cls`, refusing unknown names, wrong types and values out of bounds."""
    fields = {field.name: field for field in dataclasses.fields(cls)}  # type: ignore[arg-type]
    hints = typing.get_type_hints(cls)
    values = {}
    for name, value in given.items():
        check_choice("setting", name, fields)
        try:
            values[name] = checked(name, value, hints[name])
        except InputError as error:  # A field's `advice` is for a mistake that is easy to make.
            raise InputError(f"{error} {fields[name].metadata.get('advice', '')}".strip()) from None
        if values[name] is not None and "bounds" in fields[name].metadata:
            check_bounds(name, values[name], *fields[name].metadata["bounds"])
    return cls(**values)


def checked(name: str, value: Any, hint: Any) -> Any:
    """`value` as a plain instance of `hint`: bool, int, float, str, a Literal, or their union."""
    if typing.get_origin(hint) is Literal:
        check_choice(name, value, typing.get_args(hint))
        return value
    is_union = typing.get_origin(hint) in (types.UnionType, typing.Union)
    kinds = typing.get_args(hint) if is_union else (hint,)
    for kind in kinds:
        if kind is type(None):
            if value is None:
                return None
        elif typing.get_origin(kind) is Literal:
            return checked(name, value, kind) if value is not None else None
        elif _is_a(value, kind):
            return kind(value)
    wanted = " or ".join(_KINDS[kind] for kind in kinds if kind in _KINDS)
    raise InputError(f"{name} must be {wanted}, not {value!r}.")


def check_bounds(
    name: str, value: float, low: float = 0, high: float = math.inf, above: bool = False
) -> None:
    """Refuse a number outside its bounds. NaN and infinity are outside all bounds."""
    if not (math.isfinite(value) and low <= value <= high) or (above and value == low):
        wanted = f"above {low}" if above else f"at least {low}"
        wanted += f" and at most {high}" if high < math.inf else ""
        raise InputError(f"{name} must be {wanted}, not {value}.")


def check_count(name: str, value: Any, low: int = 1) -> int:
    """`value` as a whole number of at least `low`."""
    count: int = checked(name, value, int)
    check_bounds(name, count, low)
    return count


def check_options(options: Any, *names: str) -> dict[str, Any]:
    """The options of a `reset`, which may have only these names."""
    for name in options or ():
        check_choice("reset option", name, names)
    return options or {}


def is_sequence(value: Any) -> bool:
    """Whether `value` is a list, a tuple, an array or the like. Text does not count."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _is_a(value: Any, kind: type) -> bool:
    if kind in (int, float):
        number = numbers.Integral if kind is int else numbers.Real
        return isinstance(value, number) and not isinstance(value, bool)
    return isinstance(value, kind)
