"""What the commands do with documents: read examples, convert files, and score each field."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, get_args

from ....core.problem import Examples
from ....core.settings import check_bounds
from ....data.documents.folders import list_documents
from ....data.documents.reading import Format
from ....data.text import check_encoding
from ....errors import InputError, check_choice, notice
from ....task_files import Breakdown, Job
from ..confidence import least_confidence
from ..metrics import field_scores
from ..problem import TreeProblem
from ..targets.examples import RECORDS, read_examples
from ..targets.rewriting import listed
from . import writing
from .converter import MAX_JOBS, Converter, in_groups, map_in_order
from .report import Entry, add_entry, report_page
from .writing import FORMATS, TABLES, Result


class _NamedTargets(list[Any]):
    """Targets that know their files, so that `breakdown` can say where a mistake is."""

    names: Sequence[str]


def read(problem: TreeProblem, path: Path, encoding: str | None) -> Examples:
    """A folder of examples. Its targets are records, or have the XML root, as in training."""
    root = RECORDS if problem.schema else problem.markup.spellings[problem.grammar.root][0]
    settings = problem.settings
    examples = read_examples(
        path, str(path), root, encoding, settings.html, settings.drop_missing, settings.cut
    )
    targets = _NamedTargets(examples.golds or ())
    targets.names = examples.names
    return Examples(examples.inputs, targets)


def breakdown(problem: TreeProblem, outputs: Sequence[Any], golds: Sequence[Any]) -> Breakdown:
    """Each field's precision and recall, with some mistakes."""
    names = getattr(golds, "names", None) or [f"example {n}" for n in range(len(golds))]
    triples = zip(
        names[: len(golds)], map(problem.bare, outputs), map(problem.bare, golds), strict=True
    )
    return field_scores(triples, problem.schema)


def shortfall(problem: TreeProblem, outputs: Sequence[Any], golds: Sequence[Any]) -> str:
    """The fields that a new model gets wrong on its own examples, if there are any."""
    *fields, _ = breakdown(problem, outputs, golds).rows
    weak = [f"{row['field']!r} (F1 {row['f1']:.0f})" for row in fields if float(row["f1"]) < 90]
    return f"On its own examples, the model often misses {listed(weak)}." * bool(weak)


def convert(
    problem: TreeProblem,
    job: Job,
    *,
    encoding: str | None = None,
    format: Any = None,
    to: str | None = None,
    strict: bool = False,
    jobs: int = 1,
    min_confidence: float | None = None,
    report: Path | None = None,
) -> None:
    """Convert a document, or a folder of them. A bad file of a folder is reported and left out."""
    if format is not None:
        check_choice("format", format, get_args(Format))
    if encoding is not None:
        check_encoding(encoding)
    to = writing.choose_format(problem, job.target) if to is None else to
    check_choice("output format", to, FORMATS)
    check_bounds("--jobs", jobs, 1, MAX_JOBS)
    if job.source.is_dir():
        # With `strict`, a file that is passed over fails like any other.
        ignored = (lambda message: job.report(InputError(message))) if strict else notice
        paths = list(list_documents(job.source, tell=ignored).values())
    else:
        paths = [job.source]
    job.outputs.reads(*paths)
    if report and report.resolve().parent == job.source.resolve():
        raise InputError(f"{report}: would lie among the inputs. Name another folder.")
    targets = writing.claim_targets(job, to, paths)
    job.outputs.claim(report)
    least, entries = least_confidence(min_confidence), list[Entry]()
    converter = Converter(problem, job.predict, to, format, encoding, strict, least, bool(report))

    def successes(groups: Iterable[list[Result]]) -> Iterator[Result]:
        """Show each file's messages. A bad file is left out of a folder. Alone, it is an error."""
        for result in chain.from_iterable(groups):
            if result.entry:
                add_entry(entries, result.entry)
            for message in result.notices:
                notice(message)
            if result.error is None:
                yield result
            elif job.source.is_dir():
                job.report(result.error)
            else:
                raise result.error

    with contextlib.closing(map_in_order(converter, in_groups(paths), jobs)) as groups:
        try:
            if to in TABLES:
                writing.write_table(problem, job, to, targets[paths[0]], successes(groups))
            else:
                writing.write_files(job, to, targets, successes(groups))
        finally:  # The report of a page that failed is the most useful.
            if report and entries:
                job.outputs.write(report, report_page(entries))
