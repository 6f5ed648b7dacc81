"""From texts with spans to labelled tokens, and from predicted labels back to spans."""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from ....core.problem import Examples
from ....data.spans.annotations import Annotated, Tally, misfits
from ....data.tokens.tokeniser import Offsets, Tokeniser, is_unspaced
from ....errors import notice
from ....task_files import Predict
from .schemes import Span, TextLabels, in_characters


def choose_tokeniser(texts: Sequence[Annotated]) -> Tokeniser:
    """A line is a sequence, unless a span crosses a line end, as in text that was wrapped.

    Tokens are characters if many spans end inside a word, as Korean names do before a particle.
    """
    spans = [(each.text, mark.start, mark.end) for each in texts for mark in each.marks]
    crosses = any(re.search("[\r\n]", text[start:end].strip()) for text, start, end in spans)
    cut = sum(
        _parts_letters(text, start) or _parts_letters(text, end) for text, start, end in spans
    )
    return Tokeniser("paragraphs" if crosses else "lines", characters=5 * cut > len(spans))


def _parts_letters(text: str, at: int) -> bool:
    """Whether this place is inside a word of a script that has spaces, but no capitals."""
    pair = text[max(at - 1, 0) : at + 1]
    is_caseless = any(unicodedata.category(c) == "Lo" for c in pair)
    return len(pair) == 2 and pair.isalnum() and is_caseless and not any(map(is_unspaced, pair))


def report_doubts(texts: Sequence[Annotated], source: str, tally: Tally) -> None:
    """Report what can be read, but was probably not meant."""
    spans = sum(len(each.marks) for each in texts)
    if 2 * sum(map(misfits, texts)) > spans:
        text, (start, end, *_), where = next(
            (text, mark, where)
            for text, marks, where, *_ in texts
            for mark in marks
            if misfits(Annotated(text, [mark], where))
        )
        notice(
            f"{source}: most spans do not fit the words, such as {text[start:end]!r:.40} in "
            f"{where}. Offsets must count characters, not tokens, so that text[start:end] is "
            "the span. If the ends are inclusive, pass --env ends=inclusive."
        )
    # doccano does not tell a text with no entities from one that nobody has read yet.
    marked = [number for number, each in enumerate(texts) if each.marks]
    rest = texts[marked[-1] + 1 :] if marked else []
    if len(rest) >= 10 and (1 - len(marked) / (marked[-1] + 2)) ** len(rest) < 1e-9:
        notice(
            f"{source}: the last {len(rest):,} texts, from {rest[0].where}, have no spans. "
            "They are read as having no entities. If nobody has annotated them yet, remove them."
        )
    first: dict[str, set[tuple[int, int, str]]] = {}
    for text, marks, where, *_ in texts:
        if first.setdefault(text, own := {mark[:3] for mark in marks}) != own:
            tally.add("Texts that come again with other spans, and are learned both ways", where)


def labelled_texts(texts: Sequence[Annotated], tokeniser: Tokeniser, tally: Tally) -> Examples:
    """The texts' sequences of tokens, with BIO labels."""
    inputs, golds = [], []
    for annotated in texts:
        sequences = list(tokeniser.sequences(annotated.text, annotated.where))
        inputs += [tokeniser.words(annotated.text, offsets) for offsets in sequences]
        golds += _labels(sequences, _trimmed(annotated, tally), annotated.where, tally)
    return Examples(inputs, golds)


def predicted_spans(
    texts: Sequence[str], tokeniser: Tokeniser, predict: Predict, of_spans: bool
) -> list[list[Span]]:
    """Each text's spans. Unless the labels are `of_spans`, each token is a span with its label."""
    sequences = [list(tokeniser.sequences(text)) for text in texts]
    pairs = zip(texts, sequences, strict=True)
    outputs = iter(
        predict([tokeniser.words(text, offsets) for text, each in pairs for offsets in each])
    )
    spans_of = in_characters if of_spans else token_spans
    return [[s for offsets in each for s in spans_of(next(outputs), offsets)] for each in sequences]


def best_spans(
    text: str, tokeniser: Tokeniser, search: Predict, n: int
) -> list[tuple[list[Span], float]]:
    """A text's `n` best (spans, score). Its score is the sum of its sequences' scores."""
    sequences = list(tokeniser.sequences(text))
    found = search([tokeniser.words(text, offsets) for offsets in sequences])
    best: list[tuple[list[Span], float]] = [([], 0.0)]
    for offsets, ranked in zip(sequences, found, strict=True):
        own = [(in_characters(labels, offsets), score) for labels, score in ranked]
        pairs = sorted(itertools.product(best, own), key=lambda pair: -pair[0][1] - pair[1][1])
        best = [([*spans, *more], so_far + score) for (spans, so_far), (more, score) in pairs[:n]]
    return best


def token_spans(labels: Sequence[Any], offsets: Sequence[tuple[int, int]]) -> list[Span]:
    """A span for each token."""
    return [(start, end, str(label)) for (start, end), label in zip(offsets, labels, strict=True)]


def _trimmed(annotated: Annotated, tally: Tally) -> set[Span]:
    """The distinct spans, without white space at their ends."""
    text, marks, where, *_ = annotated
    spans = set()
    for start, end, label, _ in marks:
        quote = text[start:end]
        if not quote.strip():
            tally.add("Spans with no text, left out", where)
            continue
        if label == "O":
            tally.add("Spans with the label O, read as no entity", where)
            continue
        if quote != quote.strip():
            tally.add("Spans with white space at an end, trimmed", where)
        start += len(quote) - len(quote.lstrip())
        spans.add((start, start + len(quote.strip()), label))
    return spans


def _labels(sequences: list[Offsets], spans: set[Span], where: str, tally: Tally) -> list[Any]:
    """Each sequence's labels. Where spans share a token, the longest gets it."""
    tokens = list(itertools.chain.from_iterable(sequences))
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    firsts = list(itertools.accumulate(map(len, sequences), initial=0))
    labels, owners = ["O"] * len(tokens), dict[int, Span]()
    own_spans: list[set[Span]] = [set() for _ in sequences]
    for span in sorted(spans, key=lambda span: (span[0] - span[1], span)):
        start, end, kind = span
        first, stop = bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)
        sequence = bisect.bisect_right(firsts, first) - 1
        own_spans[sequence].add(span)
        # Any longer span that shares a token with this one has its first or its last.
        if other := owners.get(first) or owners.get(stop - 1):
            how = "nested in" if other[0] <= start and end <= other[1] else "that overlap"
            tally.add(f"Spans {how} a longer one, left out of the labels", where)
            continue
        if (starts[first], ends[stop - 1]) != (start, end):
            tally.add("Spans that cut a token, widened to whole tokens", where)
        labels[first:stop] = [f"B-{kind}"] + [f"I-{kind}"] * (stop - first - 1)
        owners.update(dict.fromkeys(range(first, stop), span))
        if later := firsts[sequence + 1 : bisect.bisect_left(firsts, stop)]:
            tally.add("Spans that cross the end of a sequence, split there", where)
            for token in later:
                labels[token] = f"B-{kind}"
    golds = [TextLabels(labels[first:stop]) for first, stop in itertools.pairwise(firsts)]
    for gold, offsets, own in zip(golds, sequences, own_spans, strict=True):
        gold.offsets, gold.spans = offsets, frozenset(own)
    return golds
