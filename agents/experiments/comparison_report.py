"""A comparison as `runs.csv`, and as a report with its tables and curves."""

import csv
import io
import itertools
import math
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

import spmdp_gym
from spmdp_gym.data.files import as_text

from .intervals import mean
from .jobs import Result
from .plots import COLOURS, as_png
from .report import grid, literal, page
from .standings import Comparison, Contest, Row, curves, with_interval
from .suite import LATEST
from .user_code import summary

FILES = ("runs.csv", "report.md", "report.html", "figures/curves.png")
COLUMNS = ("env", "agent", "seed", "steps", "seconds", "metric", "value")

_OVERALL = """\
Each run's final score is scaled so that a random policy gets 0 and the env's oracle gets 100. IQM \
is the interquartile mean: the mean of the middle half of an agent's scaled scores, over all envs \
and seeds. An env without an oracle is left out, and an agent with a failed run has no IQM."""


def comparison_files(
    comparison: Comparison,
    contests: Mapping[str, Contest],
    results: Mapping[str, Result],
    is_suite: bool,
) -> dict[str, str | bytes]:
    """The contents of the `FILES`."""
    figures = {"figures/curves.png": _plot(comparison, contests, results)}
    sections = [
        _preface(contests, is_suite),
        _overall(comparison),
        "## Learning curves\n\n![Each env's score against the steps learned](figures/curves.png)",
        *(_env(env, contest, comparison, results) for env, contest in contests.items()),
    ]
    if comparison.failures:
        lines = "\n".join(f"- {literal(failure)}" for failure in comparison.failures)
        sections.insert(1, f"## Failed runs\n\n{lines}")
    text = "\n\n".join(sections) + "\n"
    pages = {"report.md": text, "report.html": page(text, figures)}
    return {"runs.csv": _csv(comparison.runs), **pages, **figures}


def _csv(runs: list[Row]) -> bytes:
    stream = io.StringIO()
    writer = csv.DictWriter(stream, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for row in runs:
        texts = {key: as_text(row[key]) for key in ("env", "agent", "metric")}
        writer.writerow(row | texts | {"seconds": round(row["seconds"], 3)})
    return stream.getvalue().encode(errors="backslashreplace")


def _preface(contests: Mapping[str, Contest], is_suite: bool) -> str:
    jobs = next(iter(next(iter(contests.values())).runs.values()))
    spread = (
        f"Each figure is the mean of {len(jobs)} seeds. Brackets and bands are 95% bootstrap "
        "intervals over the seeds. With fewer than five seeds, they are too narrow."
        if len(jobs) > 1
        else "Each figure is from one seed, so it has no interval."
    )
    return (
        f"# Comparison\n\nMade by `spmdp compare` with spmdp-gym {spmdp_gym.__version__}"
        f"{f', on {LATEST}' if is_suite else ''}. Agents learned on the `{jobs[0].train}` split, "
        f"and were scored on `{jobs[0].scored[0]}`. {spread} `runs.csv` has every run's scores."
    )


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}"


def _overall(comparison: Comparison) -> str:
    scaled = {(row["env"], row["agent"]): row["scaled"] for row in comparison.scores}
    agents = [row["agent"] for row in comparison.overall]
    rows = [
        [literal(env), *(_number(scaled[env, agent]) for agent in agents)]
        for env in dict.fromkeys(env for env, _ in scaled)
    ]
    last = [f"**{with_interval(row, 'iqm') or 'none'}**" for row in comparison.overall]
    table = grid(["Scaled score", *map(literal, agents)], ":---", [*rows, ["**IQM**", *last]])
    return f"## Overall\n\n{_OVERALL}\n\n{table}"


