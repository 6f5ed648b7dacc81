"""The training loop: play a minibatch's episodes, then run them through the network whole."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from spmdp_gym import InputError
from spmdp_gym.core.batch import Elements

from ..training.run import Run
from . import objectives
from .minibatches import Minibatches
from .model import Model
from .network import Carry, Inputs
from .objectives import Lesson
from .optimiser import Optimiser
from .scorer import RecurrentScorer
from .settings import RecurrentSettings
from .step import joined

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
        self._decisions = np.zeros(run.batch.size, np.int64)  # Each slot's, in this update.
        self._surprise = np.zeros(run.batch.size)  # The sum of their losses.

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
        """From the run's generator, which a checkpoint keeps."""
        seed, on_cpu = int(self.run.rng.integers(2**63)), self.model.network.output.bias.is_cpu
        (torch.default_generator if on_cpu else torch).manual_seed(seed)

    def _update(
        self, examples: np.ndarray, optimiser: Optimiser, progress: float, rewarded: bool
    ) -> None:
        run, model, settings, count = self.run, self.model, self.settings, len(examples)
        optimiser.begin(progress)
        self._decisions[:], self._surprise[:] = 0, 0
        run.batch.start(np.arange(count), examples)
        model.network.train()
        encoded = model.inputs(self.elements, np.resize(examples, run.batch.size), settings)
        inputs = _detached(encoded)
        scorer = RecurrentScorer(model, self.elements, settings).reading(inputs)
        if rewarded:
            entropy = settings.entropy * (1 - progress)
            played, losses = objectives.policy_gradient(run, examples, scorer, settings, entropy)
            for lessons in played:
                self._learn(lessons, inputs, optimiser)
        elif settings.training == "dagger":
            self._learn(objectives.dagger(run, scorer, settings), inputs, optimiser)
            losses = run.batch.loss
        else:
            self._learn(objectives.teacher_forcing(run, model), inputs, optimiser)
            losses = self._surprise / np.maximum(self._decisions, 1)
        if encoded.memory and inputs.memory and inputs.memory.vectors.grad is not None:
            encoded.memory.vectors.backward(inputs.memory.vectors.grad)
        if n_decisions := int(self._decisions.sum()):
            optimiser.finish(n_decisions)
        run.count(n_decisions, losses[:count])

    def _learn(self, lessons: Iterable[Lesson], inputs: Inputs, optimiser: Optimiser) -> None:
        """Back-propagation through time, for one batch of episodes."""
        network, n_slots = self.model.network, len(inputs.owners)
        carry = network.initial(n_slots)
        for window in _windows(lessons):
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
            carry = Carry._make(each.detach() for each in (*last, decisions[-1:]))

    def _gradient(
        self, window: list[Lesson], logits: np.ndarray, optimiser: Optimiser
    ) -> np.ndarray:
        """The gradient of the lessons' losses in the logits. theta learns on the way."""
        gradient, at = np.zeros_like(logits), 0
        for step, played, loss in window:
            of_scores, losses = loss(step.scores(logits[at:], self.model.theta))
            step.add_gradient(gradient[at:], of_scores)
            optimiser.step_theta(step.candidates, of_scores)
            at += step.n_logits
            self._decisions += played >= 0
            self._surprise += losses
        return gradient


def _detached(inputs: Inputs) -> Inputs:
    """A copy that gathers every window's gradient, so that the encoder is run back only once."""
    if inputs.memory is None:
        return inputs
    vectors = inputs.memory.vectors.detach().requires_grad_()
    return inputs._replace(memory=inputs.memory._replace(vectors=vectors))


def _windows(lessons: Iterable[Lesson]) -> Iterator[list[Lesson]]:
    window, size = [], np.zeros_like(_WINDOW)
    for lesson in lessons:
        window.append(lesson)
        size += (1, len(lesson.step.runs.cells), lesson.step.n_logits)
        if (size >= _WINDOW).any():
            yield window
            window, size = [], np.zeros_like(_WINDOW)
    if window:
        yield window
