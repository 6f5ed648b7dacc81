"""PyTorch modules that read candidates in their compact form (see `features/factors.py`).

`CandidateScorer` is an actor, which ranks actions as in the paper's section 3.5. `StateValue` is a
critic. Both rest on `FeatureBag`, which sums a vector for each of a candidate's features.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spmdp_gym import CandidateBatch, Candidates, InputError
from spmdp_gym.core.settings import check_count
from spmdp_gym.features.factors import (
    ENTRIES,
    LINK_TERM,
    LINKS,
    NO_ENDS,
    NO_LINKS,
    OFFSET,
    PARENT,
    RUNS,
    START,
    STOP,
    WIDTH,
    Factors,
)
from spmdp_gym.features.ids import FeatureSpace
from spmdp_gym.features.terms import expand

BUCKETS = 2**16 - 15  # A prime, so that the rows of any stride spread evenly.
ILLEGAL = -1e8  # The logit of an action that cannot be played, as in sb3-contrib.
_SPACE = FeatureSpace.hashed(16, 1, "critic")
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


class FeatureBag(nn.EmbeddingBag):
    """Gives each candidate the sum of value * weight[id] over its features. It starts at zero.

    Ids wrap around where the table has fewer rows than there are features.
    """

    def __init__(self, n_rows: int, width: int) -> None:
        super().__init__(
            n_rows, width, mode="sum", include_last_offset=True, _weight=torch.zeros(n_rows, width)
        )

    def forward(self, states: Candidates | CandidateBatch) -> torch.Tensor:  # type: ignore[override]
        """[candidates, width]. One weight for each feature, on the CPU, takes the kernels."""
        linear = self.weight.shape == (states.space.n_features, 1)
        if linear and self.weight.is_cpu and self.weight.dtype == torch.float32:
            return _Scores.apply(self.weight, states)
        return self.embed(states.factors)

    def embed(self, factors: Factors) -> torch.Tensor:
        """The same with torch's own operators: a bag for each term, then one for each candidate."""
        firsts = _first_terms(factors)
        terms = factors._replace(links=NO_LINKS, ends=NO_ENDS, offsets=firsts)
        values, ids, starts = expand(terms, owners(firsts), np.arange(firsts[-1]))
        rows = self._tensor(ids % self.num_embeddings).long()
        sums = super().forward(rows, self._tensor(starts), self._tensor(values).to(self.weight))
        return summed_terms(factors, sums)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.weight.device)


class StateValue(FeatureBag):
    """V(s), linear in the mean of the state's features, hashed to 2**16 weights that start at 0."""

    def __init__(self) -> None:
        super().__init__(_SPACE.n_features, 1)

    def forward(self, states: Candidates | CandidateBatch) -> torch.Tensor:  # type: ignore[override]
        """One value for each state."""
        factors, count = states.factors, len(states.factors.offsets) - 1
        sizes, each = np.diff(factors.bounds[:, ENTRIES]), np.arange(count + 1, dtype=np.int32)
        runs = np.zeros((count, 5), np.int32)
        runs[:, STOP], runs[:, WIDTH] = sizes, 1
        values = factors.values * np.repeat(1 / np.maximum(sizes, 1).astype(np.float32), sizes)
        bounds = np.column_stack([factors.bounds[:, ENTRIES], each, 0 * each])
        # Each state becomes one candidate, which has all of its entries.
        whole = Factors(_SPACE.place(factors.rows), values, runs, NO_LINKS, NO_ENDS, bounds, each)
        return super().forward(CandidateBatch(whole, 0 * each[1:], _SPACE))[:, 0]


class _Scores(torch.autograd.Function):
    """<theta, phi> and its gradient, without building any feature vector."""

    @staticmethod
    def forward(context: Any, weight: torch.Tensor, states: CandidateBatch) -> torch.Tensor:
        context.states = states
        return torch.from_numpy(states.scores(weight.detach().numpy()[:, 0])[:, None])

    @staticmethod
    def backward(context: Any, upstream: torch.Tensor) -> tuple[torch.Tensor, None]:
        gradient = np.zeros((context.states.space.n_features, 1), np.float32)
        context.states.add_features(gradient[:, 0], upstream.numpy()[:, 0])
        return torch.from_numpy(gradient), None


def owners(starts: np.ndarray) -> np.ndarray:
    """The state of each item, given where each state's items begin."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def spans(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """range(start, stop) for each pair, joined."""
    counts = stops - starts
    return np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)


def summed_terms(factors: Factors, terms: torch.Tensor) -> torch.Tensor:
    """Each candidate's sum of its terms' vectors, given one vector for each term."""
    if not len(factors.links):
        return terms
    if not len(factors.ends):
        return terms[:0]
    linked = _linked_terms(factors, _first_terms(factors))
    chosen, bags = (torch.as_tensor(each, device=terms.device) for each in linked)
    return functional.embedding_bag(chosen, terms, bags, mode="sum", include_last_offset=True)


def _first_terms(factors: Factors) -> np.ndarray:
    """Where each state's terms begin, if they are numbered across states."""
    widths = np.concatenate([[0], np.cumsum(factors.runs[:, WIDTH])])
    return widths[factors.bounds[:, RUNS]].astype(np.int32)


def _linked_terms(factors: Factors, firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every candidate's terms, numbered across states, and where each candidate's begin."""
    states = owners(factors.offsets)
    bases, link, levels = factors.bounds[states, LINKS], factors.ends, []
    while (going := link >= 0).any():
        term, parent = factors.links[bases + np.maximum(link, 0)].T[[LINK_TERM, PARENT]]
        levels.append(np.where(going, firsts[states] + term, -1))
        link = np.where(going, parent, -1)
    table = np.column_stack(levels).astype(np.int64)
    return table[table >= 0], np.concatenate([[0], np.cumsum((table >= 0).sum(axis=1))])
