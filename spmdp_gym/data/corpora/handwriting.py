"""The bundled handwriting corpus, and the script that packs it.

python -m spmdp_gym.data.corpora.handwriting letter.data.gz
"""

import functools
import gzip
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

PACKED = Path(__file__).with_name("handwriting.npz")
BITMAP = (16, 8)


class Word(NamedTuple):
    """One handwritten word."""

    pixels: np.ndarray  # [letters, 128] uint8, 1 where there is ink.
    letters: str
    fold: int


@functools.cache
def words() -> list[Word]:
    """All 6,877 words, in the corpus's order, which is sorted by word."""
    with np.load(PACKED) as packed:
        pixels = np.unpackbits(packed["pixels"], axis=1)
        letters = packed["letters"].tobytes().decode("ascii")
        lengths, folds = packed["lengths"].tolist(), packed["folds"].tolist()
    pixels.flags.writeable = False
    stops = np.cumsum(lengths).tolist()
    return [
        Word(pixels[stop - length : stop], letters[stop - length : stop], fold)
        for stop, length, fold in zip(stops, lengths, folds, strict=True)
    ]


def pack(source: Path, target: Path = PACKED) -> None:
    """Bit-pack `letter.data.gz`: id, letter, next id, word id, position, fold, 128 pixels."""
    with gzip.open(source, "rt", encoding="ascii") as stream:
        rows = [line.split() for line in stream]
    starts = [number for number, row in enumerate(rows) if row[4] == "1"]
    np.savez_compressed(
        target,
        pixels=np.packbits(np.array([row[6:] for row in rows], np.uint8), axis=1),
        letters=np.frombuffer("".join(row[1] for row in rows).encode("ascii"), np.uint8),
        lengths=np.diff([*starts, len(rows)]).astype(np.uint8),
        folds=np.array([rows[start][5] for start in starts], np.uint8),
    )


if __name__ == "__main__":
    pack(Path(sys.argv[1]))
