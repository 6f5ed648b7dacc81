"""An `info` that is built only if a wrapper reads it, and its costly values likewise.

A learner needs neither masks nor finished outputs. Building both at every step would make training
through a wrapper three times as slow on trees.
"""

import functools
from collections import UserDict
from collections.abc import Callable, Iterator
from typing import Any


class Deferred:
    """A value that `compute(*arguments)` gives when it is first needed."""

    __slots__ = ("__weakref__", "_call", "_value")

    def __init__(self, compute: Callable[..., Any], *arguments: Any) -> None:
        self._call: Any = compute, arguments

    @property
    def is_unread(self) -> bool:
        """Whether the value is still to be computed."""
        return self._call is not None

    def get(self) -> Any:
        """The value: always the same object."""
        if self._call is not None:
            compute, arguments = self._call
            self._value, self._call = compute(*arguments), None
        return self._value


class DeferredInfo(UserDict[str, Any], dict[str, Any]):  # type: ignore[misc]
    """Gives each `Deferred`'s value in its place. `UserDict` routes every read through
    `__getitem__`, and Gymnasium's wrappers insist on a `dict`."""

    def __init__(self, data: Any = (), /, **more: Any) -> None:
        """`data` is a dictionary, or a `Deferred` one."""
        # `json` writes {} at once if the `dict` itself is empty, and otherwise asks for `items`.
        dict.__setitem__(self, "deferred", None)
        self._source = dict(data, **more) if more else data

    @functools.cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        """What `UserDict` reads and writes."""
        source = vars(self).pop("_source")
        return source.get() if type(source) is Deferred else dict(source)

    def __getitem__(self, key: str) -> Any:
        value = self.data[key]
        return value.get() if type(value) is Deferred else value

    def is_unread(self, key: str) -> bool:
        """Whether nobody can have seen or changed the value of `key`."""
        value = vars(self).get("_source") or self.data.get(key)
        return type(value) is Deferred and value.is_unread

    def copy(self) -> dict[str, Any]:  # type: ignore[override]
        return dict(self)

    __copy__ = copy  # type: ignore[assignment]

    def __reversed__(self) -> Iterator[str]:
        return reversed(self.data)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
