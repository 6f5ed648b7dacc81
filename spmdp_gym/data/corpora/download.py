"""Fetching files whose sizes and checksums are known. A file appears whole, or not at all."""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

_ATTEMPTS = 3  # For a file whose connection is cut.
_SILENCE = 30  # After this many seconds without a byte, a connection counts as cut.


class File(NamedTuple):
    """A row of the manifest."""

    path: str
    size: int
    sha256: str
    url: str


class DownloadError(Exception):
    """The message is the cause, in a few words."""


def download(files: Sequence[File], root: Path, title: str) -> None:
    """Put each file at its path under `root`. Other processes may be doing the same."""
    import pooch
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    pooch.get_logger().setLevel("WARNING")
    columns, stopping = (*Progress.get_default_columns(), DownloadColumn()), threading.Event()
    with Progress(*columns, console=Console(file=sys.stderr), transient=True) as progress:
        bar = progress.add_task(title, total=sum(file.size for file in files))

        def advance(size: int) -> None:
            if stopping.is_set():
                raise DownloadError("it was stopped")
            progress.advance(bar, size)

        _retrieve(files[0], root, advance)  # Alone, so that being offline costs one attempt.
        with ThreadPoolExecutor(4) as pool:
            try:
                list(pool.map(lambda file: _retrieve(file, root, advance), files[1:]))
            finally:
                stopping.set()  # After Ctrl-C or a failure, the pool need not wait for the others.


def _retrieve(file: File, root: Path, advance: Callable[[int], None]) -> None:
    import pooch

    target = root / file.path
    for attempt in range(1, _ATTEMPTS + 1):
        transfer = _Transfer(file.size, advance)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            # pooch writes under a name of its own, checks that file, and then moves it into place.
            pooch.retrieve(file.url, file.sha256, target.name, target.parent, downloader=transfer)
        except (OSError, ValueError) as error:
            advance(-transfer.received)
            cause, may_pass = _diagnosed(error, transfer.answered)
            if not may_pass or attempt == _ATTEMPTS:
                raise DownloadError(cause) from None
        else:
            return


def _diagnosed(error: Exception, answered: bool) -> tuple[str, bool]:
    """The cause, and whether another attempt may go better."""
    if not isinstance(error, OSError):
        return "the checksum does not match", False
    if not hasattr(error, "response"):  # The errors of `requests` have one, and a disk's do not.
        return error.strerror or str(error), False
    if error.response is not None and error.response.status_code >= 400:
        return f"the server answered {error.response.status_code}", False
    if not answered:
        return "the server cannot be reached", False
    return "the connection was cut", True


class _Transfer:
    """A downloader for pooch that counts the bytes, and takes no more than the file has."""

    def __init__(self, size: int, advance: Callable[[int], None]) -> None:
        self.answered, self.received = False, 0
        self._size, self._advance = size, advance

    def __call__(self, url: str, path: str, _: object) -> None:
        import pooch

        hooks = {"response": lambda *_, **__: setattr(self, "answered", True)}
        with Path(path).open("wb") as self._stream:
            pooch.HTTPDownloader(chunk_size=2**16, timeout=_SILENCE, hooks=hooks)(url, self, None)

    def write(self, chunk: bytes) -> None:
        self.received += len(chunk)
        self._advance(len(chunk))
        if self.received > self._size:
            raise DownloadError("the server sends more than the file holds")
        self._stream.write(chunk)

    def flush(self) -> None:
        pass
