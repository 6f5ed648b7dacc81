"""The network a step at a time, for playing, sampling and the beam."""

import copy
from typing import Self

import numpy as np
import torch

from spmdp_gym import CandidateBatch
from spmdp_gym.core.batch import Batch, Elements

from .model import Model
from .network import Carry, Inputs
from .settings import RecurrentSettings
from .step import Step


class RecurrentScorer:
    """A `Scorer` that remembers. It has no slots until `starting` or `reading`."""

    step: Step  # The one last scored.
    _inputs: Inputs
    _carry: Carry

    def __init__(self, model: Model, elements: Elements | None, settings: RecurrentSettings):
        self._model, self._elements, self._settings = model, elements, settings

    @torch.no_grad()
    def starting(self, examples: np.ndarray) -> Self:
        self._model.network.eval()
        return self.reading(self._model.inputs(self._elements, examples, self._settings))

    def reading(self, inputs: Inputs) -> Self:
        """`starting`, for examples that are encoded already."""
        return self._with(inputs, self._model.network.initial(len(inputs.owners)))

    @torch.no_grad()
    def scores(self, batch: Batch, candidates: CandidateBatch) -> np.ndarray:
        network, self.step = self._model.network, self._model.step(batch, candidates)
        if network.training:
            network.eval()
        self._described = network.describe(self.step.runs, self._inputs)
        logits, self._state = network(
            self._described, self.step.runs.cells, self._inputs, self._carry, self._settings
        )
        return self.step.scores(logits.cpu().numpy(), self._model.theta)

    @torch.no_grad()
    def extended(self, parents: np.ndarray, indices: np.ndarray) -> Self:
        terms = self.step.terms(parents, indices)
        decisions = self._model.network.decisions(self._described, terms, len(parents))
        carry = Carry(self._state[0][:, parents], self._state[1][:, parents], decisions[None])
        return self._with(self._inputs._replace(owners=self._inputs.owners[parents]), carry)

    def subset(self, kept: np.ndarray) -> Self:
        carry = Carry._make(each[:, kept] for each in self._carry)
        return self._with(self._inputs._replace(owners=self._inputs.owners[kept]), carry)

    def _with(self, inputs: Inputs, carry: Carry) -> Self:
        twin = copy.copy(self)
        twin._inputs, twin._carry = inputs, carry
        return twin
