"""`predict --report`: a page that shows where each value came from, the least sure pages first."""

import bisect
import heapq
from collections.abc import Iterator, Sequence
from html import escape
from importlib import resources
from typing import NamedTuple

from ....errors import printable
from ..confidence import Conversion, RatedValue
from ..inputs.leaves import BREAK, Leaf
from ..problem import TreeProblem
from ..targets.schema import field_name

_WITH_TEXT = 200  # The least sure pages are shown whole. The others show only their values.
_MOST_VALUES = 300  # Of one page. The least sure ones are listed.
_MOST_LEAVES = 20_000  # Of one page's text.
_AROUND = 50  # Characters on each side of a value.


class Entry(NamedTuple):
    """One file's part of the report, as HTML."""

    confidence: float
    name: str
    summary: str
    values: str = ""
    text: str = ""


def failure(name: str, message: str) -> Entry:
    """For a file that gave no output."""
    return Entry(0.0, name, f'<span class="out">{_text(message)}</span>')


def entry(problem: TreeProblem, name: str, conversion: Conversion) -> Entry:
    """A page is as sure as its least sure value. A missing field counts as 0."""
    values, leaves, least = conversion.values, conversion.leaves, conversion.min_confidence
    left_out = sum(value.confidence < least for value in values)
    lowest = max(min((value.confidence for value in values), default=0.0), 0.0)
    notes = [f"{left_out} left out"] * bool(left_out)
    notes += [f"no {field_name(path, problem.schema)}" for path in conversion.missing]
    summary = f"{len(values) - left_out} written"
    if conversion.is_another_kind:
        summary, notes = "nothing written", ["not of the examples' kind"]
    summary += f' <span class="out">{_text(", ".join(notes))}</span>' * bool(notes)
    shown = heapq.nsmallest(_MOST_VALUES, values, key=lambda value: value.confidence)
    rows = (
        f'<tr class="{"out" if value.confidence < least or conversion.is_another_kind else ""}">'
        f"<td>{_text(field_name(value.path, problem.schema))}</td>"
        f'<td dir="auto">{_text(_shortened(value.text))}</td>'
        f"<td>{max(value.confidence, 0):.2f}"
        f"{f'<small>Left out: {value.doubt}.</small>' * (value.confidence < least)}</td>"
        f'<td class="context">{_context(leaves, value.leaves)}</td></tr>'
        for value in sorted(shown, key=lambda value: value.leaves[0])
    )
    header = "<tr><th>Field</th><th>Value</th><th>Confidence</th><th>In the page</th></tr>"
    table = f"<table>{header}{''.join(rows)}</table>" * bool(values)
    table += f"<p>These are the {_MOST_VALUES} least sure values.</p>" * (len(shown) < len(values))
    is_short = conversion.missing or conversion.is_another_kind
    text = "".join(_page_text(problem, leaves, values, least))
    return Entry(0.0 if is_short else lowest, name, summary, table, text)


def _context(leaves: Sequence[Leaf], own: Sequence[int]) -> str:
    def line(chosen: Sequence[int]) -> str:
        gaps = (" · " if leaves[at].spacing.startswith(BREAK) else " " for at in chosen)
        parts = zip(gaps, (leaves[at] for at in chosen), strict=True)
        return "".join(gap * bool(leaf.spacing) + leaf.text[:400] for gap, leaf in parts)

    before = line(range(max(own[0] - 4, 0), own[0])).lstrip(" ·")
    before = "… " + before[-_AROUND:].split(" ", 1)[-1] if before[_AROUND:] else before
    after = line(range(own[-1] + 1, min(own[-1] + 5, len(leaves))))
    after = after[:_AROUND].rsplit(" ", 1)[0] + " …" if after[_AROUND:] else after
    value = line(own[:100])
    gap = value[: len(value) - len(value.lstrip(" ·"))]
    return f"{_text(before + gap)}<mark>{_text(_shortened(value[len(gap) :]))}</mark>{_text(after)}"


def _page_text(
    problem: TreeProblem, leaves: Sequence[Leaf], values: Sequence[RatedValue], least: float
) -> Iterator[str]:
    by_leaf = {at: value for value in values for at in value.leaves}
    for at, leaf in enumerate(leaves[:_MOST_LEAVES]):
        if leaf.use and at not in by_leaf:
            continue
        yield "\n" if leaf.spacing.startswith(BREAK) and at else " " * bool(leaf.spacing)
        if value := by_leaf.get(at):
            yield f'<mark class="{"out" * (value.confidence < least)}">{_text(leaf.text)}</mark>'
            name = _text(field_name(value.path, problem.schema))
            yield f"<sup>{name}</sup>" * (at == value.leaves[-1])
        else:
            yield _text(leaf.text)
    yield "\n[The rest is not shown.]" * (len(leaves) > _MOST_LEAVES)


def _shortened(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:130]} … {text[-60:]}"


def _text(text: str) -> str:
    return escape(printable(" ".join(text.split()) if "\n" in text else text))


def add_entry(entries: list[Entry], new: Entry) -> None:
    """Keep the entries in order of confidence, and the whole text of the least sure ones alone."""
    at = bisect.bisect(entries, new.confidence, key=lambda each: each.confidence)
    entries.insert(at, new)
    if (surplus := max(at, _WITH_TEXT)) < len(entries):
        entries[surplus] = entries[surplus]._replace(text="")


def report_page(entries: Sequence[Entry]) -> Iterator[str]:
    """The page, a part at a time. It has no script, and its policy blocks all requests."""
    yield (resources.files(__package__) / "report.html").read_text("utf-8")
    for number, each in enumerate(entries):
        text = f'<pre dir="auto">{each.text}</pre>'
        text = f"<details><summary>The page's text</summary>{text}</details>"
        yield (
            f'<details class="page"{" open" * (number < 5)}><summary>'
            f"<b>{each.confidence:.2f}</b> <code>{_text(each.name)}</code> {each.summary}"
            f"</summary>{each.values}{text * bool(each.text)}</details>\n"
        )
