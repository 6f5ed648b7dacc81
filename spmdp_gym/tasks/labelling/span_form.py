"""Texts with spans in words: an answer is a JSON list that quotes each span."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.envs.single import StructuredEnv
from ...errors import printable
from ...language import chat
from ...language.forms import AnswerForm
from .schemes import Span, entity_types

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
