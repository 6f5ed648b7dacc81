"""The sections of `reproduce`'s report: tables, figures and claims.

Each is described by the jobs behind its numbers, and turns their results into Markdown.
"""

import dataclasses
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .jobs import Job, Result
from .report import Line, Plot, literal, markdown_table, png_file
from .scores import Estimate


class Cell(NamedTuple):
    """One number of the report: a score or a fact of a job's result, and what the paper has."""

    job: Job
    metric: str
    split: str = "test"
    published: float | None = None
    digits: int = 2


# A curve's cells, each with its x. None stands for the passes that the cell's job really ran.
Points = Sequence[tuple[float | None, Cell]]


class Average(NamedTuple):
    """A cell's value over the seeds."""

    mean: float
    spread: float | None  # The sample standard deviation. One seed has none.
    seeds: int


class Numbers(NamedTuple):
    """The results of a run, looked up by cell."""

    results: Mapping[Job, Sequence[Result]]  # For a cell's job, those of the seeds that succeeded.

    def average(self, cell: Cell) -> Average | None:
        """A cell's value, if any of its seeds succeeded."""
        found = [r.facts.get(cell.split, {}) | r.scores(cell.split) for r in self.results[cell.job]]
        if not found or any(cell.metric not in each for each in found):
            return None
        values = [each[cell.metric] for each in found]
        spread = statistics.stdev(values) if len(values) > 1 else None
        return Average(statistics.fmean(values), spread, len(values))

    def curve(self, points: Points) -> list[tuple[float, Average]]:
        """The points that have a value."""
        return [
            (self.results[cell.job][0].settings["passes"] if x is None else x, value)
            for x, cell in points
            if (value := self.average(cell))
        ]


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


class Panel(NamedTuple):
    """Curves on one pair of axes, by their names."""

    title: str
    x_label: str
    y_label: str
    curves: Mapping[str, Points]


@dataclasses.dataclass(frozen=True)
class Figure:
    """Panels side by side."""

    title: str
    note: str
    panels: Sequence[Panel]

    def cells(self) -> Iterator[tuple[str, str, Cell]]:
        """Each cell, after the name of its curve and its place on that."""
        for panel in self.panels:
            for name, points in panel.curves.items():
                for x, cell in points:
                    place = "" if x is None else f"{panel.x_label} {x}"
                    yield f"{panel.title}: {name}", place, cell

    def markdown(self, name: str, numbers: Numbers) -> str:
        """A link to the file that holds `png`."""
        return f"![{self.title}](figures/{name}.png)"

    def png(self, numbers: Numbers) -> bytes:
        """The picture."""
        plots = []
        for title, x_label, y_label, curves in self.panels:
            lines = [_line(name, numbers.curve(points)) for name, points in curves.items()]
            plots.append(Plot(title, x_label, y_label, [line for line in lines if line.points]))
        return png_file(plots)


def _line(name: str, curve: Sequence[tuple[float, Average]]) -> Line:
    """Curves that differ only in their split share a colour, and the test curve is dashed."""
    points = [
        (x, Estimate(y.mean, y.mean - (y.spread or 0), y.mean + (y.spread or 0))) for x, y in curve
    ]
    return Line(name, points, name.replace("train", "").replace("test", ""), "test" in name)


class Claim(NamedTuple):
    """Something that the paper says in words."""

    statement: str
    cells: Sequence[Cell]
    # Whether it holds, and the evidence. It is called only if all the `cells` have values.
    check: Callable[[Numbers], tuple[bool, str]]


@dataclasses.dataclass(frozen=True)
class Claims:
    """A list of claims."""

    title: str
    note: str
    claims: Sequence[Claim]

    def cells(self) -> Iterator[tuple[str, str, Cell]]:
        """Each cell, after its claim and its metric."""
        return ((claim.statement, c.metric, c) for claim in self.claims for c in claim.cells)

    def markdown(self, name: str, numbers: Numbers) -> str:
        """Each claim with its verdict."""
        rows = [[claim.statement, *_verdict(claim, numbers)] for claim in self.claims]
        return markdown_table(["Claim", "Verdict", "Evidence"], rows, figures=False)


def _verdict(claim: Claim, numbers: Numbers) -> tuple[str, str]:
    if not all(map(numbers.average, claim.cells)):
        return "not checked", "A job that it needs failed."
    holds, evidence = claim.check(numbers)
    return "**holds**" if holds else "**does not hold**", evidence


Section = ScoreTable | Figure | Claims
