"""Finds the answer in what a chat model writes: after its reasoning, in tags, fences or quotes."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from ..errors import printable

T = TypeVar("T")

# How the common reasoning models end their reasoning, and the tags that they put an answer in.
_THOUGHT_ENDS = (
    "</think>",
    "</thinking>",
    "</thought>",
    "</reasoning>",
    "[/THINK]",
    "<|end_of_thought|>",
    "<|channel|>final<|message|>",
)
_ANSWER_TAGS = ("answer", "final_answer", "solution", "output", "response")
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>")  # Such as `<|im_end|>` or `<|begin_of_box|>`.
_BOX = re.compile(r'\\boxed\s?\{(?!\s{0,9}"[^"]{0,200}":)')  # Unless the brace opens a JSON object.
_LATEX = {
    r"\\begin\{\w+\}(?:\{[lcr|]+\})?|\\end\{\w+\}|\\\\": "\n",
    r"\\(?:text|math)\w{0,4}\{((?:\\.|[^{}\\])*)\}": r"\1",
    r"\\q?quad\b|\\[ ,;:]": " ",
    r"\\([{}_&%$#])": r"\1",
}

_FENCE = re.compile(r"(?:```|~~~)[\w+-]*|</?answer>")
_LEAD_IN = re.compile(
    r"(?:[:=]|\bis\b|\bbe\b|\bchoose\b|->|→)[*_]*\s+|(?:answer|action|label)[:=][*_]*\s*", re.I
)
_BULLET = re.compile(r"(?:[-*•]|[0-9]{1,5}[.):]?)\s+")
_TAGS = re.compile(r"</?(?:answer|action|label)>|\\boxed", re.I)
_OPENING, _CLOSING = " \t`'\"*_“‘([{<$", " \t`'\"*_”’)]}>$.!,;。"  # noqa: RUF001
_SPARE = 10_000  # An answer may be this long, plus four times its prompt and its gold answer.
_MOST_MARKS = 6  # Around one name.
_MOST_TRIES = 100  # Of places where JSON might begin.


def final_answers(text: str, prompt: str, gold: str, spare: int = _SPARE) -> Iterator[str]:
    """Where the answer may be, the likeliest first: in a box, in tags, or after the reasoning.

    A mark that the `prompt` or the `gold` answer has, such as an XML element named `answer`, is
    taken for data. Text that is far longer than those two, even with `spare`, is no answer.
    """
    data = prompt + gold
    longest = spare + 4 * len(data)
    for end in _THOUGHT_ENDS:
        text = text if end in data else text.rpartition(end)[2]
    text = text[-2 * longest :]  # Which bounds the time that the searches take.
    text = _SPECIAL_TOKEN.sub(lambda token: token[0] if token[0] in data else "\n", text)
    tagged = next(filter(None, (_in_tags(text, tag, data, gold) for tag in _ANSWER_TAGS)), "")
    boxed = "" if "\\boxed" in data else _in_box(tagged or text)
    if "\\" not in gold:
        boxed = _without_latex(boxed)
    return (each for each in (boxed, tagged, text) if 0 < len(each) <= longest)


def _in_tags(text: str, name: str, data: str, gold: str) -> str:
    """What the last pair of these tags holds. Either tag may be missing: the opening one can be
    the prompt's last word, and the closing one is often the sequence that stops generation."""
    opening, closing = (re.compile(f"<{slash}{name}>", re.I) for slash in ("", "/"))
    starts, stops = list(opening.finditer(text)), list(closing.finditer(text))
    if (element := re.compile(rf"</?{name}[\s/>]", re.I)).search(data):
        # The data has such elements too. So a wrapper is one pair more, that opens a line.
        is_extra = starts and stops and len(element.findall(text)) > len(element.findall(gold))
        if not is_extra or text[: starts[0].start()].rpartition("\n")[2].strip():
            return ""
        return text[starts[0].end() : stops[-1].start()]
    stop = stops[-1].start() if stops else len(text)
    start = max((tag.end() for tag in starts if tag.end() <= stop), default=0)
    return text[start:stop] if starts or stops else ""


