"""KanjiVG's characters, as the pen offsets that David Ha prepared for sketch-rnn."""

import io
import pickle
import zipfile
from typing import Any

import numpy as np

from .catalogue import fetch

_MEMBERS = {"train": "train.npy", "dev": "valid.npy", "test": "test.npy"}
_ALLOWED = {
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
}


def characters() -> dict[str, list[np.ndarray]]:
    """For `train`, `dev` and `test`, each character's rows of (dx, dy, whether the pen lifts).

    The file holds Python 2 pickles, so it is opened only once its checksum has been checked.
    """
    with zipfile.ZipFile(fetch("kanji") / "short_kanji.npz") as archive:
        return {split: unpickled(archive.read(name)) for split, name in _MEMBERS.items()}


def unpickled(member: bytes) -> list[np.ndarray]:
    """The arrays in a `.npy` file of objects. A pickle that names anything else is refused."""
    stream = io.BytesIO(member)
    np.lib.format.read_magic(stream)
    np.lib.format.read_array_header_1_0(stream)
    return list(_ArraysOnly(stream, encoding="latin1").load())


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"{module}.{name} is not part of a NumPy array")
        return _ALLOWED[module, name]
