"""Downloads files whose sizes and checksums are known. A file appears whole, or not at all."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from rich.console import Console
from rich.progress import DownloadColumn, Progress
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from ...errors import notice
from ..files import write_atomically

File = tuple[str, int, str, str]  # Its path, size, SHA-256 checksum and URL.

_ATTEMPTS = 3  # For a connection that is cut in the middle of a file, which `Retry` does not see.
_SILENCE = 30  # After this many seconds without a byte, a connection counts as cut.
_LONGEST_WAIT = 300  # If the server asks for more seconds than this, the download stops.


class DownloadError(Exception):
    """The message is the cause, in a few words."""


class _Retry(Retry):
    """Tells the user when the server asks us to wait."""

    def get_retry_after(self, response: Any) -> float | None:
        try:
            seconds = super().get_retry_after(response)
        except InvalidHeader:
            return None
        if seconds and seconds > _LONGEST_WAIT:
            raise DownloadError(f"the server asks us to wait {seconds / 60:.0f} minutes")
        if seconds:
            notice(f"The server is busy. Trying again in {seconds:.0f} s.")
        return seconds


# Without a Retry-After header, the waits are 0, 2, 4, 8, 16 and 32 seconds.
_RETRY = _Retry(
    total=6,
    connect=1,
    read=2,
    other=0,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=1,
    raise_on_status=False,
)


def download(files: Sequence[File], root: Path, title: str) -> None:
    """Put each file at its path under `root`. Other processes may be doing the same."""
    columns = (*Progress.get_default_columns(), DownloadColumn())
    progress = Progress(*columns, console=Console(file=sys.stderr), transient=True)
    with progress, requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
        bar = progress.add_task(title, total=sum(size for _, size, _, _ in files))
        for path, size, sha256, url in files:
            data = _receive(session, url, size, lambda count: progress.advance(bar, count))
            if hashlib.sha256(data).hexdigest() != sha256:
                raise DownloadError("the checksum does not match")
            try:
                (root / path).parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise DownloadError(f"{error.filename}: {error.strerror}") from None
            write_atomically(root / path, data)


def _receive(
    session: requests.Session, url: str, size: int, advance: Callable[[int], None]
) -> bytes:
    for _ in range(_ATTEMPTS):
        try:
            response = session.get(url, stream=True, timeout=_SILENCE)
        except requests.RequestException:
            raise DownloadError("the server cannot be reached") from None
        data = bytearray()
        with response:
            if not response.ok:
                raise DownloadError(f"the server answered {response.status_code}")
            try:
                for chunk in response.iter_content(2**16):
                    data += chunk
                    advance(len(chunk))
                    if len(data) > size:
                        raise DownloadError("the server sends more than the file holds")
                return bytes(data)
            except requests.RequestException:
                advance(-len(data))
    raise DownloadError("the connection was cut")
