"""Parsing in words: a line for each word, with its number, its head's number and its relation."""

import re
from collections.abc import Sequence
from typing import Any

from ...core.envs.single import StructuredEnv
from ...language import chat
from ...language.chat import Labels, one_line
from ...language.text_task import AnswerForm, Decision
from .treebanks import UNTAGGED, checked_words

_NUMBER = re.compile(r"[0-9]{1,6}")
_MARKS = "|,.:;()[]*`\"'-"  # Around a number in a table or a list.
_CONLLU_COLUMNS = 10

_TASK = (
    "Build the sentence's dependency tree, with a stack. shift puts the next word on the stack. "
    "left RELATION pops the stack's top word, and makes the next word its head. right RELATION "
    "pops the top word, and makes the word under it its head. root RELATION makes the last "
    "remaining word the root."
)
_SWAP = " swap puts the top word back among the waiting ones, behind the next."


def describe(problem: Any, x: Sequence[Any], state: Any) -> Decision:
    """Words are numbered from 1, and the root's head is 0."""
    x = checked_words(x, "The input")

    def named(number: int) -> str:
        return f'{number} "{one_line(x[number - 1][0])}"'

    task = _TASK + _SWAP * (not problem.projective)
    rows = [
        f"{row} -> head {arc[0]}, {one_line(arc[1])}" if arc else row
        for row, arc in zip(_rows(x), state.arcs, strict=True)
    ]
    stack = ", ".join(map(named, state.stack)) or "empty"
    shown = "\n".join(["The words, and their heads so far:", *rows, f"The stack: {stack}"])
    top = f"The top word is {named(state.stack[-1])}" if state.stack else "The stack is empty"
    front = f"the next word is {named(state.front)}" if state.buffer else "no word waits"
    return Decision(task, shown, f"{top}, and {front}. Which move comes next?")


class HeadsForm(AnswerForm):
    """An answer need not be a tree. Each word's head and relation are scored on their own."""

    metric = "las"

    def __init__(self, env: StructuredEnv) -> None:
        super().__init__(env)
        self.inputs = [checked_words(x, f"Input {k}") for k, x in enumerate(self.inputs)]
        known = [*self.problem.labels, *self.problem.root_labels]
        self._labels = Labels([*known, *(arc[1] for gold in self.golds for arc in gold)])
        self._task = (
            "Parse the sentence: give each word its head and its dependency relation. "
            f"The relations are: {self._labels.listed(known)}\n"
            "Answer with one line for each word: its number, the word, its head's number and the "
            "relation, with spaces between them. The root's head is 0."
        )

    def prompt(self, index: int) -> str:
        return "\n".join([self._task, "", *_rows(self.inputs[index])])

    def answer(self, index: int) -> str:
        pairs = enumerate(zip(self.inputs[index], self.golds[index], strict=True), 1)
        return "\n".join(
            f"{number} {one_line(word[0])} {arc[0]} {self._labels.name_of[arc[1]]}"
            for number, (word, arc) in pairs
        )

    def blank(self, index: int) -> list[Any]:
        return [None] * len(self.inputs[index])

    def read(self, index: int, text: str) -> list[Any] | None:
        """If a word has several lines, the last one counts."""
        arcs = self.blank(index)
        for line in chat.lines_of(text):
            if found := next(filter(None, map(_fields, chat.endings(line))), None):
                number, head, name = found
                if 1 <= number <= len(arcs) and head <= len(arcs):
                    arcs[number - 1] = (head, self._labels.read(name) or name)
        return arcs if any(arcs) else None


answer_form = HeadsForm


def _fields(line: str) -> tuple[int, int, str] | None:
    """A word's number, its head and its relation, from a plain line, a table's row or CoNLL-U."""
    cells = line.split("\t")
    if len(cells) == _CONLLU_COLUMNS:
        fields = [cells[0], *cells[6:8]]
    else:
        fields = (line.replace("|", " ") if line.startswith("|") else line).split()
    if len(fields) < 3:
        return None
    number, head = fields[0].strip(_MARKS), fields[-2].strip(_MARKS.replace("-", ""))
    if not (_NUMBER.fullmatch(number) and _NUMBER.fullmatch(head)):
        return None
    return int(number), int(head), fields[-1]


def _rows(x: Sequence[Any]) -> list[str]:
    """Each word with its number, and with its tag if it has one."""
    return [
        f"{number} {one_line(word[0])}" + f" ({one_line(word[1])})" * (word[1] != UNTAGGED)
        for number, word in enumerate(x, 1)
    ]
