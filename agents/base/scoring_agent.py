"""`ScoringAgent`: the base of the linear and recurrent agents, which score every legal action."""

import dataclasses
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from spmdp_gym.core.batch import Batch, Forkable, require
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.settings import bounded, check_bounds, check_count, checked

from ..search.beam import search
from ..search.decoding import prediction_batch, sampling, walk
from ..search.scorer import Scorer
from .agent import Agent, listed


@dataclasses.dataclass(frozen=True)
class BeamSettings:
    """How a model predicts. These settings can be changed after it has learned."""

    # The width of the beam: how many partial outputs are kept at each step of a prediction. 1 is
    # greedy.
    beam: int = bounded(1, 1, 10_000)
    # How a beam adds up a path's scores. `local` sums each step's log-probability. `global` sums
    # the raw scores.
    beam_norm: Literal["local", "global"] = "local"
    # A `local` beam divides the scores by this before it turns them into probabilities. Above 1
    # helps an overconfident model.
    beam_temperature: float = bounded(1.0, above=True)


class ScoringAgent(Agent):
    """Scores are all that beam search, n-best lists and sampling need, so those are written here.

    A subclass gives its `scorer`, and its settings include the `BeamSettings`.
    """

    plays_best_score = True  # False if its greedy play may differ from the best score.

    @abstractmethod
    def scorer(self, batch: Batch) -> Scorer:
        """The model's scores on this batch's examples, and on those of its forks."""

    def decode(self, problem: Problem, examples: Examples) -> list[Any]:
        if self.settings.beam == 1:
            return super().decode(problem, examples)
        return [found[0][0] for found in self._search(problem, examples, 1)]

    def sample(
        self, inputs: Iterable[Any], *, temperature: float = 1.0, seed: int = 0
    ) -> list[Any]:
        """One random output for each input. Each action is drawn in proportion to
        exp(score / temperature), so a temperature of 0 is greedy."""
        check_bounds("temperature", checked("temperature", temperature, float))
        rule = sampling(temperature, np.random.default_rng(check_count("seed", seed, low=0)))
        problem = self.predicting_problem()

        def drawn(each: Any) -> list[Any]:
            if not len(each):
                return []
            batch = prediction_batch(problem, Examples(each))
            return walk(batch, self.scorer(batch), rule)

        return problem.predictions(listed(inputs).inputs, drawn)

    def n_best(
        self, inputs: Iterable[Any], n: int, **decoding: Any
    ) -> list[list[tuple[Any, float]]]:
        """For each input, up to `n` distinct (output, score), best first, from a beam of at least
        `n`. `beam`, `beam_norm` and `beam_temperature` override the settings."""
        agent = self.decoding(**decoding)
        agent = agent.decoding(beam=max(check_count("n", n), agent.settings.beam))
        problem, given = self.predicting_problem(), listed(inputs).inputs
        return problem.rankings(given, lambda each: agent._search(problem, Examples(each), n), n)

    def _search(
        self, problem: Problem, examples: Examples, n: int
    ) -> list[list[tuple[Any, float]]]:
        if not len(examples):
            return []
        width, local = self.settings.beam, self.settings.beam_norm == "local"
        temperature = self.settings.beam_temperature if local else None
        batch = problem.batch(problem.encode(examples), max(1, 256 // width))
        batch = require(batch, Forkable, "Beam search")
        # Inputs of similar lengths are searched together, so that few slots wait for the others.
        lengths = [len(x) if isinstance(x, list | tuple) else 0 for x in examples.inputs]
        order, scorer, found = np.argsort(lengths, kind="stable"), self.scorer(batch), []
        for first in range(0, len(order), batch.size):
            found += search(batch, scorer, width, temperature, order[first : first + batch.size], n)
        return [found[k] for k in order.argsort()]
