"""The settings of a tree transformation."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from ...core.settings import bounded, check_bounds, check_count, parse_settings
from ...data.limits import MAX_LEAVES
from ...errors import InputError
from .features.triplets import Context, FeatureSet
from .naming.matching import Names

_WIDEST_CONTEXT = 20


@dataclass(frozen=True)
class Settings:
    """The env's keywords, which its docstring describes. None is inferred from the examples.

    The defaults are those of `TreeTransform-v1`. `corpora` has the paper's.
    """

    features: Literal["paper", "rich"] = "rich"
    max_move: int | None = bounded(None, 0, MAX_LEAVES)
    min_path_count: int = bounded(0)
    skip: bool | None = None
    oracle: Literal["greedy-structure", "embedding"] = "embedding"
    drop_missing: bool = False
    loss: Literal["f_structure", "parts"] = "parts"
    align: Literal["text", "place"] = "place"
    positions: bool = True
    html: Literal["html5", "libxml2"] = "html5"
    template: bool = True
    cut: bool = True
    names: bool = True
    context: Context | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check the settings as a user gives them, where `max_move` may be infinite."""
        given = dict(given)
        if given.get("max_move") in (math.inf, "inf"):
            given["max_move"] = MAX_LEAVES
        sizes = given.pop("context", None)
        settings = parse_settings(cls, given)
        return settings if sizes is None else replace(settings, context=_context(sizes))

    def feature_set(self, template: Iterable[str], names: Names | None) -> FeatureSet:
        """Which facts are features, given the texts that are the site's own."""
        assert self.context is not None
        texts = frozenset(template) if self.template else None
        return FeatureSet(self.context, self.features == "rich", self.positions, texts, names)


def _context(sizes: Any) -> Context:
    if not isinstance(sizes, tuple | list) or len(sizes) != len(Context._fields):
        raise InputError(f"context must be [{', '.join(Context._fields)}], not {sizes!r}.")
    for size in sizes:
        check_bounds("context", check_count("context", size, low=0), 0, _WIDEST_CONTEXT)
    return Context(*map(int, sizes))
