"""What `compare` found: each env's scaled scores, each track's summary, and the `Comparison`."""

import dataclasses
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import scores
from .jobs import Job, Result
from .runner import Results
from .scores import Estimate
from .suites import SWEEP, TRACKS, Case

Row = dict[str, Any]

COLUMNS = ("env", "agent", "seed", "steps", "seconds", "metric", "value")
SOLVED = 90  # A diagnostic's level is solved if the mean scaled score is at least this.
THRESHOLDS = range(101)  # The scaled scores at which a performance profile is read.


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found. Each table is a list of dictionaries, as `pandas.DataFrame` takes.

    `runs` has the rows of `runs.csv`. `scores` has a row for each env and agent: `env`, its
    `track`, `agent`, whether its runs came `bundled`, the main `metric`, how many `seeds` finished,
    their final `mean` with its 95% interval from `low` to `high`, the `random` and `oracle` scores,
    the mean `scaled` score, and the mean `seconds`.

    The other tables sum up the scaled scores of a `track`, with intervals from `low` to `high`.
    `overall` has each `agent`'s interquartile mean `iqm`, its `mean`, and how many envs it has
    `solved`. In the sweep, each diagnostic is a track, and the interval is that of the `mean`.
    `improvement` has the `probability` that a run of `agent` beats one of the agent `over`.
    `profiles` has the `share` of an `agent`'s runs that are above each `threshold`.

    A figure that cannot be had is None, but the `seconds` of a bundled run in `runs` are NaN.
    `failures` has a line for each run that failed.
    """

    runs: list[Row]
    scores: list[Row]
    overall: list[Row]
    failures: list[str]
    improvement: list[Row]
    profiles: list[Row]

    def __repr__(self) -> str:
        lines, unswept = [("ENV", "AGENT", "METRIC", "MEAN [95%]", "SCALED")], (None, *TRACKS)
        for row in self.scores:
            if row["track"] in unswept and not row["bundled"]:
                mean, scaled = with_interval(row, "mean") or "failed", number(row["scaled"])
                lines.append((row["env"], row["agent"], row["metric"] or "", mean, scaled))
        own = {row["agent"] for row in self.scores if not row["bundled"]}
        for row in self.overall:
            track, agent = row["track"], row["agent"]
            if track in unswept and row["iqm"] is not None and len(self.scores) > len(self.overall):
                lines.append((track or "all", agent, "IQM", "", with_interval(row, "iqm")))
            elif track not in unswept and agent in own:
                mean = with_interval(row, "mean")
                solved = f"levels solved: {row['solved']}" if mean else "failed"
                lines.append((track, agent, solved, "", mean))
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def number(value: float | None) -> str:
    """A score for a table, or nothing."""
    return "" if value is None else f"{value:z,.1f}"


def with_interval(row: Row, key: str, digits: int = 1) -> str:
    """Such as `81.9 [81.5, 82.2]`, or nothing if the row has no such value."""
    if row[key] is None:
        return ""
    value, *bounds = (f"{row[k]:z.{digits}f}" for k in (key, "low", "high") if row[k] is not None)
    return f"{value} [{', '.join(bounds)}]" if bounds else value


class EnvPlan(NamedTuple):
    """What is to be run on one env, and what is known of it beforehand."""

    case: Case
    suite: str | None
    jobs: dict[str, list[Job]]  # By the agent's label: a job for each seed.
    bundled: dict[str, dict[int, Result]]  # By the agent's label and the seed.
    random: Job
    oracle: Job | None
    has_own_metrics: bool  # Those of a user's task, which do not say what a perfect output scores.
    difficulty: float | None  # A diagnostic's.

    def every_job(self) -> list[Job]:
        """The agents' jobs, and then those that give the scale."""
        runs = [job for each in self.jobs.values() for job in each]
        return [*runs, self.random, *filter(None, [self.oracle])]


