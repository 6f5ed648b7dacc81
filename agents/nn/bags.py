"""`FeatureBag`: an `EmbeddingBag` over each candidate's features, in their factored form."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from spmdp_gym import CandidateBatch, Candidates
from spmdp_gym.features.factors import (
    LINK_TERM,
    LINKS,
    NO_ENDS,
    NO_LINKS,
    PARENT,
    RUNS,
    WIDTH,
    Factors,
)
from spmdp_gym.features.terms import expand

BUCKETS = 2**16 - 15  # A prime, so that the rows of any stride spread evenly.
ILLEGAL = -1e8  # The logit of an action that cannot be played, as in sb3-contrib.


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