def _in_box(text: str) -> str:
    """What LaTeX's last `\\boxed{...}` holds. Boxes in a row are the lines of one answer."""
    _, *boxes = _BOX.split(re.sub(r"\}[\s$,]{0,9}\\boxed\{", "\n", text))
    inside, depth = boxes[-1] if boxes else "", 1
    for brace in re.finditer(r"\\.|[{}]", inside):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return inside[: brace.start()]
    return inside


def _without_latex(text: str) -> str:
    if "\\begin{" in text:
        text = re.sub(r"(?<!\\)&", " ", text)  # It parts an array's columns.
    for command, plain in _LATEX.items():
        text = re.sub(command, plain, text)
    return text


def one_line(value: Any) -> str:
    """A word or a label as a prompt shows it: on one line, and never blank."""
    return " ".join(printable(str(value)).split()) or "(blank)"


def lines_of(text: str) -> list[str]:
    """The lines that are not blank, without a code fence or `<answer>` tags around them."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    return [line for line in lines if not _FENCE.fullmatch(line)] or lines


def endings(line: str) -> Iterator[str]:
    """The line, and then what follows a bullet or each lead-in, such as `Answer:` or `It is`."""
    yield line
    if (untagged := _TAGS.sub("", line).strip()) != line:
        yield (line := untagged)
    if bullet := _BULLET.match(line):
        yield line[bullet.end() :]
    for found in itertools.islice(_LEAD_IN.finditer(line), _MOST_MARKS):
        yield line[found.end() :]


def without_marks(text: str) -> Iterator[str]:
    """The text, and then with more and more of the quotes and marks around it taken off.

    They come off one at a time, since a name may itself be a mark, as the tag `.` is.
    """
    left = min(len(text) - len(text.lstrip(_OPENING)), _MOST_MARKS)
    right = min(len(text) - len(text.rstrip(_CLOSING)), _MOST_MARKS)
    for start, cut in sorted(itertools.product(range(left + 1), range(right + 1)), key=sum):
        if start + cut < len(text):
            yield text[start : len(text) - cut]


def says(text: str, phrase: str) -> bool:
    """Whether the first or the last line is this phrase, which is in lower case."""
    lines = lines_of(text.lower())
    return any(phrase in without_marks(end) for x in lines[:1] + lines[-1:] for end in endings(x))


def json_in(text: str, kind: type) -> Any:
    """The longest JSON value of this kind, `dict` or `list`, that stands in the text, or None."""
    best, size, at = None, 0, 0
    for _ in range(_MOST_TRIES):
        if not (opening := re.compile(r"[\[{]").search(text, at)):
            break
        try:
            value, at = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            at = max(error.pos, opening.end())  # A part of a broken value is no answer.
            continue
        except (RecursionError, ValueError):  # Too deep, or a number with too many digits.
            break
        if isinstance(value, kind) and at - opening.start() >= size:
            best, size = value, at - opening.start()
    return best


class Names(Generic[T]):
    """Finds what a name stands for. Its case may differ, if only one name then matches."""

    def __init__(self, meanings: Mapping[str, T]) -> None:
        self.meanings = meanings
        self._folded: dict[str, list[str]] = {}
        for name in meanings:
            self._folded.setdefault(name.casefold(), []).append(name)

    def first(self, readings: Iterable[str]) -> str | None:
        """The name that the earliest of these readings spells, or None."""
        for reading in readings:
            if reading in self.meanings:
                return reading
            if len(alike := self._folded.get(reading.casefold(), [])) == 1:
                return alike[0]
        return None


class Labels(Names[Any]):
    """Gives each label a name of its own that has no spaces, so that it can end a line."""

    def __init__(self, labels: Iterable[Any]) -> None:
        self.name_of: dict[Any, str] = {}
        meanings: dict[str, Any] = {}
        for label in dict.fromkeys(labels):
            name = plain = one_line(label).replace(" ", "_")
            count = 1
            while name in meanings:
                count += 1
                name = f"{plain}#{count}"
            meanings[name], self.name_of[label] = label, name
        super().__init__(meanings)

    def listed(self, labels: Iterable[Any]) -> str:
        """These labels' names, for a prompt."""
        return " ".join(self.name_of[label] for label in dict.fromkeys(labels))

    def read(self, text: str) -> Any:
        """The label that the text names, or None."""
        name = self.first(without_marks(text))
        return None if name is None else self.meanings[name]
