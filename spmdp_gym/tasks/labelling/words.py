"""What the two kinds of text features share: templates, vocabularies, and the rows they number."""

import bisect
import itertools
import json
import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .content import Content

OUTSIDE = "N/A"  # The value of every view beyond the sequence's ends. Its number is 0.
_MOST_TEMPLATES = 100_000  # In a model file. A column gives 17.


class Words(Content):
    """Features of text. A row is a template with one of its `keys`: the numbers that its views'
    values have in their `vocabularies`, in mixed radix."""

    def __init__(
        self,
        columns: int,
        templates: Sequence[Any],
        vocabularies: dict[str, list[str]],
        keys: np.ndarray,
        starts: list[int],
    ) -> None:
        self.columns, self.templates, self.vocabularies = columns, templates, vocabularies
        self.keys, self.starts, self.n_rows = keys, starts, len(keys)
        self._numbers = {
            view: dict(zip(values, itertools.count(1))) for view, values in vocabularies.items()
        }

    @classmethod
    def blank(cls, columns: int, templates: Sequence[Any], vocabularies: Any = ()) -> Self:
        """Content with no rows yet."""
        return cls(columns, templates, dict(vocabularies), np.empty(0, np.int64), [0])

    def with_keys(self, keys: Sequence[np.ndarray]) -> Self:
        """Give blank content the ascending keys of each template."""
        self.keys = np.concatenate(keys).astype(np.int64)
        self.starts = list(itertools.accumulate(map(len, keys), initial=0))
        self.n_rows = len(self.keys)
        return self

    @abstractmethod
    def refitted(self, inputs: Sequence[Any]) -> Self:
        """Every value that each of these templates takes on other inputs."""

    @abstractmethod
    def parts(self, template: Any) -> Sequence[tuple[str, Any]]:
        """A template's views, each with where it is read. An unknown one raises ValueError."""

    def extended(self, inputs: Sequence[Any], fitted: Content) -> tuple[Self, np.ndarray]:
        # As JSON, because a model file gives tuples back as lists.
        if isinstance(fitted, Words) and json.dumps(fitted.templates) == json.dumps(self.templates):
            other = fitted
        else:
            other = self.refitted(inputs)
        both = {
            view: list(dict.fromkeys([*values, *other.vocabularies[view]]))
            for view, values in self.vocabularies.items()
        }
        merged = self.blank(self.columns, self.templates, both)
        ours, theirs = merged._recoded(self), merged._recoded(other)
        keys = list(map(np.union1d, ours, theirs))
        firsts = merged.with_keys(keys).starts
        rows = [
            first + all.searchsorted(own)
            for first, all, own in zip(firsts, keys, ours, strict=False)
        ]
        return merged, np.concatenate(rows)

    def _recoded(self, other: "Words") -> list[np.ndarray]:
        """Each template's keys in `other`, as they are with these vocabularies."""
        numbers = {
            view: np.array([0, *map(self._numbers[view].get, values)], np.int64)
            for view, values in other.vocabularies.items()
        }
        found = []
        for template, keys in zip(
            self.templates, np.split(other.keys, other.starts[1:-1]), strict=True
        ):
            recoded, scale = np.zeros_like(keys), 1
            for view, _ in reversed(self.parts(template)):
                keys, number = np.divmod(keys, other._radix(view))
                recoded += scale * numbers[view][number]
                scale *= self._radix(view)
            found.append(recoded)
        return found

    def _radix(self, view: str) -> int:
        return len(self.vocabularies[view]) + 2

    def name(self, row: int) -> str:
        key, parts = int(self.keys[row]), []
        template = self.templates[bisect.bisect_right(self.starts, row) - 1]
        for view, place in reversed(self.parts(template)):
            key, number = divmod(key, self._radix(view))
            value = repr(self.vocabularies[view][number - 1]) if number else OUTSIDE
            parts.append(f"{view}[{place}]={value}")
        return " ".join(reversed(parts))

    def state(self) -> dict[str, Any]:
        names = ("columns", "templates", "vocabularies", "keys", "starts")
        return {name: getattr(self, name) for name in names}

    def check(self) -> None:
        """Refuse a loaded state that would lead a kernel out of its tables."""
        starts = np.array(self.starts, np.int64)
        fits = starts.shape == (len(self.templates) + 1,) and self.keys.shape == (starts[-1],)
        if not (fits and self.templates) or starts[0] != 0 or (np.diff(starts) < 0).any():
            raise ValueError("the templates do not match their keys")
        if len(self.templates) > _MOST_TEMPLATES or self.keys.dtype != np.int64:
            raise ValueError("the templates are too many, or their keys are not whole numbers")
        for view, values in self.vocabularies.items():
            if not (type(values) is list and len(self._numbers[view]) == len(values)):
                raise ValueError(f"the view {view} has no list of distinct values")
        for template, keys in zip(self.templates, np.split(self.keys, starts[1:-1]), strict=True):
            views = [view for view, _ in self.parts(template)]
            if not (1 <= len(views) <= 3 and self.vocabularies.keys() >= set(views)):
                raise ValueError(f"the template {template} is unknown")
            if keys.min(initial=0) < 0 or int(keys.max(initial=0)) >= math.prod(
                map(self._radix, views)
            ):
                raise ValueError(f"a key of the template {template} is out of range")
