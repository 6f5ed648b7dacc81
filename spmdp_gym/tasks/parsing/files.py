"""A parser reads CoNLL-U, a tagger's columns or plain text, and writes CoNLL-U."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from ...core.problem import Examples, collector_paused
from ...data.formats import CHUNK, Hints, SentenceFile
from ...data.text import TextStream
from ...data.tokens.column_shape import WORD_NAMES
from ...data.tokens.columns import TokenTable
from ...data.tokens.conllu import (
    Token,
    Treebank,
    as_treebank,
    read_conllu,
)
from ...data.tokens.plain_text import stream_plain_text
from ...data.tokens.tokeniser import Splitter, Tokeniser
from ...errors import InputError, notice
from ...task_files import Job
from . import treebanks
from .lexicon import Word, has_morphology
from .problem import ParsingProblem
from .treebanks import NO_TAGS, UNTAGGED

_TAG_NAMES = ("predicted", "upos", "pos", "postag", "tag")
_WORDS_CHUNK = CHUNK // 4  # A word takes far fewer characters here than in CoNLL-U.


class _AnyCase(frozenset[str]):
    """A set of lower-case words, for which `in` ignores case."""

    def __contains__(self, word: object) -> bool:
        return super().__contains__(str(word).lower())


def read(problem: ParsingProblem, path: Path, encoding: str | None) -> Examples:
    """The sentences and trees of a CoNLL-U file."""
    treebank = read_conllu(path, encoding)
    _checked_sentences(problem, treebank, notify=True)
    return treebanks.parsed(treebank, has_morphology(problem.lexicon.reads))


def convert(
    problem: ParsingProblem, job: Job, *, encoding: str | None = None, format: str | None = None
) -> None:
    """Write CoNLL-U with the predicted HEAD and DEPREL."""

    @collector_paused()
    def parsed(number: int, treebank: Treebank) -> str:
        sentences = _checked_sentences(problem, treebank, notify=number == 0)
        return treebank.rewritten(
            {"head": [str(head) for head, _ in arcs], "deprel": [label for _, label in arcs]}
            for arcs in job.predict(sentences)
        )

    parts = stream_treebanks(TextStream.open(job.source, encoding), format, problem)
    job.write(parsed(*each) for each in enumerate(parts))


def _checked_sentences(
    problem: ParsingProblem, treebank: Treebank, notify: bool
) -> list[list[Word]]:
    """A file's sentences, if it has the columns and the kind of tags that training had."""
    sentences = treebanks.sentences(treebank, has_morphology(problem.lexicon.reads))
    if lack := problem.first_lack(sentences):
        sentence = treebank.sentences[lack[0]]
        raise treebank.error(sentence, sentence.lines[0], lack[1])
    known, notify = set(problem.lexicon.tags), notify and "upos" in problem.lexicon.reads
    unknown = [word[1] for words in sentences for word in words if word[1] not in known]
    if notify and 2 * len(unknown) > sum(map(len, sentences)):
        notice(
            f"{treebank.source}: training never saw most of these UPOS tags, such as "
            f"{unknown[0]!r:.40}, so the parses will be poor."
        )
    return sentences


def stream_treebanks(
    stream: TextStream, format: str | None, problem: ParsingProblem
) -> Iterator[Treebank]:
    """The file as CoNLL-U, a part at a time."""
    lexicon = problem.lexicon
    source, needs_tags = stream.source, UNTAGGED not in lexicon.tags
    file = SentenceFile(stream, Hints(columns=1, labels=set(lexicon.tags), of_trees=True), format)
    if file.format != "conllu" and has_morphology(lexicon.reads):
        names = ", ".join(lexicon.reads).upper()
        raise InputError(f"{source}: is not CoNLL-U, but this parser needs {names}.")
    numbers = itertools.count(1)
    for part in file.parts(CHUNK if file.format == "conllu" else _WORDS_CHUNK):
        match part:
            case Treebank():
                yield part
            case TokenTable():
                sentences = _words(part, needs_tags)
                forms = [[form for form, _ in words] for words in sentences]
                lines = ((" ".join(each), [Token(form, [form]) for form in each]) for each in forms)
                tags = (tag for words in sentences for _, tag in words)
                yield as_treebank(source, lines, numbers, tags)
            case TextStream() if needs_tags:
                raise InputError(f"{source}: is plain text, so {NO_TAGS}")
            case TextStream():
                splitter = problem.splitter or Splitter()
                tokeniser = Tokeniser(known=_AnyCase(lexicon.words), splitter=splitter)
                for typed in stream_plain_text(part, tokeniser.tokens, _WORDS_CHUNK):
                    yield as_treebank(source, typed, numbers)
            case _:
                raise InputError(
                    f"{source}: a parser reads CoNLL-U, columns or text, not JSON or rows."
                )


def _words(table: TokenTable, needs_tags: bool) -> list[list[tuple[str, str]]]:
    """The word is first and its tag last, unless a header says otherwise."""
    shape = table.shape
    word, tag = shape.find(WORD_NAMES) or 0, shape.find(_TAG_NAMES)
    tag = shape.width - 1 if tag is None else tag
    if table.lines and word == tag and needs_tags:
        raise table.error(table.lines[0], NO_TAGS)
    if table.lines and shape.width > 3 and not shape.header:
        cause = f"{shape.width} columns, but a parser reads a word and its tag, or CoNLL-U's 10."
        raise table.error(table.lines[0], cause)
    tags = [UNTAGGED] * len(table.lines) if word == tag else table.column(tag)
    return table.by_sentence(list(zip(table.column(word), tags, strict=True)))