class EnvResults:
    """How each agent did on one env."""

    def __init__(self, label: str, plan: EnvPlan, results: Results) -> None:
        every = plan.every_job()
        self.label, self.plan, self.job = label, plan, every[0]  # All agree on the env and budget.
        self.split = self.job.scored[0]
        # For each agent, the results of its runs that succeeded, by their seeds.
        self.done = {
            agent: {job.seed: results.done[job] for job in runs if job in results.done}
            for agent, runs in plan.jobs.items()
        } | plan.bundled
        finals = {j: results.done[j].scores(self.split) for j in every if j in results.done}
        # The first that all runs have. A random policy has no perplexity, for one.
        named = (m for each in finals.values() for m in each)
        shared = (m for m in named if all(m in each for each in finals.values()))
        self.metric = plan.case.metric or next(shared, "")
        self.random: Any = finals.get(plan.random, {}).get(self.metric)
        self.oracle: Any = finals[plan.oracle].get(self.metric) if plan.oracle in finals else None
        self.perfect = None if plan.has_own_metrics else scores.perfect(self.metric)
        top: Any = self.oracle if self.perfect is None else self.perfect
        self._span = 0 if top is None or self.random is None else top - self.random
        self.has_scale = self._span != 0 and math.isfinite(self._span)
        self.rows = {agent: self._score_row(agent) for agent in self.done}

    def is_whole(self, agent: str) -> bool:
        """Whether none of the agent's runs failed."""
        return len(self.done[agent]) >= len(self.plan.jobs.get(agent, ()))

    def _finals(self, agent: str) -> list[float]:
        runs = self.done[agent].values()
        return [run.scores(self.split).get(self.metric, math.nan) for run in runs]

    def scaled(self, agent: str) -> list[float]:
        """Each seed's final score, where a random policy has 0 and a perfect output 100."""
        return [100 * (value - self.random) / self._span for value in self._finals(agent)]

    def _score_row(self, agent: str) -> Row:
        runs = self.done[agent].values()
        row: Row = {"env": self.label, "agent": agent, "metric": self.metric or None}
        row |= {"seeds": len(runs)} | dict.fromkeys(("mean", "low", "high", "scaled", "seconds"))
        if runs:
            row["mean"], row["low"], row["high"] = scores.mean(self._finals(agent))
            row["scaled"] = statistics.fmean(self.scaled(agent)) if self.has_scale else None
        if runs and agent not in self.plan.bundled:
            row["seconds"] = statistics.fmean(run.curve[-1].seconds for run in runs)
        row |= {"random": self.random, "oracle": self.oracle}
        return row | {"track": self.plan.case.track, "bundled": agent in self.plan.bundled}

    def run_rows(self) -> list[Row]:
        """The env's part of `runs.csv`."""
        return [
            dict(zip(COLUMNS, (self.label, agent, seed, steps, seconds, *score), strict=True))
            for agent, runs in self.done.items()
            for seed, run in runs.items()
            for steps, seconds, by_split in run.curve
            for score in by_split[self.split].items()
        ]

    def mean_curve(self, agent: str) -> list[tuple[int, Estimate]]:
        """Seeds are scored at slightly different steps, so each is read at those of the longest."""
        curves = [run.curve for run in self.done[agent].values()]
        xs = [point.steps for point in max(curves, key=lambda curve: curve[-1].steps)]
        ys = []
        for curve in curves:
            values = [point.scores[self.split].get(self.metric, math.nan) for point in curve]
            ys.append(np.interp(xs, [point.steps for point in curve], values))
        return list(zip(xs, map(scores.mean, zip(*ys, strict=True)), strict=True))


class Track:
    """Sums up the scaled scores of some envs, on which the same agents ran.

    An agent with a failed run has no figures here: leaving that run out would flatter it.
    """

    def __init__(self, name: str | None, envs: Sequence[EnvResults]) -> None:
        self.name, self.envs, plan = name, envs, envs[0].plan
        self.is_diagnostic = plan.suite == SWEEP
        self.agents, self.bundled = list(envs[0].done), list(plan.bundled)
        self.scaled_envs = scaled = [env for env in envs if env.has_scale]
        self._runs = {
            agent: np.array([env.scaled(agent) for env in scaled])
            for agent in self.agents
            if scaled and all(env.is_whole(agent) for env in scaled)
        }
        self.overall = {agent: self._overall_row(agent) for agent in self.agents}
        summed = {} if self.is_diagnostic else self._runs
        self.improvement = {
            (agent, other): scores.improvement(summed[agent], summed[other])
            for agent in summed
            for other in summed
            if agent != other and agent in plan.jobs
        }
        self.profiles = {agent: scores.profile(runs, THRESHOLDS) for agent, runs in summed.items()}

    def solved(self, agent: str) -> list[int]:
        """The places, in this track, of the envs that the agent solves."""
        return np.flatnonzero(self._runs[agent].mean(axis=1) >= SOLVED).tolist()

    def _overall_row(self, agent: str) -> Row:
        row: Row = {"track": self.name, "agent": agent}
        row |= dict.fromkeys(("iqm", "mean", "low", "high", "solved"))
        if (runs := self._runs.get(agent)) is not None:
            iqm, mean = scores.interquartile_mean(runs), scores.overall_mean(runs)
            _, low, high = mean if self.is_diagnostic else iqm
            row |= {"iqm": iqm.value, "mean": mean.value, "low": low, "high": high}
            row["solved"] = len(self.solved(agent))
        return row


def gathered(plans: Mapping[str, EnvPlan], results: Results) -> tuple[Comparison, list[Track]]:
    """The results of each env's jobs, as tables for the user and as tracks for the report."""
    _fail_partial_scores(results)
    envs = [EnvResults(label, plan, results) for label, plan in plans.items()]
    names = dict.fromkeys(env.plan.case.track for env in envs)
    tracks = [Track(name, [env for env in envs if env.plan.case.track == name]) for name in names]
    found = Comparison(
        runs=[row for env in envs for row in env.run_rows()],
        scores=[row for env in envs for row in env.rows.values()],
        overall=[row for track in tracks for row in track.overall.values()],
        failures=results.failures,
        improvement=[
            {"track": track.name, "agent": agent, "over": other} | _cells("probability", estimate)
            for track in tracks
            for (agent, other), estimate in track.improvement.items()
        ],
        profiles=[
            {"track": track.name, "agent": agent, "threshold": threshold} | _cells("share", share)
            for track in tracks
            for agent, shares in track.profiles.items()
            for threshold, share in zip(THRESHOLDS, shares, strict=True)
        ],
    )
    return found, tracks


def _cells(name: str, estimate: Estimate) -> Row:
    return dict(zip((name, "low", "high"), estimate, strict=True))


def _fail_partial_scores(results: Results) -> None:
    """A baseline may leave out inputs that are too large for it, which would flatter it."""
    for job, result in list(results.done.items()):
        if (covered := result.facts[job.scored[0]]["covered"]) < 100:
            del results.done[job]
            results.errors[job] = (
                f"It covers only {math.floor(covered)}% of the examples, so its score cannot be "
                "compared."
            )
