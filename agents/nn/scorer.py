"""`CandidateScorer`: the paper's action ranking (its section 3.5) as a PyTorch module."""

import numpy as np
import torch
from torch import Tensor, nn

from spmdp_gym import CandidateBatch, Candidates, InputError
from spmdp_gym.core.settings import check_count
from spmdp_gym.features.factors import ENTRIES, OFFSET, RUNS, START, STOP, WIDTH, Factors

from .bags import BUCKETS, ILLEGAL, FeatureBag, owners, spans, summed_terms

_OFFSETS = 4099  # How many actions have vectors of their own. Any others share those.


class CandidateScorer(nn.Module):
    """Gives each legal action a score, with gradients, without building its feature vector.

    `n_features` is the env's. The score is <theta, phi(s, a)>, where theta starts at zero. With
    `hidden` units, a ReLU layer adds to that: it sums a vector for each of the state's features,
    and scales and shifts the sum by the action's two vectors. Features share `buckets` vectors.
    """

    def __init__(self, n_features: int, hidden: int = 0, *, buckets: int = BUCKETS) -> None:
        super().__init__()
        self.linear = FeatureBag(check_count("n_features", n_features), 1)
        self.hidden = None
        if check_count("hidden", hidden, low=0):
            self.hidden = _HiddenLayer(min(n_features, check_count("buckets", buckets)), hidden)

    def forward(self, states: Candidates | CandidateBatch) -> Tensor:
        """The score of each of `states.actions`, in one flat tensor."""
        if not isinstance(states, Candidates | CandidateBatch):
            raise InputError(
                f"CandidateScorer reads Candidates or a CandidateBatch, not {type(states).__name__}"
                ". CandidateBatch.of joins several observations."
            )
        if states.space.n_features != self.linear.num_embeddings:
            raise InputError(
                f"These candidates have {states.space.n_features} features, but this "
                f"CandidateScorer was made for {self.linear.num_embeddings}."
            )
        scores = self.linear(states)[:, 0]
        return scores if self.hidden is None else scores + self.hidden(states.factors)

    def logits(self, states: Candidates | CandidateBatch) -> Tensor:
        """The scores with a row for each state, as `torch.distributions.Categorical` takes them.

        Column k is the state's k-th candidate, whose id is `states.actions[states.offsets[i] + k]`.
        Shorter rows are filled up with -1e8.
        """
        scores, counts = self(states), np.diff(states.factors.offsets)
        present = np.arange(counts.max(initial=1)) < counts[:, None]
        table = scores.new_full(present.shape, ILLEGAL)
        return table.masked_scatter(torch.as_tensor(present, device=scores.device), scores)


class _HiddenLayer(nn.Module):
    """Reads each run's entries once, however many actions share them. See `features.factors`."""

    def __init__(self, n_rows: int, size: int) -> None:
        super().__init__()
        self.features = nn.EmbeddingBag(n_rows, size, mode="sum", include_last_offset=True)
        self.scale, self.shift = nn.Embedding(_OFFSETS, size), nn.Embedding(_OFFSETS, size)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(size, 1, bias=False))
        nn.init.normal_(self.features.weight, std=0.01)
        nn.init.normal_(self.shift.weight, std=0.01)

    def forward(self, factors: Factors) -> Tensor:
        weight, runs = self.features.weight, factors.runs.astype(np.int64)

        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=weight.device)

        base = factors.bounds[owners(factors.bounds[:, RUNS]), ENTRIES]
        entries = spans(base + runs[:, START], base + runs[:, STOP])
        starts = np.concatenate([[0], np.cumsum(runs[:, STOP] - runs[:, START])])
        rows = tensor(factors.rows[entries] % len(weight)).long()
        sums = self.features(rows, tensor(starts), tensor(factors.values[entries]).to(weight))
        offsets = tensor(spans(runs[:, OFFSET], runs[:, OFFSET] + runs[:, WIDTH]) % _OFFSETS)
        sums = sums.repeat_interleave(tensor(runs[:, WIDTH]), dim=0)
        terms = sums * self.scale(offsets) + self.shift(offsets)
        return self.head(summed_terms(factors, terms))[:, 0]
