"""CoNLL-U, CoNLL-U Plus and CoNLL-X, and the dependency trees that they hold.

A file keeps its lines as they were typed, so that only the predicted fields are rewritten.
"""

import itertools
import math
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, printable
from ..files import as_text, source_name
from ..limits import MAX_TOKENS, check_length
from ..text import TextStream, read_text, split_lines
from .column_shape import Dialect, commonest, label_text, spaced

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

_NOT_A_WORD = re.compile(r"[0-9]{1,9}[-.][0-9]{1,9}")  # A multiword token or an empty node.
_FIRST_WORD = re.compile(r' *("?)(?:1|1-[0-9]+|0\.1)\1 *?([\t,;]| (?![^\t]*\t))')
_HEADER = re.compile(r'"?id"?[\t ,;]+"?form"?[\t ,;]+"?lemma', re.IGNORECASE)
_DECLARED = re.compile(r'\s*"?# *global\.columns *=([^\r\n]*)')
# Only a spreadsheet pads blank lines and comments with tabs, or doubles a lone quote.
_FROM_SHEET = re.compile(r'\t{7}|\t""""\t')
_TABS = Dialect("\t")
_SHORT = (6, 8, 9)  # CoNLL-X without its last columns. With 6, it has no parses yet.


class Token(NamedTuple):
    """A piece of a text, and the words that it stands for."""

    text: str
    words: Sequence[str]


class Written(NamedTuple):
    """A sentence as its text has it."""

    tokens: list[str]
    words: dict[int, list[str]]  # Those of each multiword token, by its index.
    glued: list[int]  # The tokens with no space after them.


@dataclass
class Sentence:
    """A sentence's words: no multiword tokens and no empty nodes."""

    name: str  # Its sent_id, or else its number.
    words: list[list[str]] = field(default_factory=list)  # The fields of each.
    lines: list[int] = field(default_factory=list)  # Each word's line in the file, from 0.
    names: Sequence[str] = FIELDS  # The file's fields.
    ranges: list[list[str]] = field(default_factory=list)  # The fields of each multiword token.

    def column(self, name: str) -> list[str]:
        """One field of every word. It is `_` if the file lacks that field."""
        if name not in self.names:
            return ["_"] * len(self.words)
        index = self.names.index(name)
        return [word[index] for word in self.words]

    def written(self) -> Written:
        """The tokens. A range that does not fit the words is left out."""
        tokens, miscs = self.column("form"), self.column("misc")
        places: dict[int, list[str]] = {}
        for fields in reversed(self.ranges):
            own = dict(zip(self.names, fields, strict=True))
            first, last = map(int, own["id"].split("-"))
            if 0 < first < last <= min(places, default=len(tokens)):
                places[first - 1] = tokens[first - 1 : last]
                tokens[first - 1 : last], miscs[first - 1 : last] = (
                    [own["form"]],
                    [own.get("misc", "")],
                )
        words, spared = {}, 0
        for first, own_words in reversed(places.items()):
            words[first - spared] = own_words
            spared += len(own_words) - 1
        return Written(
            tokens, words, [k for k, misc in enumerate(miscs) if "SpaceAfter=No" in misc]
        )


@dataclass
class Treebank:
    """Whole sentences of a file, from the line `first` on."""

    source: str
    dialect: Dialect = _TABS
    names: Sequence[str] = FIELDS
    first: int = 0
    lines: list[str] = field(default_factory=list)  # With their ends.
    sentences: list[Sentence] = field(default_factory=list)

    def error(self, sentence: Sentence, line: int, cause: str) -> InputError:
        """An error that names the file, the line (given from 0) and the sentence."""
        return InputError(f"{self.source}, line {line + 1}, sentence {sentence.name:.80}: {cause}")

    def rewritten(self, changes: Iterable[Mapping[str, Sequence[str]]]) -> str:
        """The text with, for each sentence, the named fields of its words replaced."""
        lines, width = self.lines.copy(), len(self.names)
        names = FIELDS if self.names == FIELDS[:6] else self.names
        spell = label_text if self.dialect.separator in " \t" else lambda y: as_text(label_text(y))
        for sentence, columns in zip(self.sentences, changes, strict=True):
            for name in columns.keys() - names:
                raise InputError(f"{self.source}: has no column {name.upper()} to write to.")
            indices = list(map(names.index, columns))
            for word, number, *values in zip(
                sentence.words, sentence.lines, *columns.values(), strict=True
            ):
                line = lines[number - self.first]
                body = line.rstrip("\r\n")
                as_typed = self.dialect.separator == "\t" and body.count("\t") >= width - 1
                fields = body.split("\t") if as_typed else word.copy()
                fields += ["_"] * (len(names) - len(fields))
                for index, value in zip(indices, values, strict=True):
                    fields[index] = spell(value)
                lines[number - self.first] = self._joined(fields) + line[len(body) :]
        return "".join(lines)

    def _joined(self, fields: list[str]) -> str:
        if self.dialect.separator in " \t":
            return "\t".join(fields)
        return "".join(map(self.dialect.appended, fields))[1:]


