"""Labelled sequences from a user's Python objects."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...core.problem import Examples
from ...core.settings import is_sequence
from ...data.json_lines import as_object
from ...data.limits import MAX_TOKENS, check_length
from ...errors import InputError


def as_pairs(data: Any, name: str) -> list[Any]:
    """`[(sequence, labels), ...]`, or the tuple `(sequences, label lists)` as in scikit-learn."""
    if not isinstance(data, Iterable) or isinstance(data, Mapping):
        raise InputError(f"{name} must be a path or a list of (sequence, labels) pairs.")
    pairs = list(data)
    is_two = len(pairs) == 2 and not _is_text_pair(pairs[0])
    if is_two and _is_label_lists(pairs[1]) and not _is_pair_by_type(data, pairs[1]):
        if len(pairs[0]) != len(pairs[1]):
            counts = f"{len(pairs[0])} sequences but {len(pairs[1])} label lists"
            raise InputError(f"{name} has {counts}.")
        pairs = list(zip(*pairs, strict=True))
    return pairs


def as_objects(pairs: list[Any], name: str) -> list[dict[str, Any]]:
    """Dictionaries, `(text, spans)` or `(text, {"entities": spans})` pairs, as the lines of JSON
    are. Gives none for pairs of lists."""
    if all(isinstance(each, Mapping) for each in pairs):
        return list(map(dict, pairs))
    if not _is_text_pair(pairs[0]):
        return []
    for number, pair in enumerate(pairs):
        if not _is_text_pair(pair):
            raise InputError(
                f"{name}, example {number}: not a (text, spans) pair, as example 0 is."
            )
    return [as_object(list(pair)) or {} for pair in pairs]


def _is_text_pair(pair: Any) -> bool:
    if not (is_sequence(pair) and len(pair) == 2 and isinstance(pair[0], str)):
        return False
    spans = pair[1]
    return isinstance(spans, dict) or (is_sequence(spans) and not any(map(np.isscalar, spans)))


def from_pairs(pairs: list[Any], name: str) -> Examples:
    """The examples of `(sequence, labels)` pairs."""
    for number, pair in enumerate(pairs):
        if not (is_sequence(pair) and len(pair) == 2 and all(map(is_sequence, pair))):
            items: Any = pair if is_sequence(pair) else [None]
            tagged = all(is_sequence(item) and len(item) == 2 for item in items)
            hint = " For (word, label) items, as NLTK has, pass tuple(zip(*sentence))." * tagged
            cause = f"not a (sequence, labels) pair of lists.{hint}"
            raise InputError(f"{name}, example {number}: {cause}")
        if len(pair[0]) != len(pair[1]):
            counts = f"{len(pair[0])} elements but {len(pair[1])} labels"
            raise InputError(f"{name}, example {number}: {counts}.")
        check_length(len(pair[0]), f"{name}, example {number}")
    labels = [[_label(each, name, n) for each in pair[1]] for n, pair in enumerate(pairs)]
    examples = Examples([x for x, _ in pairs], labels)
    examples = examples.take([number for number, gold in enumerate(labels) if gold])
    if not len(examples):
        raise InputError(f"{name} has no labelled element.")
    _check_pair_order(examples, name)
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


def check_unlabelled(inputs: Sequence[Any], labels: Collection[Any], columns: int) -> None:
    """Refuse training pairs as inputs to predict, since each would pass for two tokens."""
    for number, x in enumerate(inputs):
        if is_sequence(x) and len(x) == 2 and (_is_text_pair(x) or _is_pair(x, labels, columns)):
            raise InputError(
                f"Input {number} is a pair of an input and its labels, but predict takes only the "
                "inputs. Pass [x for x, _ in pairs]."
            )


def _is_pair(x: Any, labels: Collection[Any], columns: int) -> bool:
    """Two tokens of several columns can look like a pair, but their cells are not all labels."""
    tokens, tags = x
    if not (is_sequence(tokens) and is_sequence(tags) and len(tokens) == len(tags) > 0):
        return False
    if not all(np.isscalar(tag) for tag in tags) or isinstance(tokens[0], int | float | np.number):
        return False
    could_be_tokens = len(tags) == columns > 1 and isinstance(tokens[0], str)
    if could_be_tokens and not (isinstance(x, tuple) and isinstance(tags, list)):
        return False
    return all(tag in labels for tag in tags)


def looks_like_words(counts: Counter[Any]) -> bool:
    """Whether there are many values and most occur once. Words are like that; labels are not."""
    return len(counts) > 50 and 2 * list(counts.values()).count(1) > len(counts)


def _check_pair_order(examples: Examples, name: str) -> None:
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
