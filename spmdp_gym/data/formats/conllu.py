"""CoNLL-U, read so that it can be written back with only the predicted fields changed."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import InputError
from ..files import source_name
from ..limits import MAX_TOKENS, check_length
from ..text import TextStream, read_text, split_lines
from .cells import Dialect, spaced

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")  # A multiword token or an empty node.
_FIRST_WORD = re.compile(r' *("?)(?:1|1-[0-9]+|0\.1)\1 *?([\t,;]| (?![^\t]*\t))')
_HEADER = re.compile(r'"?id"?[\t ,;]+"?form"?[\t ,;]+"?lemma', re.IGNORECASE)
_TABS = Dialect("\t")


@dataclass
class Sentence:
    """A sentence's words: no multiword tokens and no empty nodes."""

    name: str  # Its sent_id, or else its number.
    words: list[list[str]] = field(default_factory=list)  # The ten fields of each.
    lines: list[int] = field(default_factory=list)  # Each word's line in the file, from 0.

    def column(self, name: str) -> list[str]:
        """One field of every word."""
        index = FIELDS.index(name)
        return [word[index] for word in self.words]


@dataclass
class Treebank:
    """Whole sentences of a file, from the line `first` on."""

    source: str
    dialect: Dialect = _TABS
    first: int = 0
    lines: list[str] = field(default_factory=list)  # With their ends.
    sentences: list[Sentence] = field(default_factory=list)

    def error(self, sentence: Sentence, line: int, cause: str) -> InputError:
        """An error that names the file, the line (given from 0) and the sentence."""
        return InputError(f"{self.source}, line {line + 1}, sentence {sentence.name:.80}: {cause}")

    def rewritten(self, changes: Iterable[Mapping[str, Sequence[str]]]) -> str:
        """The text with, for each sentence, the named fields of its words replaced."""
        lines = self.lines.copy()
        for sentence, columns in zip(self.sentences, changes, strict=True):
            indices = list(map(FIELDS.index, columns))
            for word, number, *values in zip(
                sentence.words, sentence.lines, *columns.values(), strict=True
            ):
                line = lines[number - self.first]
                body = line.rstrip("\r\n")
                as_typed = self.dialect.separator == "\t" and body.count("\t") >= 9
                fields = body.split("\t") if as_typed else word.copy()
                for index, value in zip(indices, values, strict=True):
                    fields[index] = value
                lines[number - self.first] = self._joined(fields) + line[len(body) :]
        return "".join(lines)

    def _joined(self, fields: list[str]) -> str:
        if self.dialect.separator in " \t":
            return "\t".join(fields)
        return "".join(map(self.dialect.appended, fields))[1:]


def is_conllu(stream: TextStream) -> bool:
    """Whether the name says so, or the first word line has an id and ten fields."""
    if stream.source.lower().removesuffix(".gz").endswith(".conllu"):
        return True
    first = _first_word(stream.head)
    is_word = _FIRST_WORD.match(first) and len(_fields(first, _dialect(first))) == 10
    return bool(is_word and re.search("[_A-Z]", first))  # Ten numbers are a row of a column file.


def read_conllu(path: Path, encoding: str | None = None) -> Treebank:
    """A file, or standard input for `-`."""
    return parse_conllu(read_text(path, encoding), source_name(path))


def parse_conllu(text: str, source: str) -> Treebank:
    """Split a file into sentences, checking the columns and the word numbers."""
    return next(stream_conllu(TextStream.of(text, source)))


def stream_conllu(stream: TextStream, size: float = math.inf) -> Iterator[Treebank]:
    """Read a file in parts of whole sentences, each about `size` characters long."""
    dialect = _dialect(_first_word(stream.head))
    treebank, sentence, count, held = Treebank(stream.source, dialect), Sentence("1"), 1, 0
    for number, line in enumerate(stream.lines()):
        if held >= size and not sentence.words:
            yield treebank
            treebank, held = Treebank(stream.source, dialect, number), 0
        treebank.lines.append(line)
        held += len(line)
        fields = line.rstrip("\r\n").split("\t")
        if len(fields) != 10 or "" in fields or '"' in line or " " in line:
            fields = _fields(line, dialect)
        if not fields:
            if sentence.words:
                count += 1
                sentence = Sentence(str(count))
        elif fields[0].startswith("#"):
            key, _, value = fields[0][1:].partition("=")
            if key.strip() == "sent_id" and value.strip():
                sentence.name = value.strip()
        elif fault := _fault(fields, len(sentence.words) + 1):
            if sentence.words or not _HEADER.match(line):
                raise treebank.error(sentence, number, fault)
        elif fields[0].isdigit():
            if not sentence.words:
                treebank.sentences.append(sentence)
            sentence.words.append(fields)
            sentence.lines.append(number)
            if len(sentence.words) > MAX_TOKENS:
                check_length(len(sentence.words), f"{stream.source}, line {sentence.lines[0] + 1}")
    yield treebank


def as_treebank(source: str, sentences: Iterable[Sequence[tuple[str, str]]]) -> Treebank:
    """Sentences of (form, tag) pairs, with `_` in every other field."""
    lines = []
    for words in sentences:
        lines += [f"{k}\t{w}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n" for k, (w, tag) in enumerate(words, 1)]
        lines.append("\n")
    return parse_conllu("".join(lines), source)


def _first_word(head: str) -> str:
    lines = (line for line in split_lines(head) if line.strip().strip(",;"))
    return next((x for x in lines if x.lstrip(' "')[:1] != "#" and not _HEADER.match(x)), "")


def _dialect(first_word: str) -> Dialect:
    found = _FIRST_WORD.match(first_word)
    return Dialect(found[2], bool(found[1])) if found else _TABS


def _fields(line: str, dialect: Dialect) -> list[str]:
    """A line's fields, even if an editor turned its tabs into spaces. A comment may be just one."""
    if dialect.separator in " \t" and line.lstrip(" ").startswith("#"):
        return [line.lstrip(" ")]
    if len(fields := line.rstrip("\r\n").split("\t")) == 10 and line.strip():
        return [dialect.unquoted(each.strip(" ") or each) for each in fields]
    fields = (_TABS if dialect.separator == " " else dialect).cells(line)
    if 0 < len(fields) < 10 and dialect.separator in " \t":
        for other in spaced(line), re.split(r"[ \t]{2,}|\t", line.strip()):
            if len(other) == 10 and (len(fields) == 1 or dialect.separator == " "):
                return other
    return fields


def _fault(fields: list[str], expected: int) -> str | None:
    if len(fields) != 10:
        return f"{len(fields)} tab-separated columns, but CoNLL-U has 10."
    if fields[0] != str(expected) and not _NOT_A_WORD.fullmatch(fields[0]):
        hint = " Is a blank line missing?" if fields[0] == "1" else ""
        return f"the id is {fields[0]!r:.40}, but word {expected} comes next.{hint}"
    if "" in fields:
        return f"the {FIELDS[fields.index('')].upper()} column is empty. Write _ for no value."
    return None
