"""The examples that a user's `generate(rng)` makes: without end for training, and fixed for scores.

Example k of a split is what `generate` gives for a random generator seeded by the split and by k.
So a number is all that a checkpoint, a cloned state or a worker needs to get an example again.
"""

import dataclasses
import hashlib
import marshal
import operator
import reprlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from ...errors import InputError, notice
from ..losses import InputAsGold, given_gold, has_input_loss, loss_name
from ..problem import Examples, Splits
from ..settings import check_count
from ..user_values import CUT_SHORT, fingerprint, portable_fingerprint

Generate = Callable[[np.random.Generator], tuple[Any, Any]]

# So many that two episodes next to never share a number, and each is still exact as a float.
INDEX_LIMIT = 2**53

_SIZES = {"train": 1000, "dev": 200, "test": 500}
_REMEMBERED = 256  # How many recent examples a stream keeps.
_PROBES = 16  # How many draws tell whether a generator has enough distinct examples.
_MOST_TRIES = 1000


class DrawError(InputError):
    """The generator failed. A training run adds its step to the message."""


class _Seed(ISpawnableSeedSequence):
    """Seeds a generator by a name. NumPy's `SeedSequence` takes as long as a small example does."""

    def __init__(self, name: str) -> None:
        self._name, self._children = name, 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        size = np.dtype(dtype).itemsize
        words = hashlib.shake_128(self._name.encode()).digest(n_words * size)
        return np.frombuffer(words, f"<u{size}").astype(dtype)

    def spawn(self, n_children: int) -> list[Any]:
        first, self._children = self._children, self._children + n_children
        return [_Seed(f"{self._name} {k}") for k in range(first, self._children)]


class Stream:
    """A split's examples by number. A draw that is among `avoided` is thrown away for the next."""

    def __init__(
        self, generate: Generate, split: str, avoided: frozenset[bytes] = frozenset()
    ) -> None:
        if not callable(generate):
            raise InputError(f"generate must be a function of rng, not {generate!r:.60}.")
        self.generate, self._split, self._avoided = generate, split, avoided
        self._recent: dict[int, tuple[Any, Any]] = {}
        # Examples are drawn again whenever they are needed, and several are in play at once.
        pairs, texts = [], []
        for k in range(_PROBES if avoided else 3):
            pairs.append(self._draw(self._rng(k), k))
            texts.append(portable_fingerprint(pairs[k]) if k < 3 else "")
        for k in (1, 0, 2):
            kept = portable_fingerprint(pairs[k])
            if not kept == texts[k] == portable_fingerprint(self._draw(self._rng(k), k)):
                raise InputError(
                    f"The generator {loss_name(generate)} gave two examples for the same rng, or "
                    "changed an earlier one. It must draw from rng alone, not from random or "
                    "np.random, and build each example anew."
                )
        # With few distinct examples, little or nothing would be left.
        self.is_apart = 2 * sum(_key(*pair) in avoided for pair in pairs) <= len(pairs)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if known := self._recent.get(index):
            return known
        rng = self._rng(index)
        for _ in range(_MOST_TRIES):
            pair = self._draw(rng, index)
            if not (self._avoided and self.is_apart and _key(*pair) in self._avoided):
                break
        if len(self._recent) >= _REMEMBERED:
            self._recent = {}
        self._recent[index] = pair
        return pair

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recent": {}}

    def _rng(self, index: int) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64(_Seed(f"{self._split} {index}")))  # type: ignore[arg-type]

    def _draw(self, rng: np.random.Generator, index: int) -> tuple[Any, Any]:
        try:
            pair = self.generate(rng)
        except Exception as error:
            raise self._fault(f"raised {error!r:.200}", index) from error
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            advice = " It must give (input, gold output), or (input, None) if there is no gold."
            raise self._fault(f"gave {reprlib.repr(pair)}", index, advice)
        return pair[0], pair[1]

    def _fault(self, what: str, index: int, advice: str = "") -> DrawError:
        return DrawError(
            f"The generator {loss_name(self.generate)} {what} on {self._split} example {index}, "
            f"before its step 0.{advice}"
        )


@dataclasses.dataclass(frozen=True)
class _Drawn(Sequence[Any]):
    """A stream's inputs or gold outputs. It lists `size` of them, and has all the others too."""

    stream: Stream
    size: int
    part: Callable[[Any, Any], Any]

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(self.size))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[k] for k in range(self.size)[index]]
        if (index := operator.index(index)) < 0:
            index = range(self.size)[index]
        return self.part(*self.stream[index])

    def index(self, value: Any, *bounds: Any) -> int:  # The inherited one would never end.
        return list(self).index(value, *bounds)


@dataclasses.dataclass(frozen=True)
class Generated(Examples):
    """The train split. Its `len` is the size of a pass, but examples go on to `index_limit`."""

    stream: Stream = dataclasses.field(kw_only=True)

    @classmethod
    def of(cls, stream: Stream, size: int, task: Any) -> Self:
        """A stream's examples, with gold outputs in the form that `task` needs."""
        gold = InputAsGold if has_input_loss(task) else _gold
        return cls(_Drawn(stream, size, _input), _Drawn(stream, size, gold), stream=stream)

    def for_task(self, task: Any) -> Self:
        """The same examples for a task that may judge outputs differently."""
        return self.of(self.stream, len(self), task)

    @property
    def index_limit(self) -> int:
        return INDEX_LIMIT


def drawn_splits(generate: Generate, task: Any, **given: Examples | int | None) -> Splits:
    """The splits of a generated task. Each is given as its examples, as their count, or as None.

    `dev` has no example of `test`, and `train` none of either.
    """
    if isinstance(given["train"], Examples):
        raise InputError(
            "With generate=, train= is a number: how many examples count as one pass. "
            "To train on fixed pairs, leave out generate=."
        )
    parts: dict[str, Examples] = {}
    held_out: frozenset[bytes] = frozenset()
    for name in ("test", "dev", "train"):
        if not isinstance(part := given[name], Examples):
            size = check_count(name, _SIZES[name] if part is None else part)
            part = Generated.of(stream := Stream(generate, name, held_out), size, task)
        if name != "train":
            assert part.golds is not None
            pairs = [(part.inputs[k], part.golds[k]) for k in range(len(part))]
            part = Examples([x for x, _ in pairs], [gold for _, gold in pairs])
            held_out |= {key for x, gold in pairs if (key := _key(x, given_gold(gold)))}
        parts[name] = part
    if not stream.is_apart:
        notice(
            f"The generator {loss_name(generate)} has so few distinct examples that dev and test "
            "hold most of them. Training will meet those too, so their scores may be too high."
        )
    return Splits(**parts)


def _input(x: Any, gold: Any) -> Any:
    return x


def _gold(x: Any, gold: Any) -> Any:
    return gold


def _key(x: Any, gold: Any) -> bytes | None:
    """Equal for equal examples, or None if this one is too deep to compare.

    `marshal` is quick, and takes plain values and arrays.
    """
    try:
        # Version 2 writes values alone, and not which of them are the same object.
        data = marshal.dumps((_plain(x), _plain(gold)), 2)
    except ValueError:
        text = fingerprint((x, gold), depth=10)
        if CUT_SHORT in text or " at 0x" in text:
            return None
        data = text.encode(errors="backslashreplace")
    return hashlib.sha256(data).digest()


def _plain(value: Any) -> Any:
    """The usual kinds of example that `marshal` does not take, in a form that it does."""
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype.hasobject else value.tobytes()
    if isinstance(value, tuple | list):
        return tuple(value)
    return getattr(value, "__dict__", value) if dataclasses.is_dataclass(value) else value
