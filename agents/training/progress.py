"""Shows a run's progress: as a bar on standard error, and as scalars for TensorBoard."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # Every command imports this module, and `plan` imports numba.
    from .plan import Totals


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


@contextlib.contextmanager
def logging_to(
    folder: str | os.PathLike[str] | None, before: "Totals"
) -> Iterator[Callable[..., None]]:
    """Gives `log(totals, scores)`. It writes each record of the history that is not yet written,
    and `scores` if that is a dictionary. The x axis counts steps."""
    if folder is None:
        yield lambda totals, scores: None
        return
    # Here, so that `spmdp --help` need not import Gymnasium.
    from spmdp_gym.data.files import make_folder
    from spmdp_gym.errors import import_extra

    summary = import_extra("tensorboard.summary", "tensorboard")
    make_folder(Path(folder))
    writer, written = summary.Writer(os.fspath(folder)), len(before.history)

    def log(totals: "Totals", scores: Any) -> None:
        nonlocal written
        for record in totals.history[written:]:
            for name in ("loss", "passes", "seconds"):
                writer.add_scalar(f"train/{name}", float(record[name]), int(record["steps"]))
        written = len(totals.history)
        for name, value in scores.items() if isinstance(scores, Mapping) else ():
            writer.add_scalar(f"score/{name}", float(value), totals.steps)
        writer.flush()

    with contextlib.closing(writer):
        yield log
