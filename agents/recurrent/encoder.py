"""From an input's elements to a vector for each: the lecture's BiRNN, or its encoder."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spmdp_gym.core.batch import Elements

from ..nn.bags import spans
from .dropout import dropout
from .layout import Layout
from .pictures import Grid
from .settings import Architecture, RecurrentSettings
from .table import Bags, Table

_SAMPLE = 4096  # How many elements set the scale of the dense vectors.


class Memory(NamedTuple):
    """Some examples' inputs, encoded."""

    vectors: Tensor  # [elements, size], or with roles [elements * roles, size].
    firsts: np.ndarray  # [examples + 1] Where each one's begin.

    def padded(self, owners: np.ndarray) -> tuple[Tensor, Tensor]:
        """These examples' vectors [owners, longest, size], and which are real. Padding is 0."""
        lengths, device = np.diff(self.firsts)[owners], self.vectors.device
        places = np.arange(max(1, lengths.max()))
        real = places < lengths[:, None]
        at = np.where(real, self.firsts[owners, None] + places, len(self.vectors))
        vectors = take(nn.functional.pad(self.vectors, (0, 0, 0, 1)), at.ravel())
        return vectors.view(*at.shape, -1), torch.from_numpy(real).to(device)


def take(vectors: Tensor, rows: np.ndarray) -> Tensor:
    """vectors[rows], in the way that has a fast gradient."""
    return vectors.index_select(0, torch.from_numpy(rows).to(vectors.device))


class Encoder(nn.Module):
    """Dense layers on each element, or on each cell of its picture, and then a BiLSTM."""

    def __init__(self, layout: Layout, shape: Architecture) -> None:
        super().__init__()
        size = self.size = shape.input_hidden
        self.table = Table(layout.n_rows, shape.feature_embedding) if layout.n_rows else None
        self.sparse = nn.Linear(shape.feature_embedding, size) if layout.n_rows else None
        self.grid = Grid(layout, shape.channels, size) if layout.height else None
        self.dense = _Standardised(layout.width, size) if layout.width and not self.grid else None
        self.deeper = nn.ModuleList(nn.Linear(size, size) for _ in range(shape.input_layers - 1))
        self.both_ways = _BothWays(size) if shape.bidirectional else None
        self.roles = nn.Linear(size, layout.n_roles * size) if layout.n_roles else None

    def forward(
        self, elements: Elements, examples: np.ndarray, settings: RecurrentSettings
    ) -> Memory:
        device = next(self.parameters()).device
        starts, stops = elements.firsts[examples], elements.firsts[examples + 1]
        at, lengths = spans(starts, stops), stops - starts
        vectors = torch.zeros(len(at), 1, self.size, device=device)  # [elements, cells, size]
        if self.table and self.sparse:
            starts, stops = elements.starts[at], elements.starts[at + 1]
            bags = Bags.cut(elements.rows, elements.values, starts, stops)
            kept = dropout(torch.from_numpy(bags.values), settings.input_dropout, self.training)
            sums = self.table.embed(bags._replace(values=kept.numpy()), device)
            vectors = vectors + self.sparse(sums)[:, None]
        if self.dense:
            dense = self.dense(_floats(elements.dense[at], device), settings.input_dropout)
            vectors = vectors + dense[:, None]
        if self.grid:
            vectors = vectors + self.grid(_floats(elements.dense[at], device), settings.shift)
        firsts = np.concatenate([[0], lengths.cumsum()]) * vectors.shape[1]
        vectors = vectors.flatten(0, 1).relu()
        for layer in self.deeper:
            vectors = layer(dropout(vectors, settings.dropout, self.training)).relu()
        vectors = dropout(vectors, settings.dropout, self.training)
        if self.both_ways and len(vectors):
            context = self.both_ways(vectors, firsts)
            vectors = vectors + dropout(context, settings.dropout, self.training)
        if self.roles:
            vectors = self.roles(vectors).view(-1, self.size)
        return Memory(vectors, firsts)


def _floats(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(np.asarray(array)).to(device, torch.float32)


class _Standardised(nn.Module):
    """A dense layer that takes numbers of any scale."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.layer = nn.Linear(width, size)

    def measure(self, dense: np.ndarray) -> None:
        """Take each column's mean and spread. One that barely varies is not blown up."""
        if len(dense):
            sample = np.asarray(dense[:: -(-len(dense) // _SAMPLE)], np.float64)
            spread = sample.std(axis=0)
            spread = np.maximum(spread, np.median(spread))
            self.mean.copy_(torch.from_numpy(sample.mean(axis=0)))
            self.scale.copy_(torch.from_numpy(1 / np.where(spread > 1e-12, spread, 1)))

    def forward(self, dense: Tensor, dropped: float) -> Tensor:
        return self.layer(dropout((dense - self.mean) * self.scale, dropped, self.training))


class _BothWays(nn.Module):
    """A BiLSTM. Packed sequences would miss PyTorch's fused CPU kernel, so each direction gets
    its own padded copy."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.forwards, self.backwards = nn.LSTM(size, size // 2), nn.LSTM(size, size - size // 2)

    def forward(self, vectors: Tensor, firsts: np.ndarray) -> Tensor:
        lengths = np.diff(firsts)
        halves = []
        for lstm, origins, sign in (self.forwards, firsts, 1), (self.backwards, firsts[1:] - 1, -1):
            outputs, places, done = [], np.empty(len(vectors), np.int64), 0
            for group in _alike(lengths):
                times = np.arange(lengths[group[0]])[:, None]
                real = (times < lengths[group]).ravel()
                at = np.where(real, (origins[group] + sign * times).ravel(), 0)
                outputs.append(lstm(take(vectors, at).view(len(times), len(group), -1))[0])
                places[at[real]] = done + np.flatnonzero(real)
                done += len(at)
            halves.append(take(torch.cat([each.flatten(0, 1) for each in outputs]), places))
        return torch.cat(halves, dim=1)


def _alike(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Groups of sequences, longest first, that padding at most doubles."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        padded = lengths[order[0]] * np.arange(1, len(order) + 1)
        count = np.count_nonzero(padded <= 2 * lengths[order].cumsum())
        yield order[:count]
        order = order[count:]