def is_conllu(stream: TextStream, short: bool = False) -> bool:
    """Whether the name or the first line says so, or the first word has an id and ten fields.

    With `short`, CoNLL-X with fewer fields counts too.
    """
    if stream.suffix in (".conllu", ".conllup") or _DECLARED.match(stream.head):
        return True
    first = _first_word(stream.head)
    if not (_FIRST_WORD.match(first) and re.search("[_A-Z]", first)):
        return False  # Ten numbers are a row of a column file.
    width = len(_names(stream)) if short and "\t" in first else len(FIELDS)
    return len(_fields(first, _dialect(first), width)) == width


def read_conllu(path: Path, encoding: str | None = None) -> Treebank:
    """A file, or standard input for `-`."""
    return parse_conllu(read_text(path, encoding), source_name(path))


def parse_conllu(text: str, source: str) -> Treebank:
    """Split a file into sentences, checking the columns and the word numbers."""
    return next(stream_conllu(TextStream.of(text, source)))


def stream_conllu(stream: TextStream, size: float = math.inf) -> Iterator[Treebank]:
    """Read a file in parts of whole sentences, each about `size` characters long."""
    dialect, names = _dialect(_first_word(stream.head)), _names(stream)
    quoted = dialect.always_quoted or bool(_FROM_SHEET.search(stream.head))
    width, id_at = len(names), names.index("id") if "id" in names else None
    treebank, count, held = Treebank(stream.source, dialect, names), 1, 0
    sentence = Sentence("1", names=names)
    for number, line in enumerate(stream.lines()):
        if held >= size and not sentence.words:
            yield treebank
            treebank, held = Treebank(stream.source, dialect, names, number), 0
        treebank.lines.append(line)
        held += len(line)
        fields = line.rstrip("\r\n").split("\t")
        if len(fields) != width or "" in fields or '"' in line or " " in line:
            fields = _fields(line, dialect, width, quoted)
        if not fields:
            if sentence.words:
                count += 1
                sentence = Sentence(str(count), names=names)
        elif fields[0].startswith("#") and (id_at == 0 or len(fields) != width):
            key, _, value = fields[0][1:].partition("=")
            if key.strip() == "sent_id" and value.strip():
                sentence.name = value.strip()
        elif fault := _fault(fields, names, id_at, len(sentence.words) + 1):
            if sentence.words or not _HEADER.match(line):
                raise treebank.error(sentence, number, fault)
        elif id_at is None or fields[id_at].isdigit():
            if not sentence.words:
                treebank.sentences.append(sentence)
            sentence.words.append(fields)
            sentence.lines.append(number)
            if len(sentence.words) > MAX_TOKENS:
                check_length(len(sentence.words), f"{stream.source}, line {sentence.lines[0] + 1}")
        elif "-" in fields[id_at]:
            sentence.ranges.append(fields)
    yield treebank


def as_treebank(
    source: str,
    sentences: Iterable[tuple[str, Sequence[Token]]],
    numbers: Iterator[int],
    tags: Iterable[str] = (),
) -> Treebank:
    """CoNLL-U for sentences, each given as its text and its tokens, which occur there in order.

    `numbers` gives each one's `sent_id`, and `tags` each word's UPOS.
    """
    treebank, tags = Treebank(source), iter(tags)
    for (typed, tokens), number in zip(sentences, numbers, strict=False):
        sentence, end = Sentence(str(number)), 0
        treebank.lines += [f"# sent_id = {number}\n", f"# text = {_one_line(typed)}\n"]
        for text, words in tokens:
            end, first = typed.index(text, end) + len(text), len(sentence.words) + 1
            misc = "SpaceAfter=No" if typed[end : end + 1].strip() else "_"
            if len(words) > 1:
                fields = [f"{first}-{first + len(words) - 1}", _one_line(text), *"_______", misc]
                treebank.lines.append("\t".join(fields) + "\n")
                misc = "_"
            for k, word in enumerate(words, first):
                tag = label_text(next(tags, "_"))
                fields = [str(k), _one_line(word) or "_", "_", tag, *"_____", misc]
                sentence.words.append(fields)
                sentence.lines.append(len(treebank.lines))
                treebank.lines.append("\t".join(fields) + "\n")
        treebank.sentences.append(sentence)
        treebank.lines.append("\n")
    return treebank


def _one_line(text: str) -> str:
    """Spaces stay as typed. A tab or a line break would end the field, so it becomes a space."""
    return printable(re.sub(r"[\t-\r\x1c-\x1f\x85\u2028\u2029]", " ", text).strip())


def _names(stream: TextStream) -> Sequence[str]:
    """The file's fields: those that it declares, or else as many of the ten as its words have."""
    if declared := _DECLARED.match(stream.head):
        names = tuple(re.findall(r'[^\s,;"]+', declared[1].lower()))
        if "form" not in names:
            raise InputError(f"{stream.source}, line 1: global.columns names no FORM.")
        return names
    dialect = _dialect(_first_word(stream.head))
    words = itertools.islice(filter(re.compile(r' *"?[0-9]').match, split_lines(stream.head)), 100)
    width, _ = commonest(len(dialect.cells(line)) for line in words)
    if width >= 12:
        raise InputError(
            f"{stream.source}: has {width} columns, as CoNLL-2009 does, but CoNLL-U has 10. Name "
            "them in a first line such as: # global.columns = ID FORM LEMMA PLEMMA UPOS ..."
        )
    return FIELDS[:width] if width in _SHORT else FIELDS


