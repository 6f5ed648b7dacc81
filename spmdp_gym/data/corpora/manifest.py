"""Reads `manifest.tsv`, the list of every file that can be downloaded."""

import csv
import functools
from pathlib import Path
from typing import NamedTuple


class File(NamedTuple):
    """A row of the manifest. `path` starts with the name of the file's corpus."""

    path: str
    size: int
    sha256: str
    url: str


@functools.cache
def manifest() -> list[File]:
    """The files of all corpora."""
    with Path(__file__).with_name("manifest.tsv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.reader(stream, delimiter="\t"))[1:]
    return [File(path, int(size), sha256, url) for path, size, sha256, url in rows]
