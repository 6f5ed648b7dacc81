"""The container of models and checkpoints: a zip of `model.json` and arrays, with no pickle.

Every later version must read what this one writes. The zip's members are uncompressed or deflated.
Its comment is `spmdp crc32 ` and eight hexadecimal digits: the CRC-32 of every byte before them.
That catches accidents, repacking included, but is no signature. `model.json` is an object in ASCII:

- `format`: the number 3. `migrate.py` turns formats 1 and 2, which have the same layout, into it.
- `package`: the version of spmdp-gym that wrote the file.
- `agent`, `settings`: the name that `--agent` takes, and the value of every setting.
- `class`: `module:Class` if a user's class learned the model, or null. It is never imported.
- `family`, `problem`: the kind of task, and what was taken from the training data.
- `space`: how many feature ids there are, how they are laid out, and whether they are hashed.
- `weights`: what was learned. A linear agent has `theta`.
- `origin`: the env that it learned on, as `id`, `keywords`, `split`, `loss_function`, `own_data`
  and `wrapped`.
- `history`, `train_steps`: a record for each pass, and the number of transitions played.

Each array is another member, in NumPy's `.npy` format 1.0, little-endian and in C order. The JSON
refers to it once, as `{"$array": NAME}`. `{"$array": NAME, "mask": MASK, "shape": [...]}` is a
float32 array without its zeros: MASK has a bit for each element, packed by `numpy.packbits`, and
where that is 1 the element is the next value in NAME.

JSON with over 16.8 million values, or 4.2 million lists and objects, is refused.
"""

import contextlib
import io
import json
import math
import stat
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from spmdp_gym import InputError
from spmdp_gym.data.files import replacing

FORMAT = 3
MAX_UNPACKED_BYTES = 2**30
# Parsed JSON takes up to 30 times the room of its text, so its size alone is no limit.
MAX_JSON_BYTES, MAX_JSON_VALUES, MAX_JSON_GROUPS = 2**28, 2**24, 2**22
MAX_WEIGHT = 1e15  # Weights beyond this have diverged. Sums of smaller ones stay finite.

_INDEX = "model.json"
_SEAL = b"spmdp crc32 "  # The zip's comment: this, and 8 hex digits that check all before them.
_UNSEALED = _SEAL + bytes(8)
_CHUNK = 2**22

# What reading a damaged file can raise.
_FAULTS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    EOFError,
    OSError,
    RuntimeError,
    StopIteration,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def write(path: Path, contents: Mapping[str, Any]) -> None:
    """Write JSON values and arrays of numbers, atomically. Equal contents give equal bytes."""
    arrays: dict[str, np.ndarray] = {}

    def member(array: np.ndarray) -> str:
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
        return name

    def stored(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not (isinstance(value, np.ndarray) and value.dtype.kind in "biuf"):
            raise TypeError(f"A model file cannot hold {value!r:.60}.")
        if value.dtype != np.float32 or (mask := value.view(np.uint32) != 0).all():
            return {"$array": member(value)}
        packed = {"$array": member(value[mask]), "mask": member(np.packbits(mask))}
        return packed | {"shape": value.shape}

    index = json.dumps({"format": FORMAT, **contents}, default=stored, separators=(",", ":"))
    with replacing(path) as target:
        sealing = _Sealing(target)
        with zipfile.ZipFile(sealing, "w") as archive:  # type: ignore[call-overload]
            archive.comment = _UNSEALED
            archive.writestr(_entry(_INDEX), index, zipfile.ZIP_DEFLATED, compresslevel=1)
            for name, array in arrays.items():
                _add_array(archive, _entry(name), array)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # It has a fixed date.
    entry.create_system = 3
    return entry


def _add_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, array: np.ndarray) -> None:
    """Floats are not compressed: that would take seconds, and save only a tenth of their size."""
    if array.dtype.kind == "f":
        with archive.open(entry, "w") as member:
            npy.write_array(member, array, (1, 0), allow_pickle=False)
    else:
        npy.write_array(whole := io.BytesIO(), array, (1, 0), allow_pickle=False)
        archive.writestr(entry, whole.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=1)


class _Sealing:
    """Passes a zip on to `target`, and ends its comment with the checksum of all before."""

    def __init__(self, target: IO[bytes]) -> None:
        self._target, self._checksum, self.flush = target, 0, target.flush

    def write(self, data: bytes) -> int:
        if data is _UNSEALED:
            data = _SEAL + b"%08x" % zlib.crc32(_SEAL, self._checksum)
        self._checksum = zlib.crc32(data, self._checksum)
        return self._target.write(data)


def read(path: Path, kind: str = "model", limit: int = MAX_UNPACKED_BYTES) -> dict[str, Any]:
    """What `write` was given, if no byte has changed and its arrays fit in `limit` bytes."""
    with _opened(path, limit) as stream, distrusting(path, kind):
        archive = _Archive(stream, limit)
        contents = archive.index()
        number = contents["format"]
        if type(number) is not int or number < 1:
            raise ValueError("it has no format number")
        if number <= FORMAT:
            _check_seal(stream)
            return archive.with_arrays(contents)
    raise InputError(
        f"{path}: has model format {number!r:.20}, and this version of spmdp-gym "
        f"reads formats up to {FORMAT}. Upgrade spmdp-gym."
    )


