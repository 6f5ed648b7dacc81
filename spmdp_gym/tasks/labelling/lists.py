"""Labelled sequences from a user's Python objects."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...core.problem import Examples
from ...core.settings import is_sequence
from ...data.limits import MAX_TOKENS, check_length
from ...errors import InputError
from .tables import looks_like_words


def from_lists(data: Any, name: str) -> Examples:
    """`[(sequence, labels), ...]`, or the tuple `(sequences, label lists)` as in scikit-learn."""
    if not isinstance(data, Iterable) or isinstance(data, Mapping):
        raise InputError(f"{name} must be a path or a list of (sequence, labels) pairs.")
    pairs = list(data)
    if len(pairs) == 2 and _is_label_lists(pairs[1]) and not _is_pair_by_type(data, pairs[1]):
        if len(pairs[0]) != len(pairs[1]):
            counts = f"{len(pairs[0])} sequences but {len(pairs[1])} label lists"
            raise InputError(f"{name} has {counts}.")
        pairs = list(zip(*pairs, strict=True))
    for number, pair in enumerate(pairs):
        if not (is_sequence(pair) and len(pair) == 2 and all(map(is_sequence, pair))):
            raise InputError(f"{name}, example {number}: not a (sequence, labels) pair of lists.")
        if len(pair[0]) != len(pair[1]):
            counts = f"{len(pair[0])} elements but {len(pair[1])} labels"
            raise InputError(f"{name}, example {number}: {counts}.")
        check_length(len(pair[0]), f"{name}, example {number}")
    labels = [[_label(each, name, n) for each in pair[1]] for n, pair in enumerate(pairs)]
    examples = Examples([x for x, _ in pairs], labels)
    examples = examples.take([number for number, gold in enumerate(labels) if gold])
    if not len(examples):
        raise InputError(f"{name} has no labelled element.")
    _doubt_order(examples, name)
    return examples


def check_sequences(inputs: Sequence[Any]) -> None:
    """Refuse an input that is not a sequence of elements, such as an untokenised string."""
    for number, x in enumerate(inputs):
        if not is_sequence(x):
            raise InputError(
                f"Input {number} is {x!r:.40}, not a list of elements. "
                "Pass a list of sequences, such as [['One', 'sentence'], ['Another']]."
            )
        if len(x) > MAX_TOKENS:
            check_length(len(x), f"Input {number}")


def _doubt_order(examples: Examples, name: str) -> None:
    """Refuse `(labels, sequence)` pairs."""
    counts = Counter(itertools.chain.from_iterable(examples.golds or ()))
    if looks_like_words(counts):
        elements = list(itertools.chain.from_iterable(examples.inputs))
        if set(map(type, elements)) == {str} and 2 * len(set(elements)) < len(counts):
            raise InputError(
                f"{name} has {len(counts):,} different labels, but only {len(set(elements)):,} "
                "different tokens. Each pair is (sequence, labels), in that order."
            )


def _is_label_lists(value: Any) -> bool:
    return is_sequence(value) and all(
        is_sequence(labels) and all(np.isscalar(label) for label in labels) for labels in value
    )


def _is_pair_by_type(data: Any, last: Any) -> bool:
    """Two examples can look like `(X, y)`. They are read so only if given as a tuple of lists."""
    return len(last) == 2 and not (isinstance(data, tuple) and not isinstance(last, tuple))


def _label(label: Any, name: str, example: int) -> str | int:
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, str | int):
        raise InputError(f"{name}, example {example}: the label {label!r} is not text or an int.")
    return label
