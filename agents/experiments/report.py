"""What a report is made of: Markdown, CSV files, plots, and a page that holds its pictures."""

import base64
import csv
import io
import itertools
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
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


def best_in_bold(
    texts: Sequence[str], values: Sequence[float | None], is_lower: bool = False
) -> list[str]:
    """Values tie if they are printed alike. Where all tie, none stands out."""
    printed = [None if v is None or math.isnan(v) else round(v, 1) for v in values]
    known = {value for value in printed if value is not None}
    if len(known) < 2:
        return list(texts)
    best = min(known) if is_lower else max(known)
    return [f"**{t}**" if value == best else t for t, value in zip(texts, printed, strict=True)]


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
    ticks: Sequence[str] = ()  # What to write at x = 0, 1, 2 and so on, in place of those numbers.


@matplotlib.rc_context({"text.parse_math": False})  # A `$` in a user's name is only a `$`.
def png_file(panels: Sequence[Panel], by_split: bool = False, thin: Collection[str] = ()) -> bytes:
    """The panels side by side, under one legend. A curve is a list of (x, `Estimate`).

    Intervals are drawn as bands. With `by_split`, curves that differ only in their split share a
    colour, and the test curve is dashed. The curves named in `thin` stay in the background, with no
    band. The same panels always give the same bytes.
    """
    names = dict.fromkeys(name for panel in panels for name in panel.curves)
    group = {name: re.sub("train|test", "", name) if by_split else name for name in names}
    looks = _looks(group.values(), thin)
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    width = {1: 8 if thin else 6, 2: 10, 3: 12}[across]  # In inches.
    # An inch holds about 12 characters of the legend.
    columns = max(1, 12 * width // (max(map(len, names), default=0) + 10))
    height = (4 if thin and across == 1 else 3.4) * down + 0.25 * math.ceil(len(names) / columns)
    figure, drawn = Figure(figsize=(width, height), layout="constrained"), {}
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number)
        for name, points in panel.curves.items():
            dashed = {"linestyle": "--"} if by_split and "test" in name else {}
            drawn[name] = _draw(axes, points, looks[group[name]] | dashed, name in thin)
        _label(axes, panel)
    place: dict[str, Any] = {"loc": "outside upper center", "ncols": columns, "handlelength": 3}
    if drawn:
        figure.legend(drawn.values(), list(drawn), frameon=False, **place)
    return _as_png(figure)


@matplotlib.rc_context({"text.parse_math": False})
def radar_file(
    spokes: Sequence[str], scores: Mapping[str, Sequence[float | None]], thin: Collection[str]
) -> bytes:
    """A small radar chart for each name, with a score from 0 to 100 on each spoke. Drawn on one
    chart, a dozen outlines would hide each other."""
    across = min(len(scores), 4)
    down, looks = math.ceil(len(scores) / across), _looks(scores, thin)
    figure = Figure(figsize=(3 * across, 2.9 * down), layout=ConstrainedLayoutEngine(h_pad=0.15))
    angles = [2 * math.pi * k / len(spokes) for k in range(len(spokes))]
    for number, (name, values) in enumerate(scores.items(), 1):
        axes: Any = figure.add_subplot(down, across, number, projection="polar")
        axes.set(theta_zero_location="N", theta_direction=-1, ylim=(0, 100), yticks=[50])
        axes.set_xticks(angles, spokes, fontsize="small")
        axes.tick_params(axis="x", pad=11)
        axes.set_yticklabels([])
        axes.spines["polar"].set_color("#9ca3af")
        weight = "normal" if name in thin else "bold"
        axes.set_title(_shortened(name, 30), fontsize="medium", fontweight=weight)
        radii = [math.nan if value is None else max(value, 0) for value in values]
        colour = looks[name]["color"]
        axes.fill(angles, radii, color=colour, alpha=0.25)
        axes.plot([*angles, 0], [*radii, radii[0]], color=colour, marker=".", clip_on=False)
    return _as_png(figure)


def _looks(names: Iterable[str], thin: Collection[str]) -> dict[str, dict[str, str]]:
    """A colour for each name. Once those run out, the marker and the dashes change too.

    Beside `thin` names, the first two others keep their colours to themselves.
    """
    names = list(dict.fromkeys(names))
    kept = min(len(set(names).difference(thin)), 2) if thin else 0
    kinds = list(zip("osD^v", itertools.cycle(("-", ":", "-."))))
    shared = itertools.cycle(itertools.product(kinds, _COLOURS[kept:]))
    styles = itertools.chain(itertools.product(kinds[:1], _COLOURS[:kept]), shared)
    return {
        name: {"color": colour, "marker": marker, "linestyle": dashes}
        for name, ((marker, dashes), colour) in zip(names, styles, strict=False)
    }


def _as_png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=100, metadata={"Software": None})
    return stream.getvalue()


def _shortened(text: str, limit: int) -> str:
    return text if len(text) < limit else f"{text[: limit - 3]}..."


def _draw(axes: Any, points: Any, look: Mapping[str, str], is_thin: bool) -> Any:
    xs, estimates = zip(*points, strict=True)
    values, lows, highs = zip(*estimates, strict=True)
    if None not in lows and not is_thin:
        if len(xs) > 1:
            axes.fill_between(xs, lows, highs, color=look["color"], alpha=0.2, linewidth=0)
        else:
            axes.vlines(xs, lows, highs, color=look["color"])
    size = {"linewidth": 0.9, "markersize": 2.5} if is_thin else {"linewidth": 2, "zorder": 3}
    style = {"markersize": 4, "markevery": max(len(xs) // 10, 1), **size, **look}
    return axes.plot(xs, values, clip_on=False, **style)[0]


def _label(axes: Any, panel: Panel) -> None:
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.set_title(_shortened(panel.title, 48), fontsize="medium")
    if panel.ticks:
        axes.set_xticks(range(len(panel.ticks)), panel.ticks)
    elif panel.x_label == "steps":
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
