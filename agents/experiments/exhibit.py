"""Tables and figures, described by the jobs behind each number."""

import dataclasses
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .jobs import Job, Result


class Measure(NamedTuple):
    """One number over the seeds."""

    mean: float
    spread: float | None  # The sample standard deviation. One seed has none.
    seeds: int


@dataclasses.dataclass(frozen=True)
class Cell:
    """A job's metric on a split, or else `result[metric][split]`, and what the paper has."""

    job: Job
    metric: str
    split: str = "test"
    published: float | None = None
    digits: int = 2


@dataclasses.dataclass(frozen=True)
class Table:
    """Each row is its heading and a cell for each column, or None where there is nothing to run."""

    title: str
    note: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell | None]]]

    def cells(self) -> Iterator[tuple[str, str, Cell]]:
        """(row, column, cell)"""
        for row, cells in self.rows:
            yield from ((row, c, cell) for c, cell in zip(self.columns, cells, strict=True) if cell)


@dataclasses.dataclass(frozen=True)
class Panel:
    """Curves of cells. An x of None stands for the passes that the cell's job really ran."""

    title: str
    x_label: str
    y_label: str
    curves: Mapping[str, Sequence[tuple[float | None, Cell]]]


@dataclasses.dataclass(frozen=True)
class Figure:
    """Panels side by side."""

    title: str
    note: str
    panels: Sequence[Panel]

    def cells(self) -> Iterator[tuple[str, str, Cell]]:
        """(panel and curve, point, cell)"""
        for panel in self.panels:
            for name, points in panel.curves.items():
                for x, cell in points:
                    yield (
                        f"{panel.title}: {name}",
                        "" if x is None else f"{panel.x_label} {x}",
                        cell,
                    )


class Outcomes:
    """The results of a run, looked up by cell."""

    def __init__(self, seeds: int, quick: bool, repeated: Sequence["Exhibit"] = ()) -> None:
        """If some exhibits are `repeated`, the jobs of no other get more than one seed."""
        self.seeds, self.quick = seeds, quick
        self.repeated = {cell.job.key for each in repeated for _, _, cell in each.cells()}
        self.results: Mapping[str, Result] = {}

    def jobs(self, job: Job) -> list[Job]:
        """What is run for a described job: one for each seed. Counts need only one."""
        is_repeated = job.agent and (not self.repeated or job.key in self.repeated)
        seeds = range(self.seeds if is_repeated else 1)
        return [dataclasses.replace(job, seed=seed, quick=self.quick) for seed in seeds]

    def of(self, job: Job) -> list[Result]:
        """The results of those that succeeded."""
        found = [self.results.get(each.key) for each in self.jobs(job)]
        return [result for result in found if result and "error" not in result]

    def measure(self, cell: Cell) -> Measure | None:
        """A cell's value, if any of its jobs succeeded."""
        values = [
            result["scores"][cell.split].get(
                cell.metric, result.get(cell.metric, {}).get(cell.split)
            )
            for result in self.of(cell.job)
        ]
        if not values or None in values:
            return None
        spread = statistics.stdev(values) if len(values) > 1 else None
        return Measure(statistics.fmean(values), spread, len(values))

    def curve(self, points: Sequence[tuple[float | None, Cell]]) -> list[tuple[float, Measure]]:
        """The points that have a value."""
        found = [(x, cell, self.measure(cell)) for x, cell in points]
        return [(self.passes(c.job) if x is None else x, m) for x, c, m in found if m]

    def passes(self, job: Job) -> int:
        """How many passes a job that succeeded ran."""
        return self.of(job)[0]["settings"]["passes"]


@dataclasses.dataclass(frozen=True)
class Claim:
    """Something that the paper says in words. `check` gives whether it holds, and the evidence,
    from the values of `cells`, which all exist."""

    statement: str
    cells: Sequence[Cell]
    check: Callable[[Outcomes], tuple[bool, str]]


@dataclasses.dataclass(frozen=True)
class Claims:
    """A list of claims."""

    title: str
    note: str
    claims: Sequence[Claim]

    def cells(self) -> Iterator[tuple[str, str, Cell]]:
        """(claim, metric, cell)"""
        return ((claim.statement, c.metric, c) for claim in self.claims for c in claim.cells)


Exhibit = Table | Figure | Claims