def _first_word(head: str) -> str:
    lines = (line for line in split_lines(head) if line.strip().strip(",;"))
    return next((x for x in lines if x.lstrip(' "')[:1] != "#" and not _HEADER.match(x)), "")


def _dialect(first_word: str) -> Dialect:
    found = _FIRST_WORD.match(first_word)
    return Dialect(found[2], bool(found[1])) if found else _TABS


def _fields(line: str, dialect: Dialect, width: int, quoted: bool = True) -> list[str]:
    """A line's fields, even if an editor turned its tabs into spaces. A comment may be just one.

    Between tabs, quotes are part of a field unless the file is `quoted` as by a spreadsheet.
    """
    fields = line.rstrip("\r\n").split("\t")
    is_word = len(fields) == width > 1 and all(fields)
    if dialect.separator in " \t" and line.lstrip(" ").startswith("#") and not is_word:
        return [line.lstrip(" ")]
    if len(fields) == width and line.strip():
        fields = [each.strip(" ") or each for each in fields]
        return list(map(dialect.unquoted, fields)) if quoted else fields
    fields = (_TABS if dialect.separator == " " else dialect).cells(line)
    if 0 < len(fields) < width and dialect.separator in " \t":
        for other in spaced(line), re.split(r"[ \t]{2,}|\t", line.strip()):
            if len(other) == width and (len(fields) == 1 or dialect.separator == " "):
                return other
    return fields


def _fault(fields: list[str], names: Sequence[str], id_at: int | None, expected: int) -> str | None:
    if len(fields) != len(names):
        whose = "CoNLL-U" if names == FIELDS else "this file"
        return f"{len(fields)} tab-separated columns, but {whose} has {len(names)}."
    found = str(expected) if id_at is None else fields[id_at]
    if found != str(expected) and not _NOT_A_WORD.fullmatch(found):
        hint = " Is a blank line missing?" if found == "1" else ""
        return f"the id is {found!r:.40}, but word {expected} comes next.{hint}"
    if "" in fields:
        return f"the {names[fields.index('')].upper()} column is empty. Write _ for no value."
    return None


# A word's (head, label). Words are numbered from 1, and the head 0 is the root.
Arc = tuple[int, str]


def tree_fault(heads: Sequence[Any]) -> tuple[int, str] | None:
    """If the heads do not form a tree or a forest: the index of a word at fault, and the reason."""
    for index, head in enumerate(heads):
        if not isinstance(head, int | numbers.Integral) or isinstance(head, bool):
            return index, f"the head is {head!r:.40}, but a word's number, or 0, is needed."
        if not 0 <= int(head) <= len(heads):
            return index, f"the head {head} is out of range: the last word is {len(heads)}."
    visitor = [-1] + [0] * len(heads)  # The first word whose way to the root passed here.
    for start in range(1, len(heads) + 1):
        word, path = start, []
        while not visitor[word]:
            visitor[word] = start
            path.append(word)
            word = heads[word - 1]
        if visitor[word] == start:
            cycle = [*map(str, path[path.index(word) :]), str(word)]
            shown = " -> ".join(cycle if len(cycle) < 10 else [*cycle[:8], "...", cycle[-1]])
            return word - 1, f"the heads form a cycle: {shown}."
    return None


def is_projective(heads: Sequence[int]) -> bool:
    """Whether there is one root, and no two arcs cross, the root's included."""
    return list(heads).count(0) <= 1 and projective_ranks(heads) == [*range(1, len(heads) + 1)]


def projective_ranks(heads: Sequence[int]) -> list[int]:
    """Each word's place, from 1, in an order in which no arcs cross.

    Each subtree is kept together, and a word and its children stay in the sentence's order. So the
    words of a projective tree keep their places.
    """
    families: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        families[word].append(-word)  # The word itself, as opposed to its subtree.
        families[head].append(word)
    ranks, placed, waiting = [0] * len(heads), 0, [0]
    while waiting:
        if (word := waiting.pop()) >= 0:
            waiting += reversed(families[word])
        else:
            placed += 1
            ranks[-word - 1] = placed
    return ranks


def read_arcs(treebank: Treebank, sentence: Sentence) -> list[Arc]:
    """A sentence's HEAD and DEPREL columns, checked."""
    heads: list[Any] = [
        int(head)
        if head.isascii() and head.removeprefix("-").isdigit() and len(head) < 10
        else head
        for head in sentence.column("head")
    ]
    if fault := tree_fault(heads):
        cause = fault[1] + " Is the file not parsed yet?" * (set(heads) == {"_"})
        raise treebank.error(sentence, sentence.lines[fault[0]], cause)
    return list(zip(heads, sentence.column("deprel"), strict=True))
