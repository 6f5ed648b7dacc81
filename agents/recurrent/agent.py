"""`Recurrent`: an agent whose state is a vector that an LSTM learns to update."""

import copy
import dataclasses
from collections.abc import Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from spmdp_gym import Candidates, InputError
from spmdp_gym.core.batch import Batch
from spmdp_gym.core.problem import Problem
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.errors import import_extra

from ..base.scoring_agent import ScoringAgent
from ..search.decoding import walk
from ..search.scorer import EpisodeScorer, Scorer
from ..training.plan import Plan
from ..training.run import Run
from .settings import RecurrentSettings

if TYPE_CHECKING:
    from .model import Model


class Recurrent(ScoringAgent):
    """Scores candidates from their features, the encoded input, and an LSTM over past decisions.

    It learns by teacher forcing, DAgger or policy gradient, and needs the `neural` extra.

    The task decides the architecture. It is an RNN where there are only actions and features, a
    bidirectional one where each decision is about some input elements, and an encoder-decoder with
    attention for pictures. Under a wrapper of yours, it sees only the actions' features.

    The learning rates rise over the first 2% of a run and then fall to 0, so a short run is better
    than a long one that is stopped early. To fine-tune on the reward, learn again with
    `training="policy-gradient"`. To learn from rewards alone, raise `policy_rate` to about 0.003,
    and set `entropy=0.1`. The settings that shape the network cannot change once it has learned.

    Gradients flow back through at most 256 steps. `act` takes only observations straight from one
    of our single envs, since it must know the episode so far. Trees have no tuned preset, and it is
    untested on a GPU.
    """

    name = "recurrent"
    Settings = RecurrentSettings
    settings: RecurrentSettings
    resumable = True

    _model: "Model | None" = None
    _episode: tuple[list[int], EpisodeScorer] | None = None  # The episode that `act` last saw.

    @property
    def learns_from(self) -> str:
        is_rewarded = self.settings.training == "policy-gradient" or self.settings.policy_share == 1
        return "reward" if is_rewarded else "oracle"

    def fit(self, env: ResolvedEnv, plan: Plan) -> None:
        models, problem, settings = _module("model"), self.learned_problem(), self.settings
        if not env.is_native:
            _history(env.env.reset(seed=plan.seed)[0])  # Fail now if the model could never act.
        run = Run(env, plan, settings.batch_size)
        batch = run.batch
        if self._model is None:
            model, elements = models.Model.fresh(problem, batch, settings, plan.seed)
        else:
            model, elements = copy.deepcopy(self._model), self._model.elements(problem, batch)
            self._keep_architecture(model.architecture)
        self._model, self._episode = model, None
        model.move_to(settings.device)
        with run.running(on_pause=lambda: setattr(self, "_episode", None)):
            _module("training").Trainer(run, model, elements, self.settings).train()

    def act(self, observation: Candidates) -> Any:
        """The best action, given what was played before it in the observation's episode."""
        self.check_observation(observation)
        problem, x, played, count = _history(observation)
        if not observation:
            raise InputError("The episode is over, so there is no action to choose.")
        if self._episode is None or self._episode[0] is not played:
            self._episode = played, EpisodeScorer(problem, x, self.scorer)
        return int(observation.actions[self._episode[1].scores(played[:count]).argmax()])

    def choose(self, batch: Batch) -> np.ndarray:
        raise InputError(f"{self.name} needs each episode's past. Use predict or act.")

    def play(self, batch: Batch) -> list[Any]:
        return walk(batch, self.scorer(batch))

    def scorer(self, batch: Batch) -> Scorer:
        model = self._learned_model()
        elements = model.elements(self.learned_problem(), batch)
        return _module("model").RecurrentScorer(model, elements, self.settings)

    def weights(self) -> dict[str, Any]:
        return self._learned_model().weights()

    def restore(self, weights: Mapping[str, Any]) -> None:
        space = self.learned_problem().space
        self._model = _module("model").Model.from_weights(weights, self.settings, space)
        self._model.move_to("cpu" if self.settings.device == "cpu" else "auto")
        self._episode = None

    def _learned_model(self) -> "Model":
        self.learned_problem()
        if self._model is None:
            raise InputError("This agent has not learned yet. Call learn(env) or load(path).")
        return self._model

    def _keep_architecture(self, learned: dict[str, Any]) -> None:
        """Keep the sizes of a network that has learned, whatever the new env's preset says.

        It is an error if the user asks for other sizes.
        """
        asked, self._given = self._given, self._given | learned
        self.settings = dataclasses.replace(self.settings, **learned)
        for name, value in learned.items():
            if asked.get(name, value) != value:
                raise InputError(
                    f"This network has learned with {name}={value}. To change it, make a new agent."
                )


def _history(observation: Any) -> tuple[Problem, Any, list[int], int]:
    """The input and the actions that led to an observation. Only a single env records them."""
    if getattr(observation, "episode", None) is None:
        raise InputError(
            "recurrent needs the earlier actions of the episode, and this observation does not "
            "record them. Pass one straight from a single env: not from a vector env, not one "
            "that a wrapper made, and not one that was pickled."
        )
    return observation.episode


def _module(name: str) -> ModuleType:
    """One of this package's modules that import PyTorch."""
    return import_extra(f"{__package__}.{name}", "neural")
