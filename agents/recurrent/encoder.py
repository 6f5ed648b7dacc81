"""The layers that turn sparse features, and each element of the input, into vectors.

An element is a word or a letter, say. A picture gives several vectors, one for each cell of a grid.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor, nn

from spmdp_gym.core.batch import Elements

from ..nn.modules import spans
from .settings import Architecture, RecurrentSettings, TaskSizes

# The most rows of a table. Features beyond share them. A prime, since hashed ids may be aligned.
MAX_ROWS = 262_139

_SAMPLE = 4096  # How many elements set the scale of the dense vectors.
_HALVINGS = 3  # How many convolutions a picture passes through. Each halves its height and width.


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


class SparseEmbedding:
    """An embedding bag that starts at zero, so a feature that was never seen adds nothing.

    Its vectors stay in NumPy, so that an update touches only the rows that it used.
    """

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


class Encodings(NamedTuple):
    """The vectors of all elements of several examples, one example after another."""

    vectors: Tensor  # [elements, size], or with roles [elements * roles, size].
    firsts: np.ndarray  # [examples + 1] Where each example's vectors begin.

    def padded(self, owners: np.ndarray) -> tuple[Tensor, Tensor]:
        """The vectors of the examples `owners`, padded with zeros to [owners, longest, size].

        Also gives a mask that is False at the padding.
        """
        lengths, device = np.diff(self.firsts)[owners], self.vectors.device
        places = np.arange(max(1, lengths.max()))
        real = places < lengths[:, None]
        at = np.where(real, self.firsts[owners, None] + places, len(self.vectors))
        vectors = take(nn.functional.pad(self.vectors, (0, 0, 0, 1)), at.ravel())
        return vectors.view(*at.shape, -1), torch.from_numpy(real).to(device)


def take(vectors: Tensor, rows: np.ndarray) -> Tensor:
    """`vectors[rows]`, by `index_select`, whose gradient is faster than that of indexing."""
    return vectors.index_select(0, torch.from_numpy(rows).to(vectors.device))


def dropout(values: Tensor, chance: float, training: bool, *, whole: bool = False) -> Tensor:
    """Set each value, or each `whole` vector, to 0 with this `chance`, rounded to a 256th.

    It draws one random byte for each, since PyTorch's dropout takes a tenth of training on a CPU.
    """
    cut = round(256 * chance)
    if not (training and cut and values.numel()):
        return values
    shape = (*values.shape[:-1], 1) if whole else values.shape
    count = math.prod(shape)
    words = torch.empty(-(-count // 8), dtype=torch.int64, device=values.device)
    noise = words.random_(-(2**63), None).view(torch.uint8)[:count].view(shape)
    return values * noise.to(values.dtype).ge_(cut).mul_(256 / (256 - cut))


class Encoder(nn.Module):
    """Dense layers on each element, or on each cell of its picture, and then a BiLSTM."""

    def __init__(self, sizes: TaskSizes, shape: Architecture) -> None:
        super().__init__()
        size = self.size = shape.input_hidden
        self.table = (
            SparseEmbedding(sizes.n_rows, shape.feature_embedding) if sizes.n_rows else None
        )
        self.sparse = nn.Linear(shape.feature_embedding, size) if sizes.n_rows else None
        self.grid = PictureEncoder(sizes, shape.channels, size) if sizes.height else None
        self.dense = (
            _StandardisedLinear(sizes.width, size) if sizes.width and not self.grid else None
        )
        self.deeper = nn.ModuleList(nn.Linear(size, size) for _ in range(shape.input_layers - 1))
        self.both_ways = _BiLstm(size) if shape.bidirectional else None
        self.roles = nn.Linear(size, sizes.n_roles * size) if sizes.n_roles else None

    def forward(
        self, elements: Elements, examples: np.ndarray, settings: RecurrentSettings
    ) -> Encodings:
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
        return Encodings(vectors, firsts)


def _floats(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(np.asarray(array)).to(device, torch.float32)


class _StandardisedLinear(nn.Module):
    """A linear layer that first standardises each column, so that inputs may have any scale."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.layer = nn.Linear(width, size)

    def measure(self, dense: np.ndarray) -> None:
        """Record each column's mean and standard deviation.

        No deviation counts as less than the median, or a nearly constant column would become huge.
        """
        if len(dense):
            sample = np.asarray(dense[:: -(-len(dense) // _SAMPLE)], np.float64)
            spread = sample.std(axis=0)
            spread = np.maximum(spread, np.median(spread))
            self.mean.copy_(torch.from_numpy(sample.mean(axis=0)))
            self.scale.copy_(torch.from_numpy(1 / np.where(spread > 1e-12, spread, 1)))

    def forward(self, dense: Tensor, dropped: float) -> Tensor:
        return self.layer(dropout((dense - self.mean) * self.scale, dropped, self.training))


class _BiLstm(nn.Module):
    """A bidirectional LSTM.

    Packed sequences would miss PyTorch's fused CPU kernel, so each direction gets its own padded
    copy of the input.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.forwards, self.backwards = nn.LSTM(size, size // 2), nn.LSTM(size, size - size // 2)

    def forward(self, vectors: Tensor, firsts: np.ndarray) -> Tensor:
        lengths = np.diff(firsts)
        halves = []
        for lstm, origins, sign in (self.forwards, firsts, 1), (self.backwards, firsts[1:] - 1, -1):
            outputs, places, done = [], np.empty(len(vectors), np.int64), 0
            for group in _length_groups(lengths):
                times = np.arange(lengths[group[0]])[:, None]
                real = (times < lengths[group]).ravel()
                at = np.where(real, (origins[group] + sign * times).ravel(), 0)
                outputs.append(lstm(take(vectors, at).view(len(times), len(group), -1))[0])
                places[at[real]] = done + np.flatnonzero(real)
                done += len(at)
            halves.append(take(torch.cat([each.flatten(0, 1) for each in outputs]), places))
        return torch.cat(halves, dim=1)


def _length_groups(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Group the sequences by length, longest first, so that padding at most doubles a group."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        padded = lengths[order[0]] * np.arange(1, len(order) + 1)
        count = np.count_nonzero(padded <= 2 * lengths[order].cumsum())
        yield order[:count]
        order = order[count:]


class PictureEncoder(nn.Module):
    """A small convolutional network that turns a picture into a grid of vectors.

    Each vector describes about 8 by 8 pixels and their surroundings, and where they are.
    """

    def __init__(self, sizes: TaskSizes, channels: int, size: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        before, height, width = sizes.colours, sizes.height, sizes.width
        for after in (channels << depth for depth in range(_HALVINGS)):
            layers += [nn.Conv2d(before, after, 3, padding=1, bias=False)]
            layers += [nn.MaxPool2d(2, ceil_mode=True), nn.BatchNorm2d(after), nn.ReLU()]
            before, height, width = after, -(-height // 2), -(-width // 2)
        self.convolutions = nn.Sequential(*layers)
        self.project = nn.Linear(before, size)
        self.places = nn.Parameter(torch.empty(height * width, size).uniform_(-0.3, 0.3))

    def forward(self, pictures: Tensor, shift: int) -> Tensor:
        """From [pictures, height, width, colours] to [pictures, cells, size]."""
        if self.training and shift:
            pictures = _shifted(pictures, shift)
        maps = self.convolutions(2 * pictures.permute(0, 3, 1, 2) - 1)
        return self.project(maps.flatten(2).transpose(1, 2)) + self.places


def _shifted(pictures: Tensor, most: int) -> Tensor:
    """Move each picture at random by up to `most` pixels, repeating its edge to fill the gap."""
    count, device = len(pictures), pictures.device

    def moved(length: int) -> Tensor:
        by = torch.randint(-most, most + 1, (count, 1), device=device)
        return (torch.arange(length, device=device) + by).clamp(0, length - 1)

    rows, columns = map(moved, pictures.shape[1:3])
    each = torch.arange(count, device=device)
    return pictures[each[:, None, None], rows[:, :, None], columns[:, None, :]]
