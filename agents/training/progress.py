"""The progress bar, on a standard error whose failure cannot end a run."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any


class BestEffort:
    """Wraps a text stream, and drops what cannot be written, as to a full disk or a closed pipe."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream  # None if the process started with it closed.

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def stderr_console() -> Any:
    """A rich `Console` for everything that only shows progress."""
    from rich.console import Console

    stderr: Any = BestEffort(sys.stderr)
    return Console(file=stderr)


@contextlib.contextmanager
def progress_bar(name: str, shown: bool) -> Iterator[Callable[[float, str], None]]:
    """Gives a function `show(done, note)`, where `done` runs from 0 to 1."""
    if not shown:
        yield lambda done, note: None
        return
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[note]}"))
    with Progress(*columns, console=stderr_console(), redirect_stdout=False) as bar:
        task = bar.add_task(f"Training {name}", total=1, note="")
        yield lambda done, note: bar.update(task, completed=done, note=note)
