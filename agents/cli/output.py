"""How commands print, and what happens when they cannot."""

import io
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from ..training.progress import BestEffort


class OutputError(Exception):
    """Standard output cannot be written. `__cause__` is the OSError."""


class _CheckedFile(io.FileIO):
    """Raises `OutputError` once, and then drops the rest, so that Python can exit quietly."""

    failed = False

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.failed else super().write(data)
        except OSError as error:
            self.failed = True
            raise OutputError(f"Standard output cannot be written ({error.strerror}).") from error


def guard_streams() -> None:
    """Make a failed write to stdout an `OutputError`, and one to stderr harmless.

    A character that the console's encoding lacks is spelled out as an escape.
    stdout always gets a buffer: without one (`python -u`), Python ignores a partial write.
    """
    if sys.stderr is sys.__stderr__:
        sys.stderr = BestEffort(sys.stderr)
    old: Any = sys.stdout
    if old is None:  # Closed, as by `>&-`. Writing to a read-only file fails in the same way.
        old = os.fdopen(os.open(os.devnull, os.O_RDONLY), closefd=False)
    elif old is not sys.__stdout__:
        return
    old.flush()
    buffer = io.BufferedWriter(_CheckedFile(old.fileno(), "w", closefd=False))
    by_line = old.line_buffering or old.write_through
    sys.stdout = io.TextIOWrapper(buffer, old.encoding, "backslashreplace", line_buffering=by_line)


def escaped(text: object) -> str:
    """Text on one line, with the characters that a terminal would obey spelled out."""
    from spmdp_gym.errors import printable

    return printable(str(text))


def tell(message: str) -> None:
    """Print one line for the user on stderr."""
    print(escaped(message), file=sys.stderr)


def complain(error: Exception | str) -> None:
    """Print an error on stderr."""
    tell(f"spmdp: {error}")


def exact_stdout() -> TextIO:
    """Standard output as UTF-8, leaving line ends as they are."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    return sys.stdout


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Plain columns, never wrapped, so that ids can be copied."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_report(report: Mapping[str, Any], as_json: bool) -> None:
    """The result of `train` or `evaluate`."""
    if columns := getattr(report.get("test") or report.get("dev"), "gold_columns", None):
        report = {**report, "gold_columns": columns}
    if as_json:
        print(json.dumps(report))
        return
    heading = escaped(f"{report['agent']} on {report['env'] or 'your task'}")
    if report.get("train_seconds"):
        heading += f": {report['train_steps']:,} steps in {report['train_seconds']:.1f} s"
    print(heading)
    for split in ("dev", "test"):
        for metric, value in report.get(split, {}).items():
            print(f"{split} {escaped(metric)}: {value:.2f}")
    if "illegal_actions" in report.keys() - report.get("test", {}).keys():
        print(f"test illegal_actions: {report['illegal_actions']:.2f}")
    if columns:
        print(f"gold columns: {', '.join(columns)}")
    if "breakdown" in report:
        _print_breakdown(**report["breakdown"])


def _print_breakdown(rows: Sequence[Mapping[str, Any]], notes: Sequence[str]) -> None:
    def cell(value: Any) -> str:
        return f"{value:.2f}" if isinstance(value, float) else escaped(value)

    if rows:
        print()
        print_table(list(rows[0]), ([*map(cell, row.values())] for row in rows))
    if notes:
        print("", *map(escaped, notes), sep="\n")