def _env(env: str, contest: Contest, comparison: Comparison, results: Mapping[str, Result]) -> str:
    rows = [row for row in comparison.scores if row["env"] == env]
    first, lines = rows[0], []
    for row in rows:
        done = [r for job in contest.runs[row["agent"]] if "error" not in (r := results[job.key])]
        steps = f"{np.mean([each['curve'][-1]['steps'] for each in done]):,.0f}" if done else ""
        used = done[0]["settings"] if done else {}
        # A budget of steps takes the place of `passes`.
        settings = ", ".join(
            f"{k}={v}" for k, v in used.items() if k != "passes" or not contest.steps
        )
        score = f"**{with_interval(row, 'mean')}**".replace(" ", "&nbsp;") if done else "failed"
        numbers = [str(row["seeds"]), steps, _number(row["seconds"])]
        teacher = (done[0].get("learns_from") or "") if done else ""
        lines.append([literal(row["agent"]), score, teacher, *numbers, literal(settings)])
    note = (
        f"The budget is {contest.steps:,} steps."
        if contest.steps
        else "No budget of steps was given, so each agent learned for as long as it chose."
    )
    if keywords := summary(contest.jobs()[0].keywords):
        pairs = ", ".join(f"{key}={value}" for key, value in keywords.items())
        note = f"The env has {literal(pairs)}. {note}"
    if sample := contest.jobs()[0].sample:
        note += f" Scores are on a fixed sample of at most {sample:,} examples."
    if first["random"] is not None:
        note += (
            f" A random policy scores {first['random']:.1f}, and the oracle {first['oracle']:.1f}."
        )
    metric = literal(first["metric"] or "Score")
    header = ["Agent", metric, "Learns from", "Seeds", "Steps", "Seconds", "Settings"]
    return f"## {literal(env)}\n\n{note}\n\n{grid(header, '---', lines)}"


@matplotlib.rc_context({"text.parse_math": False})  # A `$` in a user's name is only a `$`.
def _plot(
    comparison: Comparison, contests: Mapping[str, Contest], results: Mapping[str, Result]
) -> bytes:
    agents = [row["agent"] for row in comparison.overall]
    looks = itertools.cycle(itertools.product("osD^v", COLOURS))
    styles: dict[str, Any] = {
        agent: {"marker": marker, "color": colour, "markersize": 4}
        for agent, (marker, colour) in zip(agents, looks, strict=False)
    }
    across = min(len(contests), 2 if len(contests) == 4 else 3)
    down = math.ceil(len(contests) / across)
    width = max(4 * across, 6)  # In inches. One holds about 12 characters of the legend.
    columns = max(1, 12 * width // (max(map(len, agents)) + 8))
    size = (width, 3.2 * down + 0.25 * math.ceil(len(agents) / columns))
    canvas = Canvas(figsize=size, layout="constrained")
    metrics = {row["env"]: row["metric"] for row in comparison.scores}
    for number, (env, contest) in enumerate(contests.items(), 1):
        axes = canvas.add_subplot(down, across, number)
        for agent, jobs in contest.runs.items():
            if metrics[env] and (done := list(curves(jobs, results).values())):
                _draw(axes, done, metrics[env], styles[agent])
        axes.set(xlabel="steps", ylabel=metrics[env] or "")
        axes.set_title(env if len(env) < 48 else f"{env[:45]}...", fontsize="medium")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    handles = [Line2D([], [], **style) for style in styles.values()]
    canvas.legend(handles, agents, loc="outside upper center", ncols=columns, frameon=False)
    return as_png(canvas)


def _draw(axes: Any, done: list[list[Row]], metric: str, style: Mapping[str, Any]) -> None:
    """One agent's mean curve. Seeds are scored at slightly different steps, so each seed's curve
    is read at the steps of the longest."""
    xs = [point["steps"] for point in max(done, key=lambda curve: curve[-1]["steps"])]
    ys = [np.interp(xs, [p["steps"] for p in c], [p["scores"][metric] for p in c]) for c in done]
    values, lows, highs = zip(*map(mean, zip(*ys, strict=True)), strict=True)
    axes.plot(xs, values, clip_on=False, **style)
    if len(done) > 1 and len(xs) > 1:
        axes.fill_between(xs, lows, highs, color=style["color"], alpha=0.2, linewidth=0)
    elif len(done) > 1:
        axes.vlines(xs, lows, highs, color=style["color"])
