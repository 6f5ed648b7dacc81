"""The model file: a zip of `model.json` and NumPy arrays. It holds no pickle.

`model.json` has a `format` number. Wherever it has `{"$array": NAME}`, the member NAME is an
array in NumPy's `.npy` format.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spmdp_gym import InputError
from spmdp_gym.data.files import read_bytes, replacing

FORMAT = 1
MAX_UNPACKED_BYTES = 2**30

_INDEX = "model.json"


def write(path: Path, contents: Mapping[str, Any]) -> None:
    """Write JSON values and arrays, atomically."""
    members: dict[str, bytes] = {}

    def stored(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name, stream = f"arrays/{len(members)}.npy", io.BytesIO()
        np.save(stream, value, allow_pickle=False)
        members[name] = stream.getvalue()
        return {"$array": name}

    index = json.dumps({"format": FORMAT, **contents}, default=stored).encode()
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, data in {_INDEX: index, **members}.items():
            # A bare ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


def read(path: Path) -> dict[str, Any]:
    """What `write` was given. The zip's checksums catch a truncated or altered file."""
    data = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 20} MB")
            contents = json.loads(archive.read(_INDEX))
            if contents["format"] == FORMAT:
                return _with_arrays(contents, archive)
    except (zipfile.BadZipFile, zlib.error, *FAULTS) as error:
        raise damaged(path, error) from None
    raise InputError(
        f"{path}: has model format {contents['format']!r:.20}, and this version of spmdp-gym "
        f"reads format {FORMAT}. Upgrade spmdp-gym."
    )


# What reading nonsense can raise.
FAULTS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    EOFError,
    OSError,
    RuntimeError,
)


def damaged(path: Path, cause: Exception) -> InputError:
    """The error for a file that cannot be trusted."""
    return InputError(f"{path}: is damaged, or is not a spmdp model ({cause!s:.100}).")


def _with_arrays(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_with_arrays(v, archive) if isinstance(v, dict | list) else v for v in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$array"}:
        return _array(archive.read(value["$array"]))
    return {key: _with_arrays(each, archive) for key, each in value.items()}


def _array(data: bytes) -> np.ndarray:
    """Checks the header against the data first, so that it cannot ask for any amount of memory."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError("an array has the wrong size")
    return np.load(io.BytesIO(data), allow_pickle=False)
