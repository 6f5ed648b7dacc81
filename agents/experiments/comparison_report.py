"""The report that `compare` writes: each track's summary and curves, and a table for each env."""

import math
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

import spmdp_gym

from . import diagnostics_report
from .comparison_results import (
    COLUMNS,
    THRESHOLDS,
    Comparison,
    EnvPlan,
    EnvResults,
    Row,
    Track,
    number,
    with_interval,
)
from .jobs import pairs
from .report import (
    PAGES,
    Panel,
    best_in_bold,
    csv_file,
    failure_section,
    literal,
    markdown_table,
    png_file,
    write_report,
)
from .scores import lower_is_better
from .suites import SWEEP

_METHOD = """\
Each run's final score is *scaled*, so that a random policy gets 0 and a perfect output gets 100. \
*IQM* is the interquartile mean: the mean of the middle half of an agent's scaled scores, over all \
envs and seeds. Its 95% interval, and those of the probabilities and the profiles, are from a \
bootstrap that resamples the seeds of each env (Agarwal and others, 2021). With few seeds, such \
intervals are a little too narrow. An agent with a failed run has none of these figures."""

_TRACKS = {
    "per-decision": "Each decision has its own reward, and an agent may also ask the oracle.",
    "per-episode": "The only reward comes at an episode's end. Agents that learn from the oracle "
    "or from gold outputs do not take part.",
}


def report_files(plans: Iterable[EnvPlan]) -> list[str]:
    """The names of all that `write` may write."""
    names = [*PAGES, "runs.csv"]
    for plan in plans:
        if plan.suite == SWEEP:
            names += diagnostics_report.figure_names(plan.case.track)
        else:
            names += (_figure(kind, plan.case.track) for kind in ("curves", "profiles"))
    return list(dict.fromkeys(names))


def write(found: Comparison, tracks: Sequence[Track], out: Path) -> None:
    """Write the report and `runs.csv` to the folder `out`."""
    rows = ((row | {"seconds": _seconds(row["seconds"])}).values() for row in found.runs)
    files = {"runs.csv": csv_file(COLUMNS, rows)}
    sections = [_preface(tracks), *failure_section(found.failures)]
    plain = [track for track in tracks if not track.is_diagnostic]
    if any(track.scaled_envs for track in plain):
        sections.append(_METHOD)
    for track in plain:
        sections += _summary(track, files)
    if swept := [track for track in tracks if track.is_diagnostic]:
        sections += diagnostics_report.sections(swept, files)
    sections += (_env_section(env) for track in plain for env in track.envs)
    write_report(out, sections, files)


def _seconds(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 3)


def _figure(kind: str, track: str | None) -> str:
    return f"figures/{kind}-{track}.png" if track else f"figures/{kind}.png"


def _preface(tracks: Sequence[Track]) -> str:
    env = tracks[0].envs[0]
    seeds = len(next(iter(env.plan.jobs.values())))
    suites = {each.plan.suite for track in tracks for each in track.envs}
    is_suite = len(suites) == 1 and env.plan.suite and env.job.steps == env.plan.case.steps
    parts = [
        f"# Comparison\n\nMade by `spmdp compare` with spmdp-gym {spmdp_gym.__version__}"
        f"{f', on {env.plan.suite}' if is_suite else ''}. Agents learned on the `{env.job.train}` "
        f"split, and were scored on `{env.split}`.",
        f"Each env's figures are the mean of {seeds} seeds, with 95% intervals from Student's t."
        if seeds > 1
        else "The agents that were trained here had one seed, so their figures have no interval.",
    ]
    if len(env.done) > 1:
        parts.append("The best figure is in bold, though chance may have put it first.")
    if bundled := dict.fromkeys(agent for track in tracks for agent in track.bundled):
        parts.append(
            f"The runs of {literal('; '.join(bundled))} came with the package. They have five "
            "seeds, and their lines are thin."
        )
    return " ".join([*parts, "`runs.csv` has every run's scores."])


