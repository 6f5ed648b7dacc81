"""What `compare` found: the `Comparison` that it returns, and the report that it writes."""

import dataclasses
import math
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import spmdp_gym

from .jobs import Job, pairs
from .report import (
    PAGES,
    Panel,
    csv_file,
    failure_section,
    literal,
    markdown_table,
    png_file,
    write_report,
)
from .runner import Results
from .scores import Estimate, interquartile_mean, lower_is_better, mean

Row = dict[str, Any]

_CURVES = "figures/curves.png"
FILES = (*PAGES, "runs.csv", _CURVES)
COLUMNS = ("env", "agent", "seed", "steps", "seconds", "metric", "value")

_OVERALL = """\
Each run's final score is scaled so that a random policy gets 0 and the env's oracle gets 100. IQM \
is the interquartile mean: the mean of the middle half of an agent's scaled scores, over all envs \
and seeds. An env without an oracle is left out, and an agent with a failed run has no IQM."""


# One env's jobs: a job for each seed by the agent's label, and under `SCALE` those of `random` and
# `oracle`, if the env has an oracle.
EnvJobs = dict[str, list[Job]]
SCALE = ""


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. Each table is a list of dictionaries, as `pandas.DataFrame` takes.

    `runs` has the rows of `runs.csv`. `scores` has a row for each env and agent: `env`, `agent`,
    the main `metric`, how many `seeds` finished, their final `mean` with its 95% interval from
    `low` to `high`, the `random` and `oracle` scores, the mean `scaled` between those from 0 to
    100, and the mean `seconds`. `overall` has a row for each agent: `agent`, and the interquartile
    mean `iqm` of its scaled scores, with `low` and `high`. A figure that cannot be had is None.
    `failures` has a line for each run that failed.
    """

    runs: list[Row]
    scores: list[Row]
    overall: list[Row]
    failures: list[str]

    def __repr__(self) -> str:
        lines = [("ENV", "AGENT", "METRIC", "MEAN [95%]", "SCALED")]
        for row in self.scores:
            scaled = "" if row["scaled"] is None else f"{row['scaled']:.1f}"
            cells = row["env"], row["agent"], row["metric"] or ""
            lines.append((*cells, _with_interval(row, "mean") or "failed", scaled))
        for row in self.overall:
            if row["iqm"] is not None and len(self.scores) > len(self.overall):
                lines.append(("all", row["agent"], "IQM", "", _with_interval(row, "iqm")))
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _with_interval(row: Row, key: str) -> str:
    """Such as `81.9 [81.5, 82.2]`, or nothing if the row has no such value."""
    if row[key] is None:
        return ""
    interval = "" if row["low"] is None else f" [{row['low']:.1f}, {row['high']:.1f}]"
    return f"{row[key]:.1f}{interval}"


def summarise(
    by_env: Mapping[str, EnvJobs], results: Results, out: Path | None, suite: str | None
) -> Comparison:
    """Gather the results, and write the report to `out`. `suite` names the one that was run."""
    _fail_partial_scores(results)
    envs = [_EnvResults(label, jobs, results) for label, jobs in by_env.items()]
    found = Comparison(
        runs=[row for env in envs for row in env.run_rows()],
        scores=[row for env in envs for row in env.score_rows],
        overall=[_overall_row(agent, envs) for agent in envs[0].done],
        failures=results.failures,
    )
    if out:
        sections = [
            _preface(envs[0], suite),
            *failure_section(found.failures),
            *_overall_section(found, envs),
            f"## Learning curves\n\n![Each env's score against the steps learned]({_CURVES})",
            *(env.section() for env in envs),
        ]
        rows = ((row | {"seconds": round(row["seconds"], 3)}).values() for row in found.runs)
        curves = png_file([env.panel() for env in envs])
        write_report(out, sections, {"runs.csv": csv_file(COLUMNS, rows), _CURVES: curves})
    return found


def _fail_partial_scores(results: Results) -> None:
    """A baseline may leave out inputs that are too large for it, which would flatter it."""
    for job, result in list(results.done.items()):
        if (covered := result.facts[job.scored[0]]["covered"]) < 100:
            del results.done[job]
            results.errors[job] = (
                f"It covers only {math.floor(covered)}% of the examples, so its score cannot be "
                "compared."
            )


class _EnvResults:
    """How each agent did on one env."""

    def __init__(self, label: str, jobs: EnvJobs, results: Results) -> None:
        every = [job for runs in jobs.values() for job in runs]
        self.label, self.job = label, every[0]  # All jobs agree on the env and the budget.
        self.split, self.seeds = self.job.scored[0], len(next(iter(jobs.values())))
        # For each agent, the results of its runs that succeeded, by their seeds.
        self.done = {
            agent: {job.seed: results.done[job] for job in runs if job in results.done}
            for agent, runs in jobs.items()
            if agent != SCALE
        }
        finals = {j: results.done[j].scores(self.split) for j in every if j in results.done}
        # The first that all runs have. A random policy has no perplexity, for one.
        shared = (m for each in finals.values() for m in each)
        self.metric = next((m for m in shared if all(m in f for f in finals.values())), "")
        ends = [finals[job][self.metric] for job in jobs[SCALE] if job in finals and self.metric]
        self.random: Any = ends[0] if len(ends) == 2 else None
        self.oracle: Any = ends[1] if len(ends) == 2 else None
        self._span = ends[1] - ends[0] if len(ends) == 2 else 0
        self.has_scale = self._span != 0 and math.isfinite(self._span)
        self.score_rows = list(map(self._score_row, self.done))

    def _finals(self, agent: str) -> list[float]:
        runs = self.done[agent].values()
        return [run.scores(self.split).get(self.metric, math.nan) for run in runs]

    def scaled(self, agent: str) -> list[float]:
        """Each seed's final score, where a random policy has 0 and the oracle 100."""
        return [100 * (value - self.random) / self._span for value in self._finals(agent)]

    def _score_row(self, agent: str) -> Row:
        runs = self.done[agent].values()
        row: Row = {"env": self.label, "agent": agent, "metric": self.metric or None}
        row |= {"seeds": len(runs)} | dict.fromkeys(("mean", "low", "high", "scaled", "seconds"))
        if runs:
            row["mean"], row["low"], row["high"] = mean(self._finals(agent))
            row["scaled"] = statistics.fmean(self.scaled(agent)) if self.has_scale else None
            row["seconds"] = statistics.fmean(run.curve[-1].seconds for run in runs)
        return row | {"random": self.random, "oracle": self.oracle}

    def run_rows(self) -> list[Row]:
        """The env's part of `runs.csv`."""
        return [
            dict(zip(COLUMNS, (self.label, agent, seed, steps, seconds, *score), strict=True))
            for agent, runs in self.done.items()
            for seed, run in runs.items()
            for steps, seconds, scores in run.curve
            for score in scores[self.split].items()
        ]

    def panel(self) -> Panel:
        """The learning curves."""
        agents = [agent for agent, runs in self.done.items() if runs and self.metric]
        return Panel(self.label, "steps", self.metric, {a: self._mean_curve(a) for a in agents})

    def _mean_curve(self, agent: str) -> list[tuple[int, Estimate]]:
        """Seeds are scored at slightly different steps, so each is read at those of the longest."""
        curves = [run.curve for run in self.done[agent].values()]
        xs = [point.steps for point in max(curves, key=lambda curve: curve[-1].steps)]
        ys = []
        for curve in curves:
            values = [point.scores[self.split].get(self.metric, math.nan) for point in curve]
            ys.append(np.interp(xs, [point.steps for point in curve], values))
        return list(zip(xs, map(mean, zip(*ys, strict=True)), strict=True))

    def section(self) -> str:
        """The env's table, with a row for each agent."""
        means = [row["mean"] for row in self.score_rows]
        known = [value for value in means if value is not None]
        is_lower = bool(known) and lower_is_better(self.job, self.metric, known)
        texts = [_with_interval(row, "mean").replace(" ", "&nbsp;") for row in self.score_rows]
        rows = [
            [literal(row["agent"]), text or "failed", *self._details(row)]
            for row, text in zip(
                self.score_rows, _best_in_bold(texts, means, is_lower), strict=True
            )
        ]
        metric = literal(self.metric or "Score")
        header = ["Agent", metric, "Learns from", "Seeds", "Steps", "Seconds", "Settings"]
        table = markdown_table(header, rows, figures=False)
        return f"## {literal(self.label)}\n\n{self._note(is_lower)}\n\n{table}"

    def _details(self, row: Row) -> list[str]:
        if not (runs := list(self.done[row["agent"]].values())):
            return ["", "0", "", "", ""]
        steps = statistics.fmean(run.curve[-1].steps for run in runs)
        # A budget of steps takes the place of `passes`.
        used = {k: v for k, v in runs[0].settings.items() if k != "passes" or not self.job.steps}
        numbers = [str(len(runs)), f"{steps:,.0f}", _number(row["seconds"])]
        return [runs[0].learns_from or "", *numbers, literal(", ".join(pairs(used)))]

    def _note(self, is_lower: bool) -> str:
        job, parts = self.job, []
        if job.keywords:
            parts.append(f"The env has {literal(', '.join(pairs(job.keywords)))}.")
        parts.append(
            f"The budget is {job.steps:,} steps."
            if job.steps
            else "No budget of steps was given, so each agent learned for as long as it chose."
        )
        if job.sample:
            parts.append(f"Scores are on a fixed sample of at most {job.sample:,} examples.")
        if is_lower:
            parts.append("Lower is better.")
        if self.random is not None:
            ends = _number(self.random), _number(self.oracle)
            parts.append("A random policy scores {}, and the oracle {}.".format(*ends))
        return " ".join(parts)


