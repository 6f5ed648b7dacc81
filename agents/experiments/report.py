"""Exhibits and their results as CSV, Markdown, plots and one self-contained page."""

import base64
import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from markdown_it import MarkdownIt

import spmdp_gym

from .exhibit import Cell, Claim, Claims, Exhibit, Figure, Outcomes, Table
from .plots import plot

_METHOD = """\
Ours beside the numbers of Maes, Denoyer and Gallinari, "Structured Prediction with Reinforcement \
Learning". A cell reads **ours** (the paper's, the difference). Scores are percentages on the test \
split. Settings are the presets, chosen on dev data; each CSV file lists them.

The learners depart from the paper in these ways:

- **Entropy bonus.** OLPOMDP has one, annealed to 0, and some presets subtract a reward baseline. \
Its trace ends with the episode, where the paper chains episodes.
- **Batching.** Many episodes run in lockstep, and steps are divided by the squared norm of the \
features. On trees, the agent scales rewards by the document's size.
- **Step sizes.** In labelling, SARSA has a step size for each feature, as in AdaGrad, and mostly \
leaves a value alone that lies beyond all its targets. These are the settings `adaptive` and `clip`.
- **Averaging.** The model is an average of the weights over the run. SEARN's is the average of \
its classifiers by their shares of the mixture, and each starts from the one before.
- **Passes.** Most presets have far fewer than the paper's 1,000."""

_JOB_COLUMNS = ("row", "column", "env", "keywords", "agent", "split", "metric")
_NUMBER_COLUMNS = ("mean", "spread", "seeds", "published", "difference")

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2937; max-width: 76rem; margin: 2rem auto;
  padding: 0 1rem }
p, li { max-width: 50rem } h2 { margin-top: 2.5rem } img { max-width: 100% }
table { border-collapse: collapse; display: block; overflow-x: auto; font-size: 14px;
  font-variant-numeric: tabular-nums }
th, td { padding: .35rem .7rem; border-bottom: 1px solid #e5e7eb; text-align: left }
th { border-bottom: 2px solid #9ca3af } td[style] { color: #6b7280; white-space: nowrap }
td strong { color: #111827 }
"""


def report_names(exhibits: Mapping[str, Exhibit]) -> list[str]:
    """The keys of `report_files`."""
    figures = [f"figures/{name}.png" for name, each in exhibits.items() if isinstance(each, Figure)]
    own = [f"{name}.{suffix}" for name in exhibits for suffix in ("md", "csv")]
    return ["report.md", "report.html", *own, *figures]


def report_files(
    exhibits: Mapping[str, Exhibit], outcomes: Outcomes, failures: Sequence[str]
) -> dict[str, str | bytes]:
    """The contents of the report, and of each exhibit's own files."""
    sections, texts, figures = [_preface(outcomes)], dict[str, str](), dict[str, bytes]()
    for name, exhibit in exhibits.items():
        if isinstance(exhibit, Figure):
            figures[f"figures/{name}.png"] = plot(exhibit, outcomes)
            body = f"![{exhibit.title}](figures/{name}.png)"
        elif isinstance(exhibit, Table):
            body = _table(exhibit, outcomes)
        else:
            body = _claims(exhibit, outcomes)
        sections.append(f"## {exhibit.title}\n\n{exhibit.note}\n\n{body}\n")
        texts |= {f"{name}.md": sections[-1], f"{name}.csv": _csv(exhibit, outcomes)}
    if failures:
        sections.append("## Failed jobs\n\n" + "".join(f"- {literal(f)}\n" for f in failures))
    text = "\n".join(sections)
    return {**texts, **figures, "report.md": text, "report.html": page(text, figures)}


def _preface(outcomes: Outcomes) -> str:
    seeds = "Each figure is from one seed, so it has no spread."
    if outcomes.seeds > 1:
        seeds = f"A figure with ± is the mean and standard deviation of {outcomes.seeds} seeds."
        seeds += " The others are from one seed." * bool(outcomes.repeated)
    seconds = sum(result.get("seconds", 0) for result in outcomes.results.values())
    made = (
        f"Made by `spmdp reproduce` with spmdp-gym {spmdp_gym.__version__}, from "
        f"{len(outcomes.results)} jobs that took {seconds / 60:.0f} CPU minutes. {seeds}"
    )
    if outcomes.quick:
        made += (
            "\n\n**This is a quick run**, on a few examples with a tenth of the passes. It shows "
            "that everything works. Its numbers and verdicts mean nothing."
        )
    return f"# Results\n\n{made}\n\n{_METHOD}\n"


def literal(text: str) -> str:
    """A user's text, in which Markdown and HTML see no markup."""
    return re.sub(r"([\\`*_\[\]<>|&!#~])", r"\\\1", " ".join(text.split()))


def grid(header: Sequence[str], alignment: str, rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table. `alignment` is that of every column but the first."""
    lines = [header, ["---", *[alignment] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _table(table: Table, outcomes: Outcomes) -> str:
    rows = [[row, *(_cell(cell, outcomes) for cell in cells)] for row, cells in table.rows]
    header = [literal(column) if ":" in column else column for column in table.columns]
    return grid(["", *header], ":---", rows)


def _cell(cell: Cell | None, outcomes: Outcomes) -> str:
    if cell is None:
        return ""
    value, form = outcomes.measure(cell), f",.{cell.digits}f"
    if value is None:
        return "failed"
    text = f"**{value.mean:{form}}**" + (
        "" if value.spread is None else f" ± {value.spread:{form}}"
    )
    if cell.published is None:
        return text
    if f"{value.mean:{form}}" == f"{cell.published:{form}}":
        return f"{text} (same)"
    return f"{text} ({cell.published:{form}}, {value.mean - cell.published:+{form}})"


def _claims(claims: Claims, outcomes: Outcomes) -> str:
    rows = [[claim.statement, *_verdict(claim, outcomes)] for claim in claims.claims]
    return grid(["Claim", "Verdict", "Evidence"], "---", rows)


def _verdict(claim: Claim, outcomes: Outcomes) -> tuple[str, str]:
    if not all(map(outcomes.measure, claim.cells)):
        return "not checked", "A job that it needs failed."
    holds, evidence = claim.check(outcomes)
    return "**holds**" if holds else "**does not hold**", evidence


def _csv(exhibit: Exhibit, outcomes: Outcomes) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow([*_JOB_COLUMNS, *_NUMBER_COLUMNS, "settings"])
    for row, column, cell in exhibit.cells():
        job, value = cell.job, outcomes.measure(cell)
        difference = None
        if value and cell.published is not None:
            difference = 0 if value.mean == cell.published else value.mean - cell.published
        settings = outcomes.of(job)[0].get("settings", job.settings) if value else job.settings
        described = [job.env, _pairs(job.keywords), job.agent, cell.split, cell.metric]
        numbers = [*(value or (None, None, 0)), cell.published, difference]
        writer.writerow([row.replace("*", ""), column, *described, *numbers, _pairs(settings)])
    return stream.getvalue()


def _pairs(settings: Mapping[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def page(text: str, figures: Mapping[str, bytes]) -> str:
    """Markdown as one HTML page, with the `figures` that it names inside it."""

    def embedded(found: re.Match[str]) -> str:
        data = base64.b64encode(figures[found[1]]).decode()
        return f'<img src="data:image/png;base64,{data}"'

    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(text)
    body = re.sub(r'<img src="(figures/[\w-]+\.png)"', embedded, body)
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>spmdp-gym results</title>\n<style>{_STYLE}</style>\n{body}</html>\n"
    )
