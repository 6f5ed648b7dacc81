"""Chooses between a generation env's built-in corpus and the user's own data."""

from collections.abc import Callable
from typing import Any

from ...core.problem import Examples
from ...core.splits import Splits
from ...errors import InputError, check_choice


def chosen_splits(
    corpus: str | None,
    built_in: dict[str, Callable[[], Splits]],
    read: Callable[[Any, str], Examples],
    **sources: Any,
) -> tuple[str | None, Splits]:
    """The corpus's name and splits, or with `train`, None and `read(source, split)` of each."""
    given = {split: source for split, source in sources.items() if source is not None}
    if "train" in given:
        return None, Splits(**{split: read(source, split) for split, source in given.items()})
    if given or corpus is None:
        raise InputError("Your own data needs train=... To score a model on it: spmdp evaluate.")
    check_choice("corpus", corpus, built_in)
    return corpus, built_in[corpus]()
