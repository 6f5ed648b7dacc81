"""How commands print."""

import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO


def complain(error: Exception | str) -> None:
    """One line on stderr, in which a user's text cannot act on the terminal."""
    from spmdp_gym.render.terminal import printable

    print(f"spmdp: {printable(str(error))}", file=sys.stderr)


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
    from spmdp_gym.render.terminal import printable

    if as_json:
        print(json.dumps(report))
        return
    heading = printable(f"{report['agent']} on {report['env'] or 'your task'}")
    if report.get("train_seconds"):
        heading += f": {report['train_steps']:,} steps in {report['train_seconds']:.1f} s"
    print(heading)
    for split in ("dev", "test"):
        for metric, value in report.get(split, {}).items():
            print(f"{split} {printable(metric)}: {value:.2f}")
