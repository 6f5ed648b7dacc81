"""What the user is told about labelled data: how it was read, and what keeps a score from it."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from ...core.problem import Examples
from ...errors import notice
from .schemes import marks_spans, tag_of

_MOST_SHOWN = 12
_LIKE_A_SPAN_TAG = re.compile(r"[BI][-_:. ]\w|.*\w[-_][BI]$", re.IGNORECASE)
_HELD_OUT_NAME = re.compile(r"(?<![a-z])(test[ab]?|dev(el)?|valid(ation)?)(?![a-z])", re.IGNORECASE)

Locate = Callable[[Any], str]  # Names the file and the first place that has a label.


def label_counts(examples: Examples) -> Counter[Any]:
    """How many tokens have each label."""
    return Counter(itertools.chain.from_iterable(examples.golds or ()))


def describe(examples: Examples, source: str, how: str) -> None:
    """Say how a training file was read, so that a misreading shows before any time is spent."""
    counts = label_counts(examples)
    sizes = f"{_count(len(examples), 'sentence')} and {_count(counts.total(), 'token')}"
    notice(f"{source}: {sizes}, read as {how:.400}.")
    labels = (f"{label!s:.40} ({count:,})" for label, count in counts.most_common())
    notice(f"  {_count(len(counts), 'label')}: {_shortened(labels, ', ')}")
    first = zip(examples.inputs[0], (examples.golds or [()])[0], strict=True)
    tokens = (f"{_shown(token)}/{label!s:.40}" for token, label in first)
    notice(f"  First sentence: {_shortened(tokens, '  ')}")


def doubt_names(folder: Path, files: Sequence[Path]) -> None:
    """Name a file such as `test.conll`: a later `evaluate` cannot know that it was learned from."""
    named = [file for file in files if _HELD_OUT_NAME.search(str(file.relative_to(folder)))]
    if 0 < len(named) < len(files):
        notice(
            f"{named[0]}: is learned from, like the rest of its folder. To keep it for scoring, "
            "name it with --test or --dev, or move it."
        )


def explain_span_f1(counts: Counter[Any], locate: Locate, of_words: bool) -> None:
    """If these labels may be meant as spans but give no span F1, name the cause."""
    odd = [label for label, _ in reversed(counts.most_common()) if not tag_of(label)]
    if not odd:
        return
    if all(map(is_number, counts)):
        if of_words:
            notice(
                f"{locate(None)}: the labels are numbers, so there is no span F1. If they stand "
                "for spans, name them in order with labels, as in --env labels=O,B-PER,I-PER."
            )
    elif counts.most_common(1)[0][0] == "O" or any(_LIKE_A_SPAN_TAG.match(str(y)) for y in counts):
        notice(
            f"{locate(odd[0])}: the label {odd[0]!r:.40} is not O or a span's tag such as B-PER, "
            "so there is no span F1."
        )


def compare_labels(counts: Counter[Any], known: Collection[str], locate: Locate) -> None:
    """Warn if over 2% of the labels are new, or if one breaks the model's spans."""
    new = [label for label, _ in counts.most_common() if str(label) not in known]
    share = sum(counts[label] for label in new) / counts.total()
    if share > 0.02:
        spans = marks_spans(counts) and marks_spans(known)
        notice(
            f"{locate(None)}: training never saw {share:.0%} of these labels, such as "
            f"{str(new[0])!r:.40}, so accuracy counts them as errors."
            f"{' span_f1 compares spans in any scheme.' * spans}"
        )
    if marks_spans(known) and (odd := [label for label in new if not tag_of(label)]):
        notice(
            f"{locate(odd[0])}: the label {odd[0]!r:.40} is not O or a span's tag such as B-PER, "
            "so span_f1 counts it as a missed span."
        )


def is_number(label: Any) -> bool:
    """Whether a label is a whole number, perhaps spelled as text, or as pandas' `1.0`."""
    return bool(re.fullmatch(r"-?[0-9]{1,9}(\.0)?", str(label)))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _shown(token: Any) -> str:
    cells = [token] if isinstance(token, str) else list(token)
    return "/".join(f"{cell!s:.40}" for cell in cells[:4]) + "/..." * (len(cells) > 4)


def _shortened(items: Iterable[str], gap: str) -> str:
    shown = list(itertools.islice(items, _MOST_SHOWN + 1))
    return gap.join(shown[:_MOST_SHOWN] + ["..."] * (len(shown) > _MOST_SHOWN))
