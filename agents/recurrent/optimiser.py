"""Step sizes and their state, for the three kinds of weight."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from spmdp_gym import CandidateBatch

from ..search.selection import diverged, totals
from .model import Model
from .settings import RecurrentSettings

_WARM_UP = 0.02  # The share of a run over which step sizes rise. They then fall linearly to 0.
_CLIP = 1.0  # The longest gradient, for each decision that it sums over.


class Optimiser:
    """AdamW for the network, Adagrad for its tables, and normalised steps for theta.

    `rate` is AdamW's highest. The others keep their proportion to `settings.rate`.
    """

    def __init__(self, model: Model, settings: RecurrentSettings, rate: float) -> None:
        self._model, self._settings, self._highest = model, settings, rate / settings.rate
        self._parameters = list(model.network.parameters())
        self._adam = torch.optim.AdamW(
            self._parameters, betas=(0.9, 0.99), weight_decay=settings.weight_decay, fused=True
        )
        self._squares = {k: np.zeros(table.shape[0], "f4") for k, table in model.tables.items()}
        self._factor = 0.0

    def begin(self, progress: float) -> None:
        """Start an update, at this share of the way through."""
        rising = min(1.0, 0.1 + progress / _WARM_UP)
        self._factor = self._highest * rising * (1 - progress)
        self._adam.zero_grad()
        for table in self._model.tables.values():
            table.forget()

    def step_theta(self, candidates: CandidateBatch, gradient: np.ndarray) -> None:
        """Descend at once, given the gradient in one step's scores."""
        if self._model.theta is not None:
            sizes, norms = np.diff(candidates.offsets), candidates.squared_norms()
            rates = sizes / np.maximum(totals(candidates, norms), 1e-6)
            rates *= -self._factor * self._settings.linear_rate
            candidates.add_features(self._model.theta, gradient, rates)

    def step_tables(self) -> None:
        """Descend with the gradients that have reached the tables."""
        for name, table in self._model.tables.items():
            table.descend(self._squares[name], self._factor * self._settings.feature_rate)

    def finish(self, n_decisions: int) -> None:
        """Descend with the network's gradient, which is a sum over this many decisions."""
        self.step_tables()
        if not torch.nn.utils.clip_grad_norm_(self._parameters, _CLIP * n_decisions).isfinite():
            raise diverged()
        self._adam.param_groups[0]["lr"] = self._factor * self._settings.rate
        self._adam.step()

    def state(self) -> dict[str, Any]:
        """For a checkpoint."""
        adam = {
            str(number): {name: tensor.cpu().numpy() for name, tensor in moments.items()}
            for number, moments in self._adam.state_dict()["state"].items()
        }
        return {"adam": adam, "squares": self._squares}

    def restore(self, state: Mapping[str, Any]) -> None:
        """The inverse of `state`."""
        for name, squares in self._squares.items():
            squares[:] = state["squares"][name]
        adam = {}
        for number, moments in state["adam"].items():
            shape = self._parameters[int(number)].shape
            shapes = {"step": (), "exp_avg": shape, "exp_avg_sq": shape}
            adam[int(number)] = {
                name: torch.tensor(moments[name], dtype=torch.float32).reshape(shape)
                for name, shape in shapes.items()
            }
        self._adam.load_state_dict(self._adam.state_dict() | {"state": adam})
