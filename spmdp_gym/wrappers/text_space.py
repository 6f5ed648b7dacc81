"""The space of all strings, and how Gymnasium's `async` vector env passes them on."""

import multiprocessing
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector import utils

from ..errors import InputError

_ROOM = 2**21  # The bytes of shared memory for one env's observation.
_HEADER = 4  # Of those, the first hold its length.


class AnyText(spaces.Text):
    """A space that contains every string. If there are `choices`, `sample` draws one of them."""

    def __init__(self) -> None:
        super().__init__(16, min_length=0)
        self.choices: Sequence[str] = ()

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        if self.choices and mask is None and probability is None:
            return self.choices[int(self.np_random.integers(len(self.choices)))]
        return super().sample(mask, probability)

    def __repr__(self) -> str:
        return "AnyText()"


class SharedTexts(Sequence[str]):
    """Each env's latest observation. The vector env gives users a deep copy, which is a tuple."""

    def __init__(self, memory: Any, count: int) -> None:
        self._memory, self._count = memory, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        start = range(self._count)[index] * _ROOM + _HEADER
        size = int.from_bytes(self._memory[start - _HEADER : start])
        return self._memory[start : start + size].decode(errors="surrogatepass")

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(AnyText)
def _create(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.RawArray("c", n * _ROOM)


@utils.read_from_shared_memory.register(AnyText)
def _read(space: AnyText, shared_memory: Any, n: int = 1) -> SharedTexts:
    return SharedTexts(shared_memory, n)


@utils.write_to_shared_memory.register(AnyText)
def _write(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    data = value.encode(errors="surrogatepass")
    if _HEADER + len(data) > _ROOM:
        raise InputError(
            f"An observation of {len(data):,} bytes does not fit in shared memory. "
            "Pass make_vec vector_kwargs={'shared_memory': False}."
        )
    start = index * _ROOM
    shared_memory[start : start + _HEADER + len(data)] = len(data).to_bytes(_HEADER) + data
