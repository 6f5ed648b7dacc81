"""What the commands do with documents: read examples, convert files, and score each field."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from ...core.problem import Examples
from ...core.settings import check_bounds
from ...data.files import check_distinct
from ...data.formats.document_folders import list_documents
from ...data.formats.documents import Format
from ...data.text import check_encoding
from ...errors import check_choice
from ...task_files import Breakdown, Job
from .conversion import writing
from .conversion.converter import Converter, in_groups
from .conversion.outputs import FORMATS, TABLES
from .conversion.workers import MAX_JOBS, map_in_order
from .documents.examples import RECORDS, read_examples
from .documents.fields import field_scores
from .problem import TreeProblem


class _NamedTargets(list[Any]):
    """Targets that know their files, so that `breakdown` can say where a mistake is."""

    names: Sequence[str]


def read(problem: TreeProblem, path: Path, encoding: str | None) -> Examples:
    """A folder of examples. Its targets are records, or have the XML root, as in training."""
    root = RECORDS if problem.schema else problem.conventions.spellings[problem.grammar.root][0]
    settings = problem.settings
    examples = read_examples(path, str(path), settings.drop_missing, root, encoding, settings.html)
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


def convert(
    problem: TreeProblem,
    job: Job,
    *,
    encoding: str | None = None,
    format: Any = None,
    to: str | None = None,
    strict: bool = False,
    jobs: int = 1,
) -> None:
    """Convert a document, or a folder of them. A bad file of a folder is reported and left out."""
    if format is not None:
        check_choice("format", format, get_args(Format))
    if encoding is not None:
        check_encoding(encoding)
    to = writing.choose_format(problem, job.target) if to is None else to
    check_choice("output format", to, FORMATS)
    check_bounds("--jobs", jobs, 1, MAX_JOBS)
    check_distinct(job.target, job.source)
    paths = list(list_documents(job.source).values()) if job.source.is_dir() else [job.source]
    converter = Converter(problem, job.predict, to, format, encoding, strict)
    with contextlib.closing(map_in_order(converter, in_groups(paths), jobs)) as groups:
        results = (result for group in groups for result in group)
        if to in TABLES:
            writing.write_table(problem, job, to, paths, results)
        elif job.source.is_dir():
            writing.write_folder(job, to, results)
        else:
            (result,) = writing.successes(job, results)
            writing.write_file(job, to, result.output)
