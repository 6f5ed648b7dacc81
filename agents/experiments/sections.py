"""The sections of `reproduce`'s report: tables, figures and claims.

Each is described by the jobs behind its numbers, and turns their results into Markdown.
"""

import dataclasses
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .jobs import Job, Result
from .report import Panel, literal, markdown_table, png_file
from .scores import Estimate


class Cell(NamedTuple):
    """One number of the report: a score or a fact of a job's result, and what the paper has."""

    job: Job
    metric: str
    split: str = "test"
    published: float | None = None
    digits: int = 2


class Average(NamedTuple):
    """A cell's value over the seeds."""

    mean: float
    spread: float | None  # The sample standard deviation. One seed has none.
    seeds: int
    settings: Mapping[str, Any]  # All those that the agent really ran with.


class Numbers(NamedTuple):
    """The results of a run, looked up by cell."""

    results: Mapping[Job, Sequence[Result]]  # For a cell's job, those of the seeds that succeeded.

    def average(self, cell: Cell) -> Average | None:
        """A cell's value, if any of its seeds succeeded."""
        runs = self.results[cell.job]
        found = [run.facts.get(cell.split, {}) | run.scores(cell.split) for run in runs]
        if not found or any(cell.metric not in each for each in found):
            return None
        values = [each[cell.metric] for each in found]
        spread = statistics.stdev(values) if len(values) > 1 else None
        return Average(statistics.fmean(values), spread, len(values), runs[0].settings)


@dataclasses.dataclass(frozen=True)
class ScoreTable:
    """Each row is its heading and a cell for each column, or None where there is nothing to run."""

    title: str
    note: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell | None]]]

    def cells(self) -> Iterator[tuple[str, str, Cell]]:
        """Each cell, after its row's heading and its column's."""
        for row, cells in self.rows:
            yield from ((row, c, cell) for c, cell in zip(self.columns, cells, strict=True) if cell)

    def markdown(self, name: str, numbers: Numbers) -> str:
        """A cell reads **ours** (the paper's, the difference)."""
        rows = [[row, *(_cell_text(cell, numbers) for cell in cells)] for row, cells in self.rows]
        header = [literal(column) if ":" in column else column for column in self.columns]
        return markdown_table(["", *header], rows, figures=True)


def _cell_text(cell: Cell | None, numbers: Numbers) -> str:
    if cell is None:
        return ""
    value, form = numbers.average(cell), f",.{cell.digits}f"
    if value is None:
        return "failed"
    text = f"**{value.mean:{form}}**"
    if value.spread is not None:
        text += f" ± {value.spread:{form}}"
    if cell.published is None:
        return text
    if f"{value.mean:{form}}" == f"{cell.published:{form}}":
        return f"{text} (same)"
    return f"{text} ({cell.published:{form}}, {value.mean - cell.published:+{form}})"


@dataclasses.dataclass(frozen=True)
class Figure:
    """Panels side by side. A curve is a list of cells, and `x_label` names the setting on x."""

    title: str
    note: str
    panels: Sequence[Panel]

    def cells(self) -> Iterator[tuple[str, str, Cell]]:
        """Each cell, after the name of its curve and its place on that."""
        for panel in self.panels:
            for name, curve in panel.curves.items():
                for cell in curve:
                    x = panel.x_label
                    place = "" if x == "passes" else f"{x} {cell.job.settings[x]}"
                    yield f"{panel.title}: {name}", place, cell

    def markdown(self, name: str, numbers: Numbers) -> str:
        """A link to the file that holds `png`."""
        return f"![{self.title}](figures/{name}.png)"

    def png(self, numbers: Numbers) -> bytes:
        """The picture."""
        return png_file([_measured(panel, numbers) for panel in self.panels], by_split=True)


def _measured(panel: Panel, numbers: Numbers) -> Panel:
    """The panel with a point for each cell that has a value."""
    curves: dict[str, list[tuple[float, Estimate]]] = {}
    for name, cells in panel.curves.items():
        for y, spread, _, settings in filter(None, map(numbers.average, cells)):
            band = y - (spread or 0), y + (spread or 0)
            curves.setdefault(name, []).append((settings[panel.x_label], Estimate(y, *band)))
    return panel._replace(curves=curves)


class Claim(NamedTuple):
    """Something that the paper says in words."""

    statement: str
    groups: Mapping[Any, Sequence[Cell]]  # The cells that it is about.
    judge: Callable[[Any], tuple[bool, str]]  # Takes `groups` with each cell's `Average`.

    def check(self, numbers: Numbers) -> tuple[bool | None, str]:
        """Whether it holds, or None if that cannot be told, and the evidence."""
        found = {key: list(map(numbers.average, cells)) for key, cells in self.groups.items()}
        if not all(map(all, found.values())):
            return None, "A job that it needs failed."
        return self.judge(found)


@dataclasses.dataclass(frozen=True)
class Claims:
    """A list of claims."""

    title: str
    note: str
    claims: Sequence[Claim]

    def cells(self) -> Iterator[tuple[str, str, Cell]]:
        """Each cell, after its claim and its metric."""
        for statement, groups, _ in self.claims:
            yield from ((statement, c.metric, c) for cells in groups.values() for c in cells)

    def markdown(self, name: str, numbers: Numbers) -> str:
        """Each claim with its verdict."""
        words = {True: "**holds**", False: "**does not hold**", None: "not checked"}
        checked = ((claim.statement, *claim.check(numbers)) for claim in self.claims)
        rows = [[statement, words[holds], evidence] for statement, holds, evidence in checked]
        return markdown_table(["Claim", "Verdict", "Evidence"], rows, figures=False)


Section = ScoreTable | Figure | Claims
