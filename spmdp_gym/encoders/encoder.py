"""Content features from a frozen pretrained encoder: one dense vector for each token."""

import contextlib
import functools
import hashlib
import json
import sqlite3
import sys
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..cache import cache_root, writable_cache
from ..errors import InputError, notice
from .pretrained import Pretrained

Words = tuple[str, ...]

# A vector's mean squared length. It then counts for about as much as a token's sparse features.
_SQUARED_LENGTH = 64
_SAMPLE = 500  # How many training sentences give each column's mean and spread.
_CHUNK = 256  # How many sentences are encoded between two writes to the cache.
_IN_MEMORY = 2**28  # Vectors of more bytes than this are memory-mapped.

_pretrained = functools.lru_cache(maxsize=2)(Pretrained)
_notice_once = functools.cache(notice)


class Encoder:
    """A layer of a pretrained model, with its columns standardised on the training data."""

    def __init__(
        self,
        name: str,
        revision: str | None,
        layer: int,
        checksum: str,
        mean: np.ndarray,
        scale: np.ndarray,
    ) -> None:
        self.name, self.layer, self.checksum = str(name), int(layer), str(checksum)
        self.revision = None if revision is None else str(revision)  # A commit on the hub.
        self.mean, self.scale = mean.astype(np.float32), scale.astype(np.float32)
        if mean.ndim != 1 or mean.shape != scale.shape or not np.isfinite([mean, scale]).all():
            raise ValueError("the encoder's columns are not described")
        self.width = len(mean)

    @classmethod
    def fit(cls, name: str, layer: int | None, inputs: Sequence[Any]) -> Self:
        """The default layer is three quarters of the way up. Later ones fit only pretraining."""
        name = _located(name)
        model = _pretrained(name, None)
        layer = max(1, round(0.75 * model.depth)) if layer is None else layer
        if not 1 <= layer <= model.depth:
            raise InputError(f"encoder_layer is {layer}, but {name} has layers 1 to {model.depth}.")
        sample = _sentences(inputs[:: -(-len(inputs) // _SAMPLE)])
        _fill_cache(model, layer, sample)
        found = dict(_vectors(model, layer, sample))
        matrix = np.concatenate([found[words] for words in sample if words], dtype=np.float32)
        spread = matrix.std(axis=0)
        spread = np.maximum(spread, spread.mean() / 10 or 1)
        scale = np.sqrt(_SQUARED_LENGTH / len(spread)) / spread
        fitted = cls(name, model.revision, layer, model.checksum, matrix.mean(axis=0), scale)
        fitted._model = model
        return fitted

    def prepare(self, inputs: Sequence[Any]) -> None:
        """Put these inputs' vectors in the cache, if there is one."""
        _fill_cache(self._model, self.layer, _sentences(inputs))

    def encode(self, inputs: Sequence[Any]) -> np.ndarray:
        """Each token's vector, as [tokens, width] float32. It reads the cache, but never adds."""
        sentences = _sentences(inputs)
        starts: dict[Words, list[int]] = {}
        total = 0
        for words in sentences:
            starts.setdefault(words, []).append(total)
            total += len(words)
        matrix = _matrix(total, self.width)
        for words, vectors in _vectors(self._model, self.layer, sentences):
            if vectors.shape[1] != self.width:
                raise InputError(f"{self.name} gives other vectors than the model learned with.")
            standard = (vectors - self.mean) * self.scale
            for start in starts[words]:
                matrix[start : start + len(words)] = standard
        return matrix

    def state(self) -> dict[str, Any]:
        """The keyword arguments that rebuild it."""
        place = {"name": self.name, "revision": self.revision}
        return self.identity() | place | {"mean": self.mean, "scale": self.scale}

    def __getstate__(self) -> dict[str, Any]:
        """Leave the loaded network out of a pickle."""
        return self.state() | {"width": self.width}

    def identity(self) -> dict[str, Any]:
        """The part of `state` that is the same on every machine."""
        return {"layer": self.layer, "checksum": self.checksum}

    @functools.cached_property
    def _model(self) -> Pretrained:
        """Load the model. If its folder has moved, look for it in the working directory."""
        path = Path(self.name)
        moved = path.is_absolute() and not path.is_dir() and Path(path.name).is_dir()
        model = _pretrained(_located(path.name) if moved else self.name, self.revision)
        same_commit = self.revision is not None and model.revision == self.revision
        if model.checksum != self.checksum and not same_commit:
            raise InputError(
                f"The encoder {model.name!r} has other weights or another tokenizer than the model "
                "learned with. Restore that version, or train again."
            )
        return model


def _located(name: str) -> str:
    """A folder as an absolute path. Anything else is a name on the hub."""
    path = Path(name).expanduser()
    return str(path.resolve()) if path.is_dir() else name


def _sentences(inputs: Sequence[Any]) -> list[Words]:
    """Each input's first column, in the form that the sparse features read."""
    return [
        tuple(unicodedata.normalize("NFC", t if isinstance(t, str) else t[0]) for t in x)
        for x in inputs
    ]


def _cache(model: Pretrained, layer: int) -> "VectorCache":
    folder = writable_cache("vectors") or cache_root() / "vectors"
    return VectorCache(folder / f"{model.checksum[:16]}-{layer}.sqlite")


def _fill_cache(model: Pretrained, layer: int, sentences: list[Words]) -> None:
    cache = _cache(model, layer)
    lacking = cache.lacking(filter(None, dict.fromkeys(sentences)))
    for chunk in _chunks(lacking, model, always=True):
        cache.put(chunk, model.vectors(chunk, layer))


def _vectors(
    model: Pretrained, layer: int, sentences: list[Words]
) -> Iterator[tuple[Words, np.ndarray]]:
    """The vectors of each distinct sentence that has words, from the cache or else the model."""
    missing = dict.fromkeys(filter(None, sentences))
    for words, vectors in _cache(model, layer).get(list(missing)):
        del missing[words]
        yield words, vectors
    for chunk in _chunks(missing, model, always=False):
        yield from zip(chunk, model.vectors(chunk, layer), strict=True)


def _chunks(sentences: Iterable[Words], model: Pretrained, always: bool) -> Iterator[list[Words]]:
    """Lists of sentences of similar length, with a progress bar in a terminal or `always`."""
    ordered = sorted(sentences, key=lambda words: sum(map(len, words)) + len(words))
    chunks = [ordered[start : start + _CHUNK] for start in range(0, len(ordered), _CHUNK)]
    if len(chunks) < 2 or not (always or sys.stderr.isatty()):
        yield from chunks
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    title = escape(f"Encoding with {Path(model.name).name}")
    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=sum(map(len, ordered)))
        for chunk in chunks:
            yield chunk
            bar.advance(task, sum(map(len, chunk)))


def _matrix(rows: int, width: int) -> np.ndarray:
    """A matrix of zeros. A large one is kept in a temporary file, to save memory."""
    if 4 * rows * width > _IN_MEMORY:
        try:
            with tempfile.TemporaryFile() as file:
                # Written, not sparse: a full disk must fail here, and not as a signal later.
                for start in range(0, rows, 4096):
                    file.write(bytes(4 * width * min(4096, rows - start)))
                file.flush()
                return np.asarray(np.memmap(file, np.float32, "r+", shape=(rows, width)))
        except OSError:
            pass
    return np.zeros((rows, width), np.float32)


class VectorCache:
    """Keeps each sentence's vectors in one SQLite file, which several processes may use.

    Where the file fails, nothing is cached.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, sentences: Iterable[Words]) -> Iterator[tuple[Words, np.ndarray]]:
        """The sentences that are here, with their float16 vectors."""
        if not self.path.is_file():
            return
        with self._reporting(), self._connect() as database:
            for words in sentences:
                query = database.execute("SELECT data FROM vectors WHERE key = ?", [_key(words)])
                for (data,) in query.fetchall():
                    yield words, np.frombuffer(data, "<f2").reshape(len(words), -1)

    def lacking(self, sentences: Iterable[Words]) -> list[Words]:
        """The sentences to add, which are none if the file fails. It reads only the keys' index."""
        with self._reporting(), self._connect() as database:
            query = "SELECT 1 FROM vectors WHERE key = ?"
            return [x for x in sentences if not database.execute(query, [_key(x)]).fetchone()]
        return []

    def put(self, sentences: Sequence[Sequence[str]], vectors: Sequence[np.ndarray]) -> None:
        """Store each sentence's vectors, in one transaction."""
        rows = zip(map(_key, sentences), (v.astype("<f2").tobytes() for v in vectors), strict=True)
        with self._reporting(), self._connect() as database, database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def _connect(self) -> contextlib.closing[sqlite3.Connection]:
        if not self.path.exists():
            self.path.touch()  # SQLite alone would not let a group write, whatever the umask.
        database = sqlite3.connect(self.path, timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, data BLOB)")
        return contextlib.closing(database)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            _notice_once(f"{self.path}: cannot be used ({error}), so vectors are not cached.")


def _key(words: Sequence[str]) -> bytes:
    return hashlib.sha256(json.dumps(list(words)).encode()).digest()
