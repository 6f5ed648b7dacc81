"""`Comparison`: the results of `compare`, run by run and averaged."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from .intervals import interquartile_mean, mean
from .jobs import Job, Result

Row = dict[str, Any]


class Contest(NamedTuple):
    """The jobs of one env."""

    runs: Mapping[str, list[Job]]  # For each agent's label, a job for each seed.
    ends: list[Job]  # Those of `random` and `oracle`, or none if the env has no oracle.
    steps: int | None

    def jobs(self) -> list[Job]:
        """All of them."""
        return [*self.ends, *(job for jobs in self.runs.values() for job in jobs)]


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

    @classmethod
    def of(cls, contests: Mapping[str, Contest], results: Mapping[str, Result]) -> "Comparison":
        """Gather the jobs' results."""
        runs, scores, failures = [], [], []
        scaled: dict[str, list[list[float] | None]] = {}  # For each agent and env, its runs.
        for env, contest in contests.items():
            found = [(job, results[job.key]) for job in contest.jobs()]
            failures += [f"{job}: {each['error']}" for job, each in found if "error" in each]
            ends = [
                c[-1]["scores"] for job in contest.ends for c in curves([job], results).values()
            ]
            finals = [each["curve"][-1]["scores"] for _, each in found if "error" not in each]
            metric = next((m for f in finals for m in f if all(m in g for g in finals)), None)
            low, high = [each.get(metric) for each in ends] if len(ends) == 2 else (None, None)
            has_scale = low is not None and high is not None and math.isfinite(high - low)
            for agent, jobs in contest.runs.items():
                done = curves(jobs, results)
                runs += _rows(env, agent, done)
                row = {"env": env, "agent": agent, "metric": metric, "seeds": len(done)}
                row |= dict.fromkeys(("mean", "low", "high", "scaled", "seconds"))
                values = [curve[-1]["scores"].get(metric, math.nan) for curve in done.values()]
                if values:
                    row["mean"], row["low"], row["high"] = mean(values)
                    row["seconds"] = sum(c[-1]["seconds"] for c in done.values()) / len(done)
                groups = scaled.setdefault(agent, [])
                if has_scale and low != high:
                    shares = [100 * (value - low) / (high - low) for value in values]  # type: ignore[operator]
                    row["scaled"] = sum(shares) / len(shares) if shares else None
                    groups.append(shares if len(done) == len(jobs) else None)
                scores.append(row | {"random": low, "oracle": high})
        return cls(runs, scores, [_overall(*each) for each in scaled.items()], failures)

    def __repr__(self) -> str:
        lines = [("ENV", "AGENT", "METRIC", "MEAN [95%]", "SCALED")]
        for row in self.scores:
            scaled = "" if row["scaled"] is None else f"{row['scaled']:.1f}"
            cells = row["env"], row["agent"], row["metric"] or ""
            lines.append((*cells, with_interval(row, "mean") or "failed", scaled))
        for row in self.overall:
            if row["iqm"] is not None and len(self.scores) > len(self.overall):
                lines.append(("all", row["agent"], "IQM", "", with_interval(row, "iqm")))
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def curves(jobs: list[Job], results: Mapping[str, Result]) -> dict[int, list[Row]]:
    """The curve of each job that succeeded, by its seed."""
    found = {job.seed: results[job.key] for job in jobs}
    return {seed: result["curve"] for seed, result in found.items() if "error" not in result}


def with_interval(row: Row, key: str) -> str:
    """Such as `81.9 [81.5, 82.2]`, or nothing if the row has no such value."""
    if row[key] is None:
        return ""
    interval = "" if row["low"] is None else f" [{row['low']:.1f}, {row['high']:.1f}]"
    return f"{row[key]:.1f}{interval}"


def _rows(env: str, agent: str, done: Mapping[int, list[Row]]) -> list[Row]:
    return [
        {"env": env, "agent": agent, "seed": seed}
        | {"steps": point["steps"], "seconds": point["seconds"], "metric": name, "value": value}
        for seed, curve in done.items()
        for point in curve
        for name, value in point["scores"].items()
    ]


def _overall(agent: str, groups: list[Any]) -> Row:
    """An agent with a failed run has no IQM: leaving that run out would flatter it."""
    iqm, low, high = interquartile_mean(groups) if groups and all(groups) else (None,) * 3
    return {"agent": agent, "iqm": iqm, "low": low, "high": high}
