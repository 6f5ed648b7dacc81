"""Simplification reads and writes CoNLL-U, with `Keep=Yes` or `Keep=No` in the MISC column."""

from pathlib import Path

from ...core.problem import Examples, Problem
from ...data.corpora.compression import read_keeps, with_keep
from ...data.formats import CHUNK
from ...data.text import TextStream
from ...data.tokens.conllu import Treebank, read_arcs, read_conllu, stream_conllu
from ...errors import InputError, check_choice
from ...task_files import Job
from .features import Word


def read(problem: Problem | None, path: Path, encoding: str | None = None) -> Examples:
    """A CoNLL-U file whose every word has `Keep=Yes` or `Keep=No` in MISC."""
    treebank = read_conllu(path, encoding)
    if not treebank.sentences:
        raise InputError(f"{treebank.source}: has no words.")
    return Examples(_parses(treebank), [read_keeps(treebank, s) for s in treebank.sentences])


def _parses(treebank: Treebank) -> list[list[Word]]:
    return [
        [
            (form, tag, *arc)
            for form, tag, arc in zip(
                each.column("form"), each.column("upos"), read_arcs(treebank, each), strict=True
            )
        ]
        for each in treebank.sentences
    ]


def convert(
    problem: Problem, job: Job, *, encoding: str | None = None, format: str = "conllu"
) -> None:
    """Write the source again, with the predicted `Keep` of each word."""

    def simplified(treebank: Treebank) -> str:
        pairs = zip(treebank.sentences, job.predict(_parses(treebank)), strict=True)
        return treebank.rewritten(
            {"misc": list(map(with_keep, each.column("misc"), kept))} for each, kept in pairs
        )

    check_choice("format", format, ["conllu"])
    job.write(map(simplified, stream_conllu(TextStream.open(job.source, encoding), CHUNK)))