def _summary(track: Track, files: dict[str, bytes]) -> list[str]:
    """A track's sections. Their figures are added to `files`."""
    of_track, sections = f": the {track.name} track" if track.name else "", []
    if track.scaled_envs:
        sections += [f"## Overall{of_track}", _TRACKS.get(track.name or "", ""), _overall(track)]
    if track.improvement:
        sections += [
            "The *probability of improvement* is the chance that a run of the column's agent beats "
            "a run of the row's, on an env drawn at random. A tie counts as a half.",
            _improvement(track),
        ]
    if len(track.scaled_envs) > 1 and track.profiles:
        name = _figure("profiles", track.name)
        curves = {k: list(zip(THRESHOLDS, v, strict=True)) for k, v in track.profiles.items()}
        panel = Panel("Performance profiles", "scaled score", "share of runs above it", curves)
        files[name] = png_file([panel], thin=track.bundled)
        sections += [
            "A *performance profile* shows the share of an agent's runs that are above each scaled "
            "score. Higher is better.",
            f"![Each agent's share of runs above each scaled score]({name})",
        ]
    name = _figure("curves", track.name)
    files[name] = png_file(list(map(_curves, track.envs)), thin=track.bundled)
    picture = f"![Each env's score against the steps learned]({name})"
    return [*filter(None, sections), f"## Learning curves{of_track}", picture]


def _short(env: EnvResults) -> str:
    """An env's name under the heading of its track."""
    return env.plan.case.env if env.plan.case.track else env.label


def _overall(track: Track) -> str:
    rows = []
    for env in track.scaled_envs:
        values = [row["scaled"] for row in env.rows.values()]
        texts = [number(value) or "failed" for value in values]
        rows.append([literal(_short(env)), *best_in_bold(texts, values)])
    texts = [with_interval(row, "iqm") or "none" for row in track.overall.values()]
    last = ["IQM", *best_in_bold(texts, [row["iqm"] for row in track.overall.values()])]
    header = ["Scaled score", *map(literal, track.agents)]
    return markdown_table(header, [*rows, last], figures=False)  # It wraps, so many agents fit.


def _improvement(track: Track) -> str:
    agents, others = (list(dict.fromkeys(each)) for each in zip(*track.improvement, strict=True))

    def cell(agent: str, other: str) -> str:
        estimate = track.improvement.get((agent, other))
        return with_interval(estimate._asdict(), "value", 2) if estimate else ""

    rows = [[literal(b), *(cell(a, b) for a in agents)] for b in track.agents if b in others]
    return markdown_table(["Improvement over", *map(literal, agents)], rows, figures=True)


def _curves(env: EnvResults) -> Panel:
    agents = [agent for agent, runs in env.done.items() if runs and env.metric]
    metric = env.metric + " (lower is better)" * (env.perfect == 0)
    return Panel(_short(env), "steps", metric, {a: env.mean_curve(a) for a in agents})


def _env_section(env: EnvResults) -> str:
    """The env's table, with a row for each agent."""
    means = [row["mean"] for row in env.rows.values()]
    known = [value for value in means if value is not None and not math.isnan(value)]
    is_lower = bool(known) and lower_is_better(env.job, env.metric, known)
    texts = [with_interval(row, "mean").replace(" ", "&nbsp;") for row in env.rows.values()]
    rows = [
        [literal(row["agent"]), text or "failed", *_details(env, row)]
        for row, text in zip(env.rows.values(), best_in_bold(texts, means, is_lower), strict=True)
    ]
    metric = literal(env.metric or "Score")
    header = ["Agent", metric, "Learns from", "Seeds", "Steps", "Seconds", "Settings"]
    table = markdown_table(header, rows, figures=False)
    return f"## {literal(env.label)}\n\n{_note(env, is_lower)}\n\n{table}"


def _details(env: EnvResults, row: Row) -> list[str]:
    if not (runs := list(env.done[row["agent"]].values())):
        return ["", "0", "", "", ""]
    steps = statistics.fmean(run.curve[-1].steps for run in runs)
    # A budget of steps takes the place of `passes`.
    used = {k: v for k, v in runs[0].settings.items() if k != "passes" or not env.job.steps}
    settings = "Bundled runs, with the presets" if row["bundled"] else ", ".join(pairs(used))
    numbers = [str(len(runs)), f"{steps:,.0f}", number(row["seconds"])]
    return [runs[0].learns_from or "", *numbers, literal(settings)]


def _note(env: EnvResults, is_lower: bool) -> str:
    job, parts = env.job, []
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
    if env.random is not None:
        oracle = "" if env.oracle is None else f", and the oracle {number(env.oracle)}"
        parts.append(f"A random policy scores {number(env.random)}{oracle}.")
    if env.perfect is None:
        instead = "the oracle's is scaled to 100" if env.has_scale else "there is no scaled score"
        parts.append(f"The score of a perfect output is not known, so {instead}.")
    return " ".join(parts)