@contextlib.contextmanager
def distrusting(path: Path, kind: str = "model") -> Iterator[None]:
    """Turn whatever goes wrong with a file's contents into one line that names it."""
    try:
        yield
    except MemoryError:
        raise InputError(f"{path}: needs more memory than there is, or is damaged.") from None
    except _FAULTS as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause[:200].split()).rstrip(".")
        raise InputError(f"{path}: is damaged, or is not a spmdp {kind} ({cause}).") from None


def checked_array(saved: np.ndarray, *shape: int) -> np.ndarray:
    """A file's weights, if they are float32 numbers of a sane size and have this shape."""
    if not isinstance(saved, np.ndarray) or saved.shape != shape or saved.dtype != np.float32:
        raise ValueError("the weights do not fit the vocabulary")
    if not -MAX_WEIGHT < saved.min(initial=0) <= saved.max(initial=0) < MAX_WEIGHT:
        raise ValueError("the weights have diverged")
    return np.ascontiguousarray(saved)


def _opened(path: Path, limit: int) -> IO[bytes]:
    try:
        if stat.S_ISREG(path.stat().st_mode):
            return path.open("rb")
        with path.open("rb") as pipe:  # A zip is read from its end.
            return io.BytesIO(pipe.read(min(limit, MAX_UNPACKED_BYTES)))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def _check_seal(stream: IO[bytes]) -> None:
    """The zip's own checksums miss its headers, and an edit made with a zip tool."""
    left, checksum = stream.seek(-8, io.SEEK_END), 0
    stream.seek(0)
    while chunk := stream.read(min(left, _CHUNK)):
        left, checksum = left - len(chunk), zlib.crc32(chunk, checksum)
    if stream.read() != b"%08x" % checksum:
        raise ValueError("it has changed since it was saved")


class _Archive:
    """Checks each size before it allocates, and never unpacks more than a member declares."""

    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self._limit = self._room = limit
        self._spend(stream.seek(0, io.SEEK_END))
        self._zip, self._room = zipfile.ZipFile(stream), limit
        self._members = {member.filename: member for member in self._zip.infolist()}

    def index(self) -> Any:
        member, size = self._open(_INDEX)
        if size > MAX_JSON_BYTES:
            raise ValueError(f"its JSON unpacks to over {MAX_JSON_BYTES >> 20} MB")
        self._spend(size)
        text = member.read(size).decode("ascii")
        if text.count(",") > MAX_JSON_VALUES or sum(map(text.count, "[{")) > MAX_JSON_GROUPS:
            raise ValueError("its JSON has too many values")
        return json.loads(text)

    def with_arrays(self, value: Any) -> Any:
        if isinstance(value, list):
            if {dict, list}.isdisjoint(map(type, value)):
                return value
            return list(map(self.with_arrays, value))
        if not isinstance(value, dict):
            return value
        if value.keys() == {"$array"}:
            return self._array(value["$array"])
        if value.keys() == {"$array", "mask", "shape"}:
            return self._masked(value["$array"], value["mask"], value["shape"])
        return {key: self.with_arrays(each) for key, each in value.items()}

    def _masked(self, values: str, mask: str, shape: list[int]) -> np.ndarray:
        if len(shape) > 32 or not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError("an array has no shape")
        size, room = math.prod(shape), self._room
        self._spend(4 * size)
        self._room = room  # Its parts are dropped once it is whole.
        bits, found = self._array(mask), self._array(values)
        self._room = room - 4 * size
        if bits.shape != (-(-size // 8),) or found.dtype != np.float32:
            raise ValueError("an array does not fit its mask")
        places = np.unpackbits(bits, count=size).view(np.bool_)
        if found.shape != (np.count_nonzero(places),):
            raise ValueError("an array does not fit its mask")
        array = np.zeros(size, np.float32)
        array[places] = found
        return array.reshape(shape)

    def _array(self, name: str) -> np.ndarray:
        member, size = self._open(name)
        self._spend(size)
        if npy.read_magic(member) != (1, 0):
            raise ValueError(f"{name} is not in version 1.0 of the .npy format")
        # NumPy allocates what the header declares, so the header is checked first.
        shape, is_fortran, dtype = npy.read_array_header_1_0(member)
        if is_fortran or dtype.kind not in "biuf" or dtype.itemsize > 8 or dtype.str[0] == ">":
            raise ValueError(f"{name} is not an array of numbers")
        if math.prod(shape) * dtype.itemsize != size - member.tell():
            raise ValueError("an array has the wrong size")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)

    def _open(self, name: str) -> tuple[IO[bytes], int]:
        member = self._members.pop(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is packed by an unknown method")
        return self._zip.open(member), member.file_size

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise ValueError(f"it unpacks to over {self._limit >> 20} MB")
