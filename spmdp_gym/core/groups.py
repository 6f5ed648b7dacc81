"""Checks the arguments that choose what each slot plays: `group`, `index` and a fork's sources.

The native vector env and a learner's `run` take the same ones.
"""

from typing import Any

import numpy as np

from ..errors import InputError
from .settings import check_count


def check_group(group: Any, n_slots: int, slots_in_words: str) -> int:
    """`group`, if the slots can be shared out into groups of that size."""
    if n_slots % check_count("group", group):
        raise InputError(f"group={group} does not divide {slots_in_words}.")
    return int(group)


def examples_for(index: Any, n_slots: int, group: int, n_examples: int) -> np.ndarray:
    """Each slot's example, from one for all, one for each group, or one for each slot."""
    examples = _numbers("index", index, n_examples)
    if len(examples) not in (1, n_slots // group, n_slots):
        groups = f"{n_slots // group} groups or " * (group > 1)
        raise InputError(
            f"index has {len(examples)} examples. Give one, or one for each of the "
            f"{groups}{n_slots} slots."
        )
    examples = examples.repeat(n_slots // max(len(examples), 1))
    if group > 1 and (examples != examples[::group].repeat(group)).any():
        raise InputError(f"index must be the same within each group of {group} slots, not {index}.")
    return examples


def copies_for(sources: Any, n_slots: int) -> tuple[np.ndarray, np.ndarray]:
    """The slots that a fork changes, and the source of each."""
    sources = _numbers("source", sources, n_slots)
    if len(sources) != n_slots:
        raise InputError(
            f"fork needs a source for each of the {n_slots} slots, not {len(sources)}."
        )
    (targets,) = (sources != np.arange(n_slots)).nonzero()
    return targets, sources[targets]


def _numbers(name: str, given: Any, limit: int) -> np.ndarray:
    """Whole numbers in 0..limit - 1."""
    values = np.ravel(given if isinstance(given, np.ndarray) else np.array(given, object))
    if values.dtype.kind in "iu" and ((values >= 0) & (values < limit)).all():
        return values.astype(np.int64)
    for value in values.tolist():
        if check_count(name, value, low=0) >= limit:
            raise InputError(f"{name} {value} is outside 0..{limit - 1}.")
    return values.astype(np.int64)
