"""The network: an LSTM over past decisions, and the logits that it gives.

A *run* is a group of actions that share their features, such as all labels of one word. An *offset*
tells the run's actions apart (see `features/factors.py`). For each run, the network gives a logit
to every offset:

    run    = [sum of its features' vectors; the vector of the input element that it is about]
    h_t    = LSTM(h_t-1, [last decision; mean of the state's runs; mean of the input, if attending])
    logits = W tanh(A h_t + B run + C attention(h_t, input)) + b
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spmdp_gym import CandidateBatch
from spmdp_gym.features.factors import ENTRIES, RUNS, START, STOP
from spmdp_gym.features.ids import SLACK, FeatureSpace
from spmdp_gym.features.terms import expand

from .encoder import Bags, Encoder, Encodings, SparseEmbedding, dropout, take
from .settings import Architecture, RecurrentSettings, TaskSizes


class Runs(NamedTuple):
    """The runs of some steps of a batch. A *cell* numbers a state: step * slots + slot."""

    cells: np.ndarray  # The state that each run belongs to.
    focus: np.ndarray  # The input element that it is about. Empty if the task does not say.
    features: Bags | None  # Its sparse features, if the network reads them.


class Terms(NamedTuple):
    """The actions that were played, each as one or more terms. A term is a run and an offset."""

    cells: np.ndarray  # The state in which each term was played.
    runs: np.ndarray
    symbols: np.ndarray  # The offsets.


class Step:
    """One step of a batch: the runs that the network reads, and the way from logits to scores.

    A candidate's score is the sum of its terms' logits. That is a linear score with the logits as
    weights, so the linear kernels compute the scores and carry their gradient back.

    `focus` is `batch.focus()`. `embedded` says whether the network reads the sparse features.
    """

    def __init__(
        self, candidates: CandidateBatch, focus: np.ndarray, n_symbols: int, embedded: bool
    ) -> None:
        f = candidates.factors
        slots = np.arange(len(candidates)).repeat(np.diff(f.bounds[:, RUNS]))
        features = None
        if embedded:
            base, space = f.bounds[slots, ENTRIES], candidates.space
            features = Bags.cut(f.rows, f.values, base + f.runs[:, START], base + f.runs[:, STOP])
            if space.exact:
                features = features._replace(rows=features.rows // space.stride)
        self.candidates, self.runs = candidates, Runs(slots, focus, features)
        self.n_logits, self._n_symbols = len(slots) * n_symbols, n_symbols
        numbers = np.arange(len(slots), dtype=np.int32)
        runs, bounds = f.runs.copy(), f.bounds.copy()
        bounds[:, ENTRIES] = bounds[:, RUNS]
        runs[:, START] = numbers - bounds[slots, RUNS]
        runs[:, STOP] = runs[:, START] + 1
        rows, values = numbers * np.int32(n_symbols), np.ones(len(slots), np.float32)
        self._readout = CandidateBatch(
            f._replace(rows=rows, values=values, runs=runs, bounds=bounds),
            candidates.actions,
            FeatureSpace(self.n_logits + SLACK, n_symbols, True, "logits"),
        )

    def scores(self, logits: np.ndarray, theta: np.ndarray | None) -> np.ndarray:
        """Every candidate's score, plus the linear model's if there is a `theta`.

        `logits` is flat. It begins with this step's logits, and at least `SLACK` numbers follow.
        """
        scores = self._readout.scores(logits[: self.n_logits + SLACK])
        return scores if theta is None else scores + self.candidates.scores(theta)

    def add_gradient(self, of_logits: np.ndarray, of_scores: np.ndarray) -> None:
        """Given a gradient with respect to the scores, add that with respect to the logits."""
        self._readout.add_features(of_logits[: self.n_logits + SLACK], of_scores)

    def terms(self, slots: np.ndarray, indices: np.ndarray) -> Terms:
        """The terms of flat candidate `indices[i]` of `slots[i]`, in cell i. Index -1 has none."""
        _, ids, starts = expand(self._readout.factors, slots, indices)
        cells = np.arange(len(slots)).repeat(np.diff(starts))
        return Terms(cells, *np.divmod(ids.astype(np.int64), self._n_symbols))


def joined(steps: Sequence[Step], played: Sequence[np.ndarray]) -> tuple[Runs, Terms]:
    """The runs of consecutive steps, and the terms of the candidates `played` in each step."""
    slots, before = np.arange(len(played[0])), 0
    cells, terms = [], []
    for time, (step, indices) in enumerate(zip(steps, played, strict=True)):
        first, each = time * len(slots), step.terms(slots, indices)
        cells.append(first + step.runs.cells)
        terms.append(Terms(first + each.cells, before + each.runs, each.symbols))
        before += len(step.runs.cells)
    bags = [step.runs.features for step in steps if step.runs.features is not None]
    focus = np.concatenate([step.runs.focus for step in steps])
    runs = Runs(np.concatenate(cells), focus, Bags.join(bags) if bags else None)
    return runs, Terms._make(map(np.concatenate, zip(*terms, strict=True)))


class RecurrentState(NamedTuple):
    """What each slot remembers of its episode."""

    hidden: Tensor  # [layers, slots, hidden]
    cell: Tensor  # The same.
    decision: Tensor  # [1, slots, size] The last decision, which the LSTM has yet to read.


class Inputs(NamedTuple):
    """The encoded inputs, and which of them each slot is playing."""

    encodings: Encodings | None
    owners: np.ndarray  # [slots] The number of each slot's example in `encodings`.


class Network(nn.Module):
    """Takes several consecutive steps at once: one when it plays, and many when it learns."""

    def __init__(self, sizes: TaskSizes, shape: Architecture, space: FeatureSpace) -> None:
        super().__init__()
        self.sizes = sizes
        self.encoder = Encoder(sizes, shape) if sizes.reads_input else None
        n_rows = space.n_features // space.stride + 1 if space.exact else space.n_features
        self.table = (
            SparseEmbedding(n_rows, shape.feature_embedding) if shape.embed_features else None
        )
        run = shape.feature_embedding * shape.embed_features + shape.input_hidden * sizes.focused
        attended = shape.input_hidden * sizes.attends
        self.decision_size = shape.embedding + (0 if sizes.fixed_actions else run)
        self.lstm = nn.LSTM(self.decision_size + run + attended, shape.hidden, shape.layers)
        self.query = nn.Linear(shape.hidden, attended, bias=False) if attended else None
        self.from_state = nn.Linear(shape.hidden + attended, shape.embedding)
        self.from_run = nn.Linear(run, shape.embedding, bias=False) if run else None
        self.output = nn.Linear(shape.embedding, sizes.n_symbols)
        self.symbols = None if shape.tied else nn.Linear(shape.embedding, sizes.n_symbols, False)

    def initial(self, n_slots: int) -> RecurrentState:
        """The state of episodes that have not begun."""
        zeros, lstm = self.output.bias.new_zeros, self.lstm
        state = zeros(lstm.num_layers, n_slots, lstm.hidden_size)
        return RecurrentState(state, state, zeros(1, n_slots, self.decision_size))

    def describe(self, runs: Runs, inputs: Inputs) -> Tensor:
        """[runs, size] A vector for each run."""
        parts = [self.output.bias.new_zeros(len(runs.cells), 0)]
        if self.table and runs.features:
            parts.append(self.table.embed(runs.features, parts[0].device))
        if self.sizes.focused and inputs.encodings:
            owners = inputs.owners[runs.cells % len(inputs.owners)]
            parts.append(
                _in_focus(inputs.encodings.vectors, inputs.encodings.firsts[owners], runs.focus)
            )
        return torch.cat(parts, dim=1)

    def decisions(self, described: Tensor, terms: Terms, n_cells: int) -> Tensor:
        """[cells, size] A vector for the action played in each state: the sum over its terms."""
        table = (self.symbols or self.output).weight
        vectors = take(table, terms.symbols) * math.sqrt(table.shape[1])
        if not self.sizes.fixed_actions:
            vectors = torch.cat([vectors, take(described, terms.runs)], dim=1)
        return _summed(vectors, terms.cells, n_cells)

    def forward(
        self,
        described: Tensor,
        cells: np.ndarray,
        inputs: Inputs,
        carry: RecurrentState,
        settings: RecurrentSettings,
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """The runs' logits, flat and followed by `SLACK` others, and the LSTM's last state.

        `carry.decision` has, for each step, the decision before it.
        """
        (n_steps, n_slots, _), dropped = carry.decision.shape, settings.dropout
        shares = (1 / np.bincount(cells)[cells]).astype(np.float32)
        weighted = described * torch.from_numpy(shares).to(described.device)[:, None]
        means = _summed(weighted, cells, n_steps * n_slots).unflatten(0, (n_steps, n_slots))
        read = [dropout(carry.decision, dropped, self.training), means]
        if self.query and inputs.encodings:
            elements, real = inputs.encodings.padded(inputs.owners)
            summary = elements.sum(dim=1) / real.sum(dim=1, keepdim=True).clamp(min=1)
            read.append(summary.expand(n_steps, -1, -1))
        self.lstm.dropout = dropped
        states, last = self.lstm(torch.cat(read, dim=2), (carry.hidden, carry.cell))
        states = dropout(states, dropped, self.training)
        if self.query:
            states = torch.cat([states, _attend(self.query(states), elements, real)], dim=2)
        states = dropout(states, settings.state_dropout, self.training, whole=True)
        mixed = take(self.from_state(states).flatten(0, 1), cells)
        if self.from_run:
            mixed = mixed + self.from_run(described)
        spare = -(-SLACK // self.sizes.n_symbols)
        return self.output(nn.functional.pad(mixed.tanh(), (0, 0, 0, spare))).flatten(), last


def _in_focus(vectors: Tensor, firsts: np.ndarray, focus: np.ndarray) -> Tensor:
    """The vector of the element that each run is about.

    A run that is about several elements gets the ReLU of the sum of their vectors, one per role.
    """
    if focus.ndim == 1:
        return take(vectors, firsts + focus)
    runs, roles = np.nonzero(focus >= 0)
    rows = (firsts[runs] + focus[runs, roles]) * focus.shape[1] + roles
    return _summed(take(vectors, rows), runs, len(focus)).relu()


def _summed(vectors: Tensor, cells: np.ndarray, n_cells: int) -> Tensor:
    zeros = vectors.new_zeros(n_cells, vectors.shape[1])
    return zeros.index_add(0, torch.from_numpy(cells).to(vectors.device), vectors)


def _attend(queries: Tensor, elements: Tensor, real: Tensor) -> Tensor:
    """Scaled dot-product attention, for [steps, slots, size] queries (Luong et al. 2015)."""
    matches = queries.transpose(0, 1) @ elements.transpose(1, 2) / math.sqrt(elements.shape[2])
    weights = matches.masked_fill(~real[:, None], -1e9).softmax(dim=2)
    return (weights @ elements).transpose(0, 1)
