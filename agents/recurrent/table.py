"""Embeddings of sparse features. They stay in NumPy, so an update touches only the rows it used."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_matrix

from ..nn.bags import spans

# The most rows of a table. Features beyond share them. A prime, since hashed ids may be aligned.
MAX_ROWS = 262_139


class Bags(NamedTuple):
    """Sparse vectors, one after another."""

    counts: np.ndarray  # [bags] How many entries each has.
    rows: np.ndarray  # [entries]
    values: np.ndarray  # [entries] float32.

    @classmethod
    def cut(
        cls, rows: np.ndarray, values: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> "Bags":
        """A bag for each range `start:stop` of the entries. If `values` is empty, all are 1."""
        at = spans(starts, stops)
        return cls(stops - starts, rows[at], values[at] if len(values) else np.ones(len(at), "f4"))

    @classmethod
    def join(cls, parts: Sequence["Bags"]) -> "Bags":
        """The bags of all `parts`."""
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


class Table:
    """An embedding bag that starts at zero, so a feature that was never seen adds nothing."""

    def __init__(self, n_rows: int, size: int) -> None:
        self.shape = (min(n_rows, MAX_ROWS), size)
        self.vectors = np.empty((0, size), np.float32)  # Of `shape`, once the model allocates it.
        self._read: list[tuple[csr_matrix, torch.Tensor]] = []  # Awaiting their gradients.

    def embed(self, bags: Bags, device: torch.device) -> torch.Tensor:
        """Each bag's sum of value * vector, divided by the square root of the bag's size."""
        scales = np.maximum(bags.counts, 1).astype(np.float32) ** -0.5
        starts = np.concatenate([[0], bags.counts.cumsum()])
        entries = (bags.values * scales.repeat(bags.counts), bags.rows % self.shape[0], starts)
        matrix = csr_matrix(entries, shape=(len(bags.counts), self.shape[0]))
        sums = torch.from_numpy(matrix @ self.vectors).to(device)
        if torch.is_grad_enabled():
            self._read.append((matrix, sums.requires_grad_()))
        return sums

    def descend(self, squares: np.ndarray, rate: float) -> None:
        """An Adagrad step with the gradients so far. `squares` has one running sum for each row."""
        for matrix, sums in self._read:
            if sums.grad is not None:
                used, columns = np.unique(matrix.indices, return_inverse=True)
                narrow = csr_matrix((matrix.data, columns, matrix.indptr), (len(sums), len(used)))
                gradient = narrow.T @ sums.grad.cpu().numpy()
                squares[used] += np.square(gradient).mean(axis=1)
                self.vectors[used] -= gradient * (rate / np.sqrt(squares[used] + 1e-4))[:, None]
        self._read = [each for each in self._read if each[1].grad is None]

    def forget(self) -> None:
        """Forget the lookups that were kept for a backward pass, when there will be none."""
        self._read = []
