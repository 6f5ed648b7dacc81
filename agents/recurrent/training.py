"""The training loop: play a minibatch's episodes, then learn from all their steps at once."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch.optim.adamw import adamw

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.batch import Batch, Elements, Reference

from ..search.selection import diverged
from ..training.run import Run
from . import objectives
from .model import Model, RecurrentScorer
from .network import Inputs, RecurrentState, joined
from .objectives import PlayedStep
from .settings import RecurrentSettings

_WARM_UP = 0.02  # The share of a run over which step sizes rise. They then fall linearly to 0.
_CLIP = 1.0  # The gradient's norm is clipped to this, times the number of decisions.

_ADAM = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "amsgrad": False, "maximize": False}

_POOL = 12  # How many minibatches are sorted together. More would be less random.

# Gradients flow back through at most this many steps, runs and logits, which bounds the memory.
_WINDOW = np.array([256, 2**14, 2**24])

# A smaller gradient is dropped. It would become a denormal number, which is slow to multiply.
_NEGLIGIBLE = 1e-9


class Trainer:
    """One call of `learn`."""

    def __init__(
        self, run: Run, model: Model, elements: Elements | None, settings: RecurrentSettings
    ) -> None:
        self.run, self.model, self.elements, self.settings = run, model, elements, settings
        self._decisions = np.zeros(run.batch.size, np.int64)  # How many each slot made this update.
        self._loss_sums = np.zeros(run.batch.size)  # The sum of their losses.

    def train(self) -> None:
        """Imitate until `policy_share` of the run is left, and then learn from rewards."""
        run, model, settings = self.run, self.model, self.settings
        switch = 0.0 if settings.training == "policy-gradient" else 1 - settings.policy_share
        imitating = Optimiser(model, settings, settings.rate)
        reinforcing = Optimiser(model, settings, settings.policy_rate)
        minibatches = Minibatches(run, self.elements)
        run.keep(model=model, imitating=imitating, reinforcing=reinforcing, next=minibatches)
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            while run.going:
                self._seed_dropout()
                if run.progress < switch:
                    self._update(minibatches.next(), imitating, run.progress / switch, False)
                else:
                    progress = (run.progress - switch) / (1 - switch)
                    self._update(minibatches.next(), reinforcing, progress, True)
                if run.steps == 0 and run.time >= 1:
                    raise InputError("No example has an action to learn from.")

    def _seed_dropout(self) -> None:
        """Seed PyTorch from the run's generator, so that a resumed run drops the same values."""
        seed, on_cpu = int(self.run.rng.integers(2**63)), self.model.network.output.bias.is_cpu
        (torch.default_generator if on_cpu else torch).manual_seed(seed)

    def _update(
        self, examples: np.ndarray, optimiser: "Optimiser", progress: float, rewarded: bool
    ) -> None:
        run, model, settings, count = self.run, self.model, self.settings, len(examples)
        optimiser.begin(progress)
        self._decisions[:], self._loss_sums[:] = 0, 0
        run.batch.start(np.arange(count), examples)
        model.network.train()
        encoded = model.inputs(self.elements, np.resize(examples, run.batch.size), settings)
        inputs = _detached(encoded)
        scorer = RecurrentScorer(model, self.elements, settings).reading(inputs)
        if rewarded:
            entropy = settings.entropy * (1 - progress)
            played, losses = objectives.policy_gradient(run, examples, scorer, settings, entropy)
            for played_steps in played:
                self._learn(played_steps, inputs, optimiser)
        elif settings.training == "dagger":
            self._learn(objectives.dagger(run, scorer, settings), inputs, optimiser)
            losses = run.batch.loss
        else:
            self._learn(objectives.teacher_forcing(run, model), inputs, optimiser)
            losses = self._loss_sums / np.maximum(self._decisions, 1)
        if encoded.encodings and inputs.encodings and inputs.encodings.vectors.grad is not None:
            encoded.encodings.vectors.backward(inputs.encodings.vectors.grad)
        if n_decisions := int(self._decisions.sum()):
            optimiser.finish(n_decisions)
        run.count(n_decisions, losses[:count])

    def _learn(
        self, played_steps: Iterable[PlayedStep], inputs: Inputs, optimiser: "Optimiser"
    ) -> None:
        """Back-propagation through time, for one batch of episodes."""
        network, n_slots = self.model.network, len(inputs.owners)
        carry = network.initial(n_slots)
        for window in _windows(played_steps):
            network.train()  # Playing switches dropout off.
            runs, terms = joined([each.step for each in window], [each.played for each in window])
            described = network.describe(runs, inputs)
            decisions = network.decisions(described, terms, len(window) * n_slots)
            decisions = torch.cat([carry.decision, decisions.unflatten(0, (-1, n_slots))])
            carry = carry._replace(decision=decisions[:-1])
            logits, last = network(described, runs.cells, inputs, carry, self.settings)
            gradient = self._gradient(window, logits.detach().cpu().numpy(), optimiser)
            logits.backward(torch.from_numpy(gradient).to(logits.device).hardshrink(_NEGLIGIBLE))
            optimiser.step_tables()
            carry = RecurrentState._make(each.detach() for each in (*last, decisions[-1:]))

    def _gradient(
        self, window: list[PlayedStep], logits: np.ndarray, optimiser: "Optimiser"
    ) -> np.ndarray:
        """The gradient of these steps' losses with respect to the logits. It also updates theta."""
        gradient, at = np.zeros_like(logits), 0
        for step, played, loss in window:
            of_scores, losses = loss(step.scores(logits[at:], self.model.theta))
            step.add_gradient(gradient[at:], of_scores)
            optimiser.step_theta(step.candidates, of_scores)
            at += step.n_logits
            self._decisions += played >= 0
            self._loss_sums += losses
        return gradient


