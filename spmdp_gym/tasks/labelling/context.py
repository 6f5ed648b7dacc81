"""Structural features (the paper's section 5.2): the labels already given around a position."""

from collections.abc import Sequence

import numpy as np

UNLABELLED, OUTSIDE = "?", "N/A"


def distances(order: str, size: int, rich: bool) -> list[tuple[int, ...]]:
    """The distances at which each template reads labels. Distance 0 has none, so it is the bias."""
    if order == "free":
        reach = (size + 1) // 2
        singles = [d for k in range(1, reach + 1) for d in (-k, k)]
        pairs = [(-1, 1), (-1, -2), (1, 2)]
    else:
        back = -1 if order == "left-to-right" else 1
        singles = [back * k for k in range(1, size + 1)]
        pairs = [(back, 2 * back)]
    found: list[tuple[int, ...]] = [(d,) for d in singles]
    if rich:
        found += [pair for pair in pairs if set(pair) <= set(singles)]
    return found + [(0,)] * (rich or not found)


class Context:
    """Numbers the structural features from 0."""

    def __init__(self, order: str, size: int, rich: bool, labels: Sequence[object]) -> None:
        self.distances = distances(order, size, rich)
        self.margin = max(abs(d) for template in self.distances for d in template)
        self._values = [*map(str, labels), UNLABELLED, OUTSIDE]
        self._starts = np.cumsum([0] + [len(self._values) ** len(t) for t in self.distances])
        self.n_rows = int(self._starts[-1])
        # In the layout of `rules.Features.templates`.
        self.templates = np.array(
            [(*(*t, 0)[:2], base) for t, base in zip(self.distances, self._starts, strict=False)],
            np.int32,
        )

    def rows_of(self, labels: np.ndarray) -> np.ndarray:
        """The row here of each row of a context whose labels have these numbers here."""
        radix = len(self._values)
        values = np.append(labels, [radix - 2, radix - 1])
        pairs = (values[:, None] * radix + values).ravel()
        starts = zip(self._starts, self.distances, strict=False)
        return np.concatenate([at + (pairs if len(each) == 2 else values) for at, each in starts])

    def name(self, row: int) -> str:
        """A row, in words."""
        number = int(self._starts.searchsorted(row, side="right")) - 1
        if self.distances[number] == (0,):
            return "bias"
        far, near = divmod(row - int(self._starts[number]), len(self._values))
        places = zip(self.distances[number], (near, far), strict=False)
        return " ".join(f"y[{distance}]={self._values[value]}" for distance, value in places)
