"""Labelling in words, for language models.

For labelled tokens, an answer has a line for each token. For texts with spans, it is a JSON list
that quotes each span.
"""

import difflib
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core.envs.single import StructuredEnv
from ...errors import InputError, printable
from ...language import chat
from ...language.chat import Labels, Names, one_line
from ...language.text_task import AnswerForm, Decision
from .batch import Progress
from .features.words import TextContent
from .problem import LabellingProblem
from .spans.schemes import Span, TextLabels, entity_types, marks_spans, span_tag, spans

_JOINS = " \t:=|/,->→*"  # What a model puts between a word and its label.
_ROLES = {
    "B": "begins one",
    "I": "is inside one",
    "E": "ends one",
    "S": "is a whole one",
    "O": "is outside them",
}
_WINDOW = 200  # A decision shows this many words on each side.


def describe(problem: LabellingProblem, x: Any, state: Progress) -> Decision:
    """Words are numbered from 0, as the actions of a free order are."""
    labels, focus = state
    noun = "word" if isinstance(problem.content, TextContent) else "element"
    task = f"Give each {noun} of the sequence a label, one {noun} at a time.{_scheme(problem)}"
    if noun == "word":
        first, stop = (0, len(x)) if focus is None else (focus - _WINDOW, focus + _WINDOW + 1)
        rows = [
            f"{k} {_token(problem, x[k])} -> {'?' if labels[k] is None else one_line(labels[k])}"
            for k in range(max(first, 0), min(stop, len(x)))
        ]
        shown = "\n".join(["The words, and their labels so far:", *rows])
    else:
        shown = problem.show(x, state)
    if focus is None:
        return Decision(task, shown, f"Choose any unlabelled {noun}'s number, and its label.")
    which = f'"{_word(x[focus])}"' if noun == "word" else "counted from 0"
    return Decision(task, shown, f"What is the label of {noun} {focus}, {which}?")


def answer_form(env: Any) -> AnswerForm:
    """Only text has one."""
    if not isinstance(env.problem.content, TextContent):
        raise InputError(
            f"TextTask needs words to label, but these inputs are {env.problem.content.kind}, "
            "which have no text form. TextObservation plays any task, one action at a time."
        )
    of_texts = all(isinstance(gold, TextLabels) for gold in env.examples.golds)
    return SpanForm(env) if of_texts else TokenForm(env)


class TokenForm(AnswerForm):
    """An answer has a line `word LABEL` for each token. A word that it leaves out is wrong."""

    def __init__(self, env: StructuredEnv) -> None:
        super().__init__(env)
        # A label that training lacks can be written, although no prompt lists it.
        self._labels = Labels(itertools.chain(self.problem.labels, *self.golds))
        self.metric = "span_f1" if marks_spans(self.problem.labels) else "accuracy"
        self._task = (
            f"Label each word. The labels are: {self._labels.listed(self.problem.labels)}\n"
            "Answer with one line for each word: the word, a space and its label."
            + _scheme(self.problem)
        )

    def prompt(self, index: int) -> str:
        return "\n".join([self._task, "", *(_token(self.problem, t) for t in self.inputs[index])])

    def answer(self, index: int) -> str:
        pairs = zip(self.inputs[index], self.golds[index], strict=True)
        return "\n".join(f"{_word(token)} {self._labels.name_of[y]}" for token, y in pairs)

    def blank(self, index: int) -> list[Any]:
        return [None] * len(self.inputs[index])

    def read(self, index: int, text: str) -> list[Any] | None:
        words, lines = list(map(_word, self.inputs[index])), chat.lines_of(text)
        known = Names(dict.fromkeys(words))
        pairs = [pair for line in lines if (pair := self._pair(line, known))]
        if len(pairs) < len(words):  # Perhaps all on one line, as `Ada/PER left/O`.
            inline = [pair for item in text.split() if (pair := self._pair(item, known))]
            pairs = max(pairs, inline, key=len)
        if len(pairs) < len(words) and (alone := self._labels_alone(lines, len(words))):
            return alone
        output, written = self.blank(index), [word for word, _ in pairs]
        for ours, theirs in _matches(words, written):
            output[ours] = pairs[theirs][1]
        return output if pairs else None

    def score(self, index: int, output: Any, metric: str) -> float:
        if metric == "span_f1" and not spans(self.golds[index]):  # F1 would be 0 / 0.
            return float(not spans(output))
        return super().score(index, output, metric)

    def _pair(self, line: str, words: Names[None]) -> tuple[str, Any] | None:
        """The word and the label of a line such as `Ada PER`, `2. Ada: PER` or `| Ada | PER |`."""
        for left, right in _splits(line):
            if (label := self._labels.read(right)) is not None:
                bare = left.strip(_JOINS)
                forms = (left, left.removesuffix(":"), bare, bare.rpartition(" (")[0])
                ends = (end for form in forms for end in chat.endings(form))
                if word := words.first(x for end in ends for x in chat.without_marks(end)):
                    return word, label
        return None

    def _labels_alone(self, lines: list[str], count: int) -> list[Any] | None:
        """The labels of an answer that has one for each word, and no words."""
        for text in (" ".join(lines), *lines[-1:], " ".join(lines[1:])):
            for end in chat.endings(text):
                if len(items := re.split(r",?\s+|(?<=\w),", end)) == count:
                    labels = list(map(self._labels.read, items))
                    if None not in labels:
                        return labels
        return None


