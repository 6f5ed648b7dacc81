"""All that `recurrent` learns, and the `Scorer` through which it plays.

A model is the network, the embeddings of sparse features, and a linear model's weights, theta.
"""

import copy
import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self, cast

import numpy as np
import torch

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.batch import Batch, Elements, Focused, InputView, require
from spmdp_gym.core.problem import Problem
from spmdp_gym.features.ids import FeatureSpace, aligned_zeros

from ..storage.model_file import MAX_UNPACKED_BYTES
from .encoder import SparseEmbedding
from .network import Inputs, Network, RecurrentState, Step
from .settings import Architecture, RecurrentSettings, TaskSizes

_MAX_BYTES = MAX_UNPACKED_BYTES * 3 // 4  # The rest is for the vocabulary.
_NO_FOCUS = np.empty(0, np.int64)


class Model:
    """The weights. Make one with `fresh` or `from_weights`. Only the network moves to a GPU."""

    def __init__(self, sizes: TaskSizes, settings: RecurrentSettings, space: FeatureSpace) -> None:
        self.sizes, self.architecture = sizes, architecture(settings)
        self.network = Network(sizes, settings, space)
        self.theta: np.ndarray | None = None
        encoder = self.network.encoder
        tables = {"features": self.network.table, "elements": encoder.table if encoder else None}
        self.tables: dict[str, SparseEmbedding] = {
            name: each for name, each in tables.items() if each
        }
        self._shapes = {name: each.shape for name, each in self.network.state_dict().items()}
        self._shapes |= {name: table.shape for name, table in self.tables.items()}
        self._shapes |= {"theta": (space.n_features,)} if settings.linear else {}

    @classmethod
    def fresh(
        cls, problem: Problem, batch: Batch, settings: RecurrentSettings, seed: int
    ) -> tuple[Self, Elements | None]:
        """A model that has not learned, and the batch's elements if it reads them."""
        elements = batch.elements() if isinstance(batch, InputView) else None
        sizes = TaskSizes.of(problem, batch, elements)
        with torch.device("meta"):
            size = 4 * sum(map(math.prod, cls(sizes, settings, problem.space)._shapes.values()))
        if size > _MAX_BYTES:
            raise InputError(
                f"These settings give {size >> 20:,} MB of weights, and a model file holds "
                f"{_MAX_BYTES >> 20} MB. Lower feature_embedding, hidden or input_hidden."
            )
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed % 2**63)
            model = cls(sizes, settings, problem.space)
        model._allocate()
        encoder = model.network.encoder
        if elements and encoder and encoder.dense:
            encoder.dense.measure(elements.dense)
        return model, elements if encoder else None

    @classmethod
    def from_weights(
        cls, weights: Mapping[str, Any], settings: RecurrentSettings, space: FeatureSpace
    ) -> Self:
        """The inverse of `weights`. It checks the arrays' shapes before it allocates any memory."""
        with torch.device("meta"):
            model = cls(TaskSizes.from_state(weights["layout"]), settings, space)
        arrays = weights["arrays"]
        if {name: each.shape for name, each in arrays.items()} != model._shapes:
            raise ValueError("the weights do not fit the settings")
        if not all(a.dtype.kind in "fi" and (abs(a) < 1e15).all() for a in arrays.values()):
            raise ValueError("a weight is not a number")
        model.network.to_empty(device="cpu")
        model._allocate()
        model.restore(arrays)
        return model

    def weights(self) -> dict[str, Any]:
        """What the model file stores."""
        return {"layout": dataclasses.asdict(self.sizes), "arrays": self.state()}

    def state(self) -> dict[str, np.ndarray]:
        """Every array by name."""
        dense = {name: each.cpu().numpy() for name, each in self.network.state_dict().items()}
        return dense | self._sparse()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """The inverse of `state`."""
        for name, array in self._sparse().items():
            array[:] = state[name]
        for name, tensor in self.network.state_dict().items():
            tensor.copy_(torch.from_numpy(state[name].astype(np.float32)))

    def move_to(self, device: str) -> None:
        """Put the network on a device, by PyTorch's name for it, or "auto"."""
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            torch.zeros(1, device=device).cpu()
        except (RuntimeError, AssertionError, ImportError):
            raise InputError(
                f"PyTorch cannot use the device {device!r:.40} here. Try device=auto."
            ) from None
        self.network.to(device)

    def elements(self, problem: Problem, batch: Batch) -> Elements | None:
        """The batch's input elements, if this model reads any. Raises if the batch does not fit."""
        elements = None
        if self.sizes.reads_input:
            elements = require(batch, InputView, "This model").elements()
        found = TaskSizes.of(problem, batch, elements)
        if found.n_symbols > self.sizes.n_symbols or self.sizes != dataclasses.replace(
            found, n_symbols=self.sizes.n_symbols
        ):
            raise InputError("This model's network does not fit the task's inputs and actions.")
        return elements

    def inputs(
        self, elements: Elements | None, examples: np.ndarray, settings: RecurrentSettings
    ) -> Inputs:
        """Encode these examples, of which there is one for each slot. Repeats are encoded once."""
        distinct, owners = np.unique(examples, return_inverse=True)
        encoder = self.network.encoder
        return Inputs(encoder(elements, distinct, settings) if encoder else None, owners)

    def step(self, batch: Batch, candidates: CandidateBatch) -> Step:
        """The batch's current states, as the network reads them."""
        focus = cast(Focused, batch).focus() if self.sizes.focused else _NO_FOCUS
        return Step(candidates, focus, self.sizes.n_symbols, self.network.table is not None)

    def _allocate(self) -> None:
        for table in self.tables.values():
            table.vectors = np.zeros(table.shape, np.float32)
        if "theta" in self._shapes:
            self.theta = aligned_zeros(self._shapes["theta"][0])

    def _sparse(self) -> dict[str, np.ndarray]:
        arrays = {name: table.vectors for name, table in self.tables.items()}
        return arrays if self.theta is None else arrays | {"theta": self.theta}


def architecture(settings: Architecture) -> dict[str, Any]:
    """Those of the settings that shape the network."""
    return {field.name: getattr(settings, field.name) for field in dataclasses.fields(Architecture)}


class RecurrentScorer:
    """Runs the network a step at a time, for greedy play, sampling and beams.

    It keeps the LSTM's state for each slot. Call `starting` or `reading` before `scores`.
    """

    step: Step  # The step that `scores` last saw.
    _inputs: Inputs
    _carry: RecurrentState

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
        carry = RecurrentState(
            self._state[0][:, parents], self._state[1][:, parents], decisions[None]
        )
        return self._with(self._inputs._replace(owners=self._inputs.owners[parents]), carry)

    def subset(self, kept: np.ndarray) -> Self:
        carry = RecurrentState._make(each[:, kept] for each in self._carry)
        return self._with(self._inputs._replace(owners=self._inputs.owners[kept]), carry)

    def _with(self, inputs: Inputs, carry: RecurrentState) -> Self:
        twin = copy.copy(self)
        twin._inputs, twin._carry = inputs, carry
        return twin
