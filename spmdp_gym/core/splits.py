"""The four splits of a corpus, or of the user's own data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, check_choice
from .problem import Examples

SPLITS = ("train", "dev", "test", "fit")


@dataclass(frozen=True)
class Splits:
    """Without a dev set, `dev` is a seeded quarter of train and `fit` is the rest."""

    train: Examples
    dev: Examples | None = None
    test: Examples | None = None

    def examples(self, split: str) -> Examples:
        """The examples that an env of this split plays."""
        check_choice("split", split, SPLITS)
        if split == "test":
            if self.test is None:
                raise InputError("There is no test split. Pass test=..., or use split='dev'.")
            return self.test
        if split == "train" or (split == "fit" and self.dev is not None):
            return self.train
        if self.dev is not None:
            return self.dev
        if len(self.train) < 2:
            raise InputError(f"split={split!r} needs dev=..., or two or more training examples.")
        # NumPy keeps this generator's stream the same in every release.
        order = np.random.RandomState(0).permutation(len(self.train))
        held_out = max(1, len(order) // 4)
        return self.train.take(np.sort(order[:held_out] if split == "dev" else order[held_out:]))

    def fitted_on(self, split: str) -> Examples:
        """The examples that give an env of this split its vocabulary."""
        return self.examples("fit" if split == "fit" else "train")

    def inputs(self) -> list[Any]:
        """Every split's inputs, for bounds that must be the same in all of them."""
        return [x for part in (self.train, self.dev, self.test) if part for x in part.inputs]