def _splits(line: str) -> Iterator[tuple[str, str]]:
    """The places where a line's label may begin, the likeliest first."""
    for text in dict.fromkeys([line, line.strip("| \t")]):
        if len(fields := text.rsplit(None, 1)) == 2:
            yield " ".join(fields[0].split()), fields[1]
    for mark in "/:=|":
        left, _, right = line.rpartition(mark)
        if left:
            yield left, right


def _matches(words: list[str], written: list[str]) -> Iterator[tuple[int, int]]:
    """Pairs each word with its line, where lines are missing or extra."""
    if written[: len(words)] == words[: len(written)]:
        yield from ((k, k) for k in range(min(len(words), len(written))))
        return
    matcher = difflib.SequenceMatcher(None, words, written[: 2 * len(words) + 10])
    for ours, theirs, size in matcher.get_matching_blocks():
        yield from ((ours + k, theirs + k) for k in range(size))


def _word(token: Any) -> str:
    return one_line(token if isinstance(token, str) else token[0])


def _token(problem: Any, token: Any) -> str:
    """A word, with the other columns that the features read."""
    others = () if isinstance(token, str) else token[1 : problem.content.columns]
    return f"{_word(token)} ({', '.join(map(one_line, others))})" if len(others) else _word(token)


def _scheme(problem: LabellingProblem) -> str:
    """A sentence on labels such as `B-PER`, after a space. Other labels need none."""
    if not marks_spans(problem.labels):
        return ""
    examples = {span_tag(label).role: one_line(label) for label in reversed(problem.labels)}
    told = (f"{examples[role]} {does}" for role, does in _ROLES.items() if role in examples)
    return f" The labels mark spans. For example, {', '.join(told)}."


Place = tuple[int, int]  # (start, stop) in the user's text.


class _Passage:
    """One sequence of a text, with single spaces, and where its characters stand in the text."""

    def __init__(self, words: Sequence[str], offsets: Sequence[Place]) -> None:
        shown: list[str] = []
        self._places: list[int] = []
        for k, (word, (start, _)) in enumerate(zip(words, offsets, strict=True)):
            gap = " " * (k > 0 and start > offsets[k - 1][1])
            for at, character in enumerate(gap + word.lstrip(" "), start - len(gap)):
                shown.append(printable(character))
                self._places += [at] * len(shown[-1])
        self.text = "".join(shown)
        self._starts, self._stops = ({place[side] for place in offsets} for side in (0, 1))
        self._found: dict[str, list[Place]] = {}

    def quote(self, start: int, stop: int) -> str:
        """What the prompt shows of this part of the text."""
        pairs = zip(self.text, self._places, strict=True)
        return "".join(character for character, at in pairs if start <= at < stop).strip()

    def find(self, quote: str) -> list[Place]:
        """Where the quote occurs: first as whole words, and then inside words."""
        if quote not in self._found:
            starts = re.finditer(f"(?={re.escape(quote)})", self.text) if quote else ()
            at, last = self._places, len(quote) - 1
            places = dict.fromkeys((at[m.start()], at[m.start() + last] + 1) for m in starts)
            self._found[quote] = sorted(
                places, key=lambda place: not (place[0] in self._starts and place[1] in self._stops)
            )
        return self._found[quote]

    def meant(self, quote: str, before: set[Place]) -> Place | None:
        """A quote with no number means its first occurrence that no earlier item took."""
        return next((place for place in self.find(quote) if place not in before), None)