def _detached(inputs: Inputs) -> Inputs:
    """A copy that adds up all windows' gradients, so that the encoder needs one backward pass."""
    if inputs.encodings is None:
        return inputs
    vectors = inputs.encodings.vectors.detach().requires_grad_()
    return inputs._replace(encodings=inputs.encodings._replace(vectors=vectors))


def _windows(played_steps: Iterable[PlayedStep]) -> Iterator[list[PlayedStep]]:
    """Cut the steps into stretches of about `_WINDOW`, for truncated back-propagation."""
    window, size = [], np.zeros_like(_WINDOW)
    for played_step in played_steps:
        window.append(played_step)
        size += (1, len(played_step.step.runs.cells), played_step.step.n_logits)
        if (size >= _WINDOW).any():
            yield window
            window, size = [], np.zeros_like(_WINDOW)
    if window:
        yield window


class Optimiser:
    """AdamW for the network, Adagrad for its tables, and normalised steps for theta.

    `rate` is AdamW's highest learning rate. It replaces `settings.rate`, and the other two
    learning rates are scaled by the same factor.
    """

    def __init__(self, model: Model, settings: RecurrentSettings, rate: float) -> None:
        self._model, self._settings, self._highest = model, settings, rate / settings.rate
        self._parameters = list(model.network.parameters())
        self._moments: dict[int, list[torch.Tensor]] = {}  # AdamW's two, and its count of steps.
        self._squares = {k: np.zeros(table.shape[0], "f4") for k, table in model.tables.items()}
        self._factor = 0.0

    def begin(self, progress: float) -> None:
        """Start an update. `progress`, from 0 to 1 over training, sets the learning rates."""
        rising = min(1.0, 0.1 + progress / _WARM_UP)
        self._factor = self._highest * rising * (1 - progress)
        self._model.network.zero_grad()
        for table in self._model.tables.values():
            table.forget()

    def step_theta(self, candidates: CandidateBatch, gradient: np.ndarray) -> None:
        """Update theta at once, given the gradient with respect to one step's scores."""
        if self._model.theta is not None:
            sizes, norms = np.diff(candidates.offsets), candidates.squared_norms()
            rates = sizes / np.maximum(candidates.totals(norms), 1e-6)
            rates *= -self._factor * self._settings.linear_rate
            candidates.add_features(self._model.theta, gradient, rates)

    def step_tables(self) -> None:
        """Update the embeddings with the gradients that have reached them."""
        for name, table in self._model.tables.items():
            table.descend(self._squares[name], self._factor * self._settings.feature_rate)

    def finish(self, n_decisions: int) -> None:
        """Update the network with its gradient, which is a sum over `n_decisions` decisions."""
        self.step_tables()
        if not torch.nn.utils.clip_grad_norm_(self._parameters, _CLIP * n_decisions).isfinite():
            raise diverged()
        reached = {k: each for k, each in enumerate(self._parameters) if each.grad is not None}
        if not reached:
            return
        gradients: list[Any] = [each.grad for each in reached.values()]
        means, squares, steps = map(list, zip(*map(self._moments_of, reached), strict=True))
        rule: dict[str, Any] = {"lr": self._factor * self._settings.rate, **_ADAM}
        rule["weight_decay"] = self._settings.weight_decay
        with torch.no_grad():  # The class `AdamW` does the same, but imports torch's slow compiler.
            adamw([*reached.values()], gradients, means, squares, [], steps, fused=True, **rule)

    def _moments_of(self, number: int) -> list[torch.Tensor]:
        if number not in self._moments:
            like = self._parameters[number].detach()
            self._moments[number] = [*map(torch.zeros_like, (like, like)), like.new_zeros(())]
        return self._moments[number]

    def state(self) -> dict[str, Any]:
        """What a checkpoint stores."""
        adam = {str(k): [each.cpu().numpy() for each in own] for k, own in self._moments.items()}
        return {"adam": adam, "squares": self._squares}

    def restore(self, state: Mapping[str, Any]) -> None:
        """The inverse of `state`."""
        for name, squares in self._squares.items():
            squares[:] = state["squares"][name]
        for number, saved in state["adam"].items():
            for own, array in zip(self._moments_of(int(number)), saved, strict=True):
                own.copy_(torch.tensor(array).reshape(own.shape))


class Minibatches:
    """Makes minibatches of examples of similar lengths, since padding costs as much as steps."""

    def __init__(self, run: Run, elements: Elements | None) -> None:
        self._run, self._lengths = run, _lengths(run.batch, elements)
        self._waiting: list[list[int]] = []

    def next(self) -> np.ndarray:
        """The next minibatch's examples: at most one for each slot of the batch."""
        run, size = self._run, self._run.batch.size
        if self._lengths is None:
            return run.deal(size)
        if not self._waiting:
            pool = run.deal(size * min(_POOL, run.batch.n_examples // size))
            pool = pool[np.argsort(self._lengths[pool], kind="stable")]
            starts = run.rng.permutation(np.arange(0, len(pool), size))
            self._waiting = [pool[start : start + size].tolist() for start in starts]
        return np.array(self._waiting.pop(), np.int64)

    def state(self) -> list[list[int]]:
        """What a checkpoint stores."""
        return [*self._waiting]

    def restore(self, state: list[list[int]]) -> None:
        """The inverse of `state`."""
        self._waiting = [*state]


def _lengths(batch: Batch, elements: Elements | None) -> np.ndarray | None:
    """Each example's number of input elements, or else of gold actions. None if it has neither."""
    if elements is not None:
        return np.diff(elements.firsts)
    return batch.reference_lengths() if isinstance(batch, Reference) else None
