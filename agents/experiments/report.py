"""What a report is made of: Markdown, CSV files, plots, and a page that holds its pictures."""

import base64
import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter

from spmdp_gym.data.files import as_text
from spmdp_gym.data.outputs import Outputs

PAGES = ("report.md", "report.html")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2937; max-width: 76rem; margin: 2rem auto;
  padding: 0 1rem }
p:not(:has(img)), li { max-width: 50rem } h2 { margin-top: 2.5rem } img { max-width: 100% }
table { border-collapse: collapse; display: block; overflow-x: auto; font-size: 14px;
  font-variant-numeric: tabular-nums }
th, td { padding: .35rem .7rem; border-bottom: 1px solid #e5e7eb; text-align: left }
th { border-bottom: 2px solid #9ca3af } td[style] { color: #6b7280; white-space: nowrap }
td strong { color: #111827 }
"""


def write_report(out: Path, sections: Iterable[str], files: Mapping[str, bytes]) -> None:
    """Write the `PAGES` from Markdown `sections`, and the other `files`, such as their figures."""
    text = "\n\n".join(sections) + "\n"
    contents: dict[str, str | bytes] = {**files, "report.md": text}
    contents["report.html"] = _page(text, files)
    outputs = Outputs()  # `run_jobs` has checked that none of these is an input.
    outputs.claim(*(out / name for name in contents), in_folder=True, fixed=True)
    outputs.write_folder(out, contents)


def _page(text: str, files: Mapping[str, bytes]) -> str:
    """Markdown as one HTML page, with the figures that it names inside it."""
    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(text)
    for name, content in files.items():
        data = base64.b64encode(content).decode()
        body = body.replace(f'<img src="{name}"', f'<img src="data:image/png;base64,{data}"')
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>spmdp-gym results</title>\n<style>{_STYLE}</style>\n{body}</html>\n"
    )


def literal(text: str) -> str:
    """A user's text, in which Markdown and HTML see no markup."""
    return re.sub(r"([\\`*_\[\]<>|&!#~])", r"\\\1", " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], figures: bool) -> str:
    """In a table of `figures`, no column but the first wraps, and what is not bold is grey."""
    lines = [header, ["---", *[":---" if figures else "---"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def failure_section(failures: Sequence[str]) -> list[str]:
    """A section that lists the failed jobs, or none if there are none."""
    lines = [f"- {literal(failure)}" for failure in failures]
    return ["## Failed jobs\n\n" + "\n".join(lines)] if failures else []


def csv_file(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    """A CSV file in which a spreadsheet takes no text for a formula."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    return stream.getvalue().encode(errors="backslashreplace")


class Panel(NamedTuple):
    """Curves on one pair of axes, by their names."""

    title: str
    x_label: str
    y_label: str
    curves: Mapping[str, Sequence[Any]]


@matplotlib.rc_context({"text.parse_math": False})  # A `$` in a user's name is only a `$`.
def png_file(panels: Sequence[Panel], by_split: bool = False) -> bytes:
    """The panels side by side, under one legend. A curve is a list of (x, `Estimate`).

    Intervals are drawn as bands. With `by_split`, curves that differ only in their split share a
    colour, and the test curve is dashed. The same panels always give the same bytes.
    """
    names = dict.fromkeys(name for panel in panels for name in panel.curves)
    group = {name: re.sub("train|test", "", name) if by_split else name for name in names}
    styles = itertools.cycle(itertools.product("osD^v", _COLOURS))
    looks = dict(zip(dict.fromkeys(group.values()), styles, strict=False))
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down, width = math.ceil(len(panels) / across), {1: 6, 2: 10, 3: 12}[across]  # In inches.
    # An inch holds about 12 characters of the legend.
    columns = max(1, 12 * width // (max(map(len, names), default=0) + 10))
    height = 3.4 * down + 0.25 * math.ceil(len(names) / columns)
    figure, drawn = Figure(figsize=(width, height), layout="constrained"), {}
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number)
        for name, points in panel.curves.items():
            drawn[name] = _draw(axes, points, *looks[group[name]], by_split and "test" in name)
        _label(axes, panel)
    place: dict[str, Any] = {"loc": "outside upper center", "ncols": columns, "handlelength": 3}
    if drawn:
        figure.legend(drawn.values(), list(drawn), frameon=False, **place)
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=100, metadata={"Software": None})
    return stream.getvalue()


def _draw(axes: Any, points: Any, marker: str, colour: str, dashed: bool) -> Any:
    xs, estimates = zip(*points, strict=True)
    values, lows, highs = zip(*estimates, strict=True)
    if None not in lows and len(xs) > 1:
        axes.fill_between(xs, lows, highs, color=colour, alpha=0.2, linewidth=0)
    elif None not in lows:
        axes.vlines(xs, lows, highs, color=colour)
    style = {"color": colour, "marker": marker, "linestyle": "--" if dashed else "-"}
    return axes.plot(xs, values, markersize=4, clip_on=False, **style)[0]


def _label(axes: Any, panel: Panel) -> None:
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    title = panel.title if len(panel.title) < 48 else f"{panel.title[:45]}..."
    axes.set_title(title, fontsize="medium")
    if panel.x_label == "steps":
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    elif panel.x_label == "passes" and panel.curves:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    # With few seeds a band can be so wide that, shown whole, it would flatten the curves.
    values = [
        y.value for curve in panel.curves.values() for _, y in curve if math.isfinite(y.value)
    ]
    if values and (room := (max(values) - min(values)) / 4):
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, min(values) - room), min(top, max(values) + room))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