def _overall_row(agent: str, envs: Sequence[_EnvResults]) -> Row:
    """An agent with a failed run has no IQM: leaving that run out would flatter it."""
    groups = [env.scaled(agent) for env in envs if env.has_scale]
    is_whole = groups and all(len(group) == envs[0].seeds for group in groups)
    iqm, low, high = interquartile_mean(groups) if is_whole else (None, None, None)
    return {"agent": agent, "iqm": iqm, "low": low, "high": high}


def _preface(env: _EnvResults, suite: str | None) -> str:
    spread = (
        f"Each figure is the mean of {env.seeds} seeds. Brackets and bands are 95% intervals over "
        "the seeds, from Student's t."
        if env.seeds > 1
        else "Each figure is from one seed, so it has no interval."
    )
    bold = " The best figure is in bold, though chance may have put it first." * (len(env.done) > 1)
    return (
        f"# Comparison\n\nMade by `spmdp compare` with spmdp-gym {spmdp_gym.__version__}"
        f"{f', on {suite}' if suite else ''}. Agents learned on the `{env.job.train}` split, and "
        f"were scored on `{env.split}`. {spread}{bold} `runs.csv` has every run's scores."
    )


def _overall_section(found: Comparison, envs: Sequence[_EnvResults]) -> list[str]:
    """The table of scaled scores, or none if no env has a scale."""
    rows = []
    for env in envs:
        if env.has_scale:
            values = [row["scaled"] for row in env.score_rows]
            texts = [_number(value) or "failed" for value in values]
            rows.append([literal(env.label), *_best_in_bold(texts, values)])
    texts = [_with_interval(row, "iqm") or "none" for row in found.overall]
    last = ["IQM", *_best_in_bold(texts, [row["iqm"] for row in found.overall])]
    header = ["Scaled score", *(literal(row["agent"]) for row in found.overall)]
    table = markdown_table(header, [*rows, last], figures=True)
    return [f"## Overall\n\n{_OVERALL}\n\n{table}"] if rows else []


def _best_in_bold(
    texts: Sequence[str], values: Sequence[float | None], is_lower: bool = False
) -> list[str]:
    """Values tie if they are printed alike. Where all tie, none stands out."""
    printed = [None if v is None or math.isnan(v) else round(v, 1) for v in values]
    known = {value for value in printed if value is not None}
    if len(known) < 2:
        return list(texts)
    best = min(known) if is_lower else max(known)
    return [f"**{t}**" if value == best else t for t, value in zip(texts, printed, strict=True)]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}"
