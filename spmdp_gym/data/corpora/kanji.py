"""KanjiVG's characters, as the pen offsets that David Ha prepared for sketch-rnn."""

import hashlib
import io

import numpy as np

from ...errors import InputError
from ..files import read_bytes
from .catalogue import fetch, files_of

_MEMBERS = {"train": "train", "dev": "valid", "test": "test"}


def characters() -> dict[str, list[np.ndarray]]:
    """For `train`, `dev` and `test`, each character's rows of (dx, dy, whether the pen lifts)."""
    path = fetch("kanji") / "short_kanji.npz"
    data = read_bytes(path)
    # The file holds pickles, which can run code. So we check the very bytes that NumPy will read.
    if hashlib.sha256(data).hexdigest() not in {file.sha256 for file in files_of("kanji")}:
        raise InputError(f"{path}: has the wrong checksum, so it is not opened.")
    with np.load(io.BytesIO(data), allow_pickle=True, encoding="latin1") as archive:
        return {split: list(archive[name]) for split, name in _MEMBERS.items()}
