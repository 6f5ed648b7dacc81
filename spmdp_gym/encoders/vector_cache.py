"""Keeps an encoder's vectors on disk, one row for each sentence, for later splits and runs."""

import contextlib
import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..errors import notice


class VectorCache:
    """One SQLite file, which several processes may use. Where it fails, nothing is cached."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._told = False

    def get(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray | None]:
        """Each sentence's float16 vectors, if they are here."""
        found: list[np.ndarray | None] = [None] * len(sentences)
        if not self.path.is_file():
            return found
        with self._reporting(), contextlib.closing(self._connect()) as database:
            for number, words in enumerate(sentences):
                query = database.execute("SELECT data FROM vectors WHERE key = ?", [_key(words)])
                for (data,) in query:
                    found[number] = np.frombuffer(data, "<f2").reshape(len(words), -1)
        return found

    def lacking(self, sentences: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
        """The sentences whose vectors are not here. It reads only the index of keys."""
        with self._reporting(), contextlib.closing(self._connect()) as database:
            query = "SELECT 1 FROM vectors WHERE key = ?"
            return [x for x in sentences if not database.execute(query, [_key(x)]).fetchone()]
        return []

    def put(self, sentences: Sequence[Sequence[str]], vectors: Sequence[np.ndarray]) -> None:
        """Store each sentence's vectors, in one transaction."""
        rows = zip(map(_key, sentences), (v.astype("<f2").tobytes() for v in vectors), strict=True)
        with self._reporting():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch()  # SQLite alone would not let a group write, whatever the umask.
            with contextlib.closing(self._connect()) as database, database:
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def is_usable(self) -> bool:
        """Whether vectors can be kept."""
        self.put([], [])
        return not self._told

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, data BLOB)")
        return database

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if not self._told:
                notice(f"{self.path}: cannot be used ({error}), so vectors are not cached.")
            self._told = True


def _key(words: Sequence[str]) -> bytes:
    return hashlib.sha256(json.dumps(list(words)).encode()).digest()