class SpanForm(AnswerForm):
    """An output is a set of spans in characters, so it may have nested ones, as the gold may."""

    metric = "span_f1"

    def __init__(self, env: StructuredEnv) -> None:
        super().__init__(env)
        known = sorted(entity_types(self.problem.labels))
        others = sorted({kind for gold in self.golds for _, _, kind in gold.spans})
        self._labels = chat.Labels([*known, *others])
        self._task = (
            f"Find the spans of these types in the text: {self._labels.listed(known)}\n"
            'Answer with a JSON list of {"text": the span, copied exactly, "label": its type}, '
            "or with [] if there is none. If you mean only a later occurrence of the same words, "
            'such as the second, add "occurrence": 2.'
        )

    def prompt(self, index: int) -> str:
        return f"{self._task}\n\n{self._passage(index).text}"

    def answer(self, index: int) -> str:
        passage, items, taken = self._passage(index), [], set[Place]()
        for start, stop, kind in sorted(self.golds[index].spans):
            quote, place = passage.quote(start, stop), (start, stop)
            item: dict[str, Any] = {"text": quote, "label": self._labels.name_of[kind]}
            if place in passage.find(quote):  # Unless it runs on into the next sequence.
                if passage.meant(quote, taken) != place:
                    item["occurrence"] = passage.find(quote).index(place) + 1
                items.append(item)
                taken.add(place)
        return json.dumps(items, ensure_ascii=False)

    def blank(self, index: int) -> set[Span]:
        return set()

    def read(self, index: int, text: str) -> set[Span] | None:
        items = chat.json_in(text, list)
        if items is None and (wrapped := chat.json_in(text, dict)):  # As {"entities": [...]}.
            items = next((x for x in wrapped.values() if isinstance(x, list)), [wrapped])
        if items is None or not all(isinstance(item, Mapping) for item in items):
            return None
        passage, found, taken = self._passage(index), set[Span](), set[Place]()
        for number, item in enumerate(items, 1):
            quote, label = item.get("text"), item.get("label", item.get("type"))
            kind = self._labels.read(chat.one_line(label).replace(" ", "_"))
            quote = " ".join(quote.split()) if isinstance(quote, str) else ""
            places, wanted = passage.find(quote), item.get("occurrence")
            is_numbered = isinstance(wanted, int) and 1 <= wanted <= len(places)
            place = places[wanted - 1] if is_numbered else passage.meant(quote, taken)
            if place is None or kind is None:
                found.add((-number, 0, ""))  # A wrong span, which is in no text.
            else:
                found.add((*place, kind))
                taken.add(place)
        return found

    def metrics(self, outputs: Sequence[Any], indices: Sequence[int]) -> dict[str, float]:
        pairs = [(y, self.golds[index].spans) for y, index in zip(outputs, indices, strict=True)]
        total = sum(len(ours) + len(theirs) for ours, theirs in pairs)
        return {"span_f1": 200 * sum(len(ours & theirs) for ours, theirs in pairs) / max(1, total)}

    def score(self, index: int, output: Any, metric: str) -> float:
        if not self.golds[index].spans:  # F1 would be 0 / 0.
            return float(not output)
        return super().score(index, output, metric)

    def _passage(self, index: int) -> _Passage:
        return _Passage(self.inputs[index], self.golds[index].offsets)
