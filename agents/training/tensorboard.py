"""Writes a run's progress as scalars that TensorBoard can plot."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from spmdp_gym.data.files import make_folder
from spmdp_gym.errors import import_extra

from .plan import Totals

Log = Callable[[Totals, Any], None]


@contextlib.contextmanager
def logging_to(folder: str | os.PathLike[str] | None, before: Totals) -> Iterator[Log]:
    """Gives `log(totals, scores)`. It writes each record of the history that is not yet written,
    and `scores` if that is a dictionary. The x axis counts steps."""
    if folder is None:
        yield lambda totals, scores: None
        return
    summary = import_extra("tensorboard.summary", "tensorboard")
    make_folder(Path(folder))
    writer, written = summary.Writer(os.fspath(folder)), len(before.history)

    def log(totals: Totals, scores: Any) -> None:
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
