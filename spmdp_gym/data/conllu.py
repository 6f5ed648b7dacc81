"""CoNLL-U, read so that it can be written back with only the predicted fields changed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from .files import source_name
from .text import read_text, split_lines

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")  # A multiword token or an empty node.
_FIRST_WORD = re.compile(r"^(?:1|1-[0-9]+|0\.1)\t", re.MULTILINE)


@dataclass
class Sentence:
    """A sentence's words: no multiword tokens and no empty nodes."""

    name: str  # Its sent_id, or else its number.
    words: list[list[str]] = field(default_factory=list)  # The ten fields of each.
    lines: list[int] = field(default_factory=list)  # Each word's line, from 0.

    def column(self, name: str) -> list[str]:
        """One field of every word."""
        index = FIELDS.index(name)
        return [word[index] for word in self.words]


@dataclass
class Treebank:
    """A whole file."""

    source: str
    lines: list[str]  # With their ends.
    sentences: list[Sentence]

    def error(self, sentence: Sentence, line: int, cause: str) -> InputError:
        """An error that names the file, the line (given from 0) and the sentence."""
        return InputError(f"{self.source}, line {line + 1}, sentence {sentence.name}: {cause}")

    def rewritten(self, changes: Sequence[Mapping[str, Sequence[str]]]) -> str:
        """The file's text with, for each sentence, the named fields of its words replaced."""
        lines = self.lines.copy()
        for sentence, columns in zip(self.sentences, changes, strict=True):
            for name, values in columns.items():
                index = FIELDS.index(name)
                for line, value in zip(sentence.lines, values, strict=True):
                    body = lines[line].rstrip("\r\n")
                    fields = body.split("\t")
                    fields[index] = value
                    lines[line] = "\t".join(fields) + lines[line][len(body) :]
        return "".join(lines)


def is_conllu(text: str, source: str) -> bool:
    """Whether the name says so, or the first word line has an id and ten fields."""
    if source.lower().removesuffix(".gz").endswith(".conllu"):
        return True
    lines = (line for line in split_lines(text[:100_000]) if line.strip())
    first = next((line for line in lines if not line.startswith("#")), "")
    fields = first.split("\t")
    # Ten numbers are a row of a column file.
    return len(fields) == 10 and bool(_FIRST_WORD.match(first)) and bool(re.search("[_A-Z]", first))


def read_conllu(path: Path) -> Treebank:
    """A file, or standard input for `-`."""
    return parse_conllu(read_text(path), source_name(path))


def parse_conllu(text: str, source: str) -> Treebank:
    """Split a file into sentences, checking the columns and the word numbers."""
    treebank = Treebank(source, split_lines(text), [])
    sentence = Sentence("1")
    for number, line in enumerate([*treebank.lines, ""]):
        if not line.strip():
            if sentence.words:
                treebank.sentences.append(sentence)
                sentence = Sentence(str(len(treebank.sentences) + 1))
        elif line.startswith("#"):
            key, _, value = line[1:].partition("=")
            if key.strip() == "sent_id" and value.strip():
                sentence.name = value.strip()
        else:
            fields = line.rstrip("\r\n").rstrip("\t").split("\t")
            if fault := _fault(fields, len(sentence.words) + 1):
                raise treebank.error(sentence, number, fault)
            if fields[0].isdigit():
                sentence.words.append(fields)
                sentence.lines.append(number)
    return treebank


def _fault(fields: list[str], expected: int) -> str | None:
    if len(fields) != 10:
        return f"{len(fields)} tab-separated columns, but CoNLL-U has 10."
    if fields[0] != str(expected) and not _NOT_A_WORD.fullmatch(fields[0]):
        hint = " Is a blank line missing?" if fields[0] == "1" else ""
        return f"the id is {fields[0]!r}, but word {expected} comes next.{hint}"
    if "" in fields:
        return f"the {FIELDS[fields.index('')].upper()} column is empty. Write _ for no value."
    return None
