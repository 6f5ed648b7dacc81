"""The recurrent state of past decisions, and the logits that it gives.

run    = [sum of its features' vectors; the vector of the element in focus]
h_t    = LSTM(h_t-1, [last decision; mean of the state's runs; mean of the input, if attending])
logits = W tanh(A h_t + B run + C attention(h_t, input)) + b
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spmdp_gym.features.ids import SLACK, FeatureSpace

from .dropout import dropout
from .encoder import Encoder, Memory, take
from .layout import Layout
from .settings import Architecture, RecurrentSettings
from .step import Runs, Terms
from .table import Table


class Carry(NamedTuple):
    """What each slot remembers of its episode."""

    hidden: Tensor  # [layers, slots, hidden]
    cell: Tensor  # The same.
    decision: Tensor  # [1, slots, size] The last one, which the LSTM has yet to read.


class Inputs(NamedTuple):
    """The encoded inputs, and which of them each slot is playing."""

    memory: Memory | None
    owners: np.ndarray  # [slots] Each one's example in the memory.


class Network(nn.Module):
    """It takes any number of consecutive steps at once: one to play, and all to learn."""

    def __init__(self, layout: Layout, shape: Architecture, space: FeatureSpace) -> None:
        super().__init__()
        self.layout = layout
        self.encoder = Encoder(layout, shape) if layout.reads_input else None
        n_rows = space.n_features // space.stride + 1 if space.exact else space.n_features
        self.table = Table(n_rows, shape.feature_embedding) if shape.embed_features else None
        run = shape.feature_embedding * shape.embed_features + shape.input_hidden * layout.focused
        attended = shape.input_hidden * layout.attends
        self.decision_size = shape.embedding + (0 if layout.fixed_actions else run)
        self.lstm = nn.LSTM(self.decision_size + run + attended, shape.hidden, shape.layers)
        self.query = nn.Linear(shape.hidden, attended, bias=False) if attended else None
        self.from_state = nn.Linear(shape.hidden + attended, shape.embedding)
        self.from_run = nn.Linear(run, shape.embedding, bias=False) if run else None
        self.output = nn.Linear(shape.embedding, layout.n_symbols)
        self.symbols = None if shape.tied else nn.Linear(shape.embedding, layout.n_symbols, False)

    def initial(self, n_slots: int) -> Carry:
        """The carry of episodes that have not begun."""
        zeros, lstm = self.output.bias.new_zeros, self.lstm
        state = zeros(lstm.num_layers, n_slots, lstm.hidden_size)
        return Carry(state, state, zeros(1, n_slots, self.decision_size))

    def describe(self, runs: Runs, inputs: Inputs) -> Tensor:
        """[runs, size] A vector for each run."""
        parts = [self.output.bias.new_zeros(len(runs.cells), 0)]
        if self.table and runs.features:
            parts.append(self.table.embed(runs.features, parts[0].device))
        if self.layout.focused and inputs.memory:
            owners = inputs.owners[runs.cells % len(inputs.owners)]
            parts.append(_in_focus(inputs.memory.vectors, inputs.memory.firsts[owners], runs.focus))
        return torch.cat(parts, dim=1)

    def decisions(self, described: Tensor, terms: Terms, n_cells: int) -> Tensor:
        """[cells, size] A vector for what was played: the sum of its terms'."""
        table = (self.symbols or self.output).weight
        vectors = take(table, terms.symbols) * math.sqrt(table.shape[1])
        if not self.layout.fixed_actions:
            vectors = torch.cat([vectors, take(described, terms.runs)], dim=1)
        return _summed(vectors, terms.cells, n_cells)

    def forward(
        self,
        described: Tensor,
        cells: np.ndarray,
        inputs: Inputs,
        carry: Carry,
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
        if self.query and inputs.memory:
            elements, real = inputs.memory.padded(inputs.owners)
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
        spare = -(-SLACK // self.layout.n_symbols)
        return self.output(nn.functional.pad(mixed.tanh(), (0, 0, 0, spare))).flatten(), last


def _in_focus(vectors: Tensor, firsts: np.ndarray, focus: np.ndarray) -> Tensor:
    """Each run's element's vector. With roles, a hidden layer over the elements in all of them."""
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
