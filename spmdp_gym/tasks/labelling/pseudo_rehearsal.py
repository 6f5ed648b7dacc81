"""Keeps a tagger from forgetting the types that its new training data lacks.

Such data teaches that those types do not exist. A model file holds no sentences to train on again,
but its features say which word may follow which. So we make sentences up, and let the model label
them before it changes. This is known as pseudo-rehearsal.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ...core.problem import Examples
from ...errors import notice
from ...task_files import Predict
from .features.content import Content
from .features.words import TextContent
from .spans.schemes import marks_spans, span_tag, spans

_PAIRS = ([("lower", -1), ("lower", 0)], [("word", "-1"), ("word", "0")])
_FEWEST, _LONGEST = 500, 30  # Sentences, and the tokens in one.


def with_rehearsal(
    train: Examples, labels: Sequence[Any], content: Content, predict: Predict
) -> Examples:
    """`train`, with what the model knows of its `labels` that `train` does not show."""
    golds = train.golds or ()
    of_spans = marks_spans(labels)

    def kinds(some: Any) -> set[Any]:
        return {span_tag(label).type if of_spans else label for label in set(some)} - {""}

    if not (missing := kinds(labels) - kinds(itertools.chain(*golds))):
        return train
    if of_spans and _leaves_unmarked(train, found := predict(train.inputs), missing, content):
        golds = [_completed(*pair, missing) for pair in zip(golds, found, strict=True)]
    made_up = _sentences(content, max(_FEWEST, len(train)))
    kept = [
        pair for pair in zip(made_up, predict(made_up), strict=True) if kinds(pair[1]) & missing
    ]
    names = ", ".join(sorted(map(str, missing)))
    notice(f"The new data has no {names:.200}, so the model rehearses its own labels for that.")
    return Examples([*train.inputs, *(x for x, _ in kept)], [*golds, *(y for _, y in kept)])


def _leaves_unmarked(
    train: Examples, found: Sequence[Any], kinds: set[str], content: Content
) -> bool:
    """Whether the data seems to have spans of these kinds that nobody marked.

    If nearly all that the model finds are words that it never saw, they are its mistakes.
    """
    if not isinstance(content, TextContent):
        return True
    known = set(content.vocabularies["word"])
    are_known = [
        all((token if isinstance(token, str) else token[0]) in known for token in x[start:stop])
        for x, gold, labels in zip(train.inputs, train.golds or (), found, strict=True)
        for start, stop, kind in spans(labels)
        if kind in kinds and set(gold[start:stop]) == {"O"}
    ]
    return 5 * sum(are_known) > len(are_known)


def _completed(gold: Sequence[Any], predicted: Sequence[Any], kinds: Collection[str]) -> list[Any]:
    """The gold labels, and the predicted spans of these kinds where those have none."""
    labels = list(gold)
    for start, stop, kind in spans(predicted):
        if kind in kinds and set(gold[start:stop]) == {"O"}:
            labels[start:stop] = predicted[start:stop]
    return labels


def _sentences(content: Content, count: int) -> list[list[str]]:
    """Random walks over the pairs of neighbours that training saw. Only words alone have any."""
    if not isinstance(content, TextContent) or content.columns > 1:
        return []
    parts = [list(map(tuple, content.parts(template))) for template in content.templates]
    if (at := next((k for k, each in enumerate(parts) if each in _PAIRS), None)) is None:
        return []
    view, following, spellings = parts[at][0][0], defaultdict(list), defaultdict(list)
    keys, values = (
        content.keys[content.starts[at] : content.starts[at + 1]],
        content.vocabularies[view],
    )
    for before, after in np.column_stack(np.divmod(keys, len(values) + 2)).tolist():
        following[before].append(after)
    for word in content.vocabularies["word"]:
        spellings[word.lower() if view == "lower" else word].append(word)
    rng, sentences = random.Random(0), []
    for _ in range(count):
        number, words = 0, list[str]()  # 0 stands before a sentence.
        while following[number] and len(words) < _LONGEST:
            number = rng.choice(following[number])
            words.append(rng.choice(spellings[values[number - 1]]))
        sentences.append(words)
    return sentences
