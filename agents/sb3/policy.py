"""`CandidatePolicy`: the paper's action ranking (its section 3.5) as a Stable-Baselines3 policy."""

from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import (
    MaskableCategorical,
    MaskableCategoricalDistribution,
)
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from torch import Tensor, nn

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.core.settings import check_count
from spmdp_gym.wrappers import unpad
from spmdp_gym.wrappers.arrays import features_of
from spmdp_gym.wrappers.padded import Padded

from ..nn.modules import BUCKETS, ILLEGAL, FeatureBag, StateValue


class CandidatePolicy(MaskableActorCriticPolicy):
    """A softmax over the scores of the legal actions, for `MaskablePPO` on `PaddedCandidates`.

    A score is <theta, phi(s, a)>. With `hidden` units, a layer over the same features adds to it;
    its table has at most `buckets` rows, which features share beyond that. The critic is linear
    in the state's features.
    """

    def __new__(cls, *_: Any, **keywords: Any) -> Self:
        if "use_sde" in keywords:  # PPO and A2C pass this to every policy. MaskablePPO does not.
            raise InputError("CandidatePolicy needs MaskablePPO, from sb3_contrib, not PPO or A2C.")
        return super().__new__(cls)

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Any,
        hidden: int = 0,
        buckets: int = BUCKETS,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        features = features_of(observation_space)
        if features is None or set(getattr(observation_space, "spaces", ())) != {*Padded._fields}:
            raise InputError("CandidatePolicy needs an env wrapped in PaddedCandidates alone.")
        self.n_features = features.n_features
        self.hidden = check_count("hidden", hidden, low=0)
        self.buckets = check_count("buckets", buckets)
        if optimizer_kwargs is None and optimizer_class is torch.optim.Adam:
            optimizer_kwargs = {"eps": 1e-5, "fused": True}  # One sweep over millions of weights.
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            features_extractor_class=CombinedExtractor,  # It has no weights, and is never called.
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    def _build(self, lr_schedule: Any) -> None:
        self.linear = FeatureBag(self.n_features, 1)
        self.critic = StateValue()
        self.baseline = nn.Parameter(torch.zeros(1))
        if self.hidden:
            self.embedding = FeatureBag(min(self.n_features, self.buckets), self.hidden)
            nn.init.normal_(self.embedding.weight, std=0.01)
            self.head = nn.Sequential(nn.ReLU(), nn.Linear(self.hidden, 1, bias=False))
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def scores(self, states: CandidateBatch) -> Tensor:
        """The logit of every candidate, flat."""
        scores = self.linear(states)
        if self.hidden:
            scores = scores + self.head(self.embedding(states))
        return scores[:, 0]

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        states = self._states(obs)
        distribution = self._distribution(states, action_masks)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, self._values(states), distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        states = self._states(obs)
        distribution = self._distribution(states, action_masks)
        return self._values(states), distribution.log_prob(actions), distribution.entropy()

    def get_distribution(
        self, obs: Any, action_masks: Any = None
    ) -> MaskableCategoricalDistribution:
        return self._distribution(self._states(obs), action_masks)

    def predict_values(self, obs: Any) -> Tensor:
        return self._values(self._states(obs))

    def _states(self, obs: dict[str, Tensor]) -> CandidateBatch:
        return unpad({key: each.cpu().numpy() for key, each in obs.items()}, self.observation_space)

    def _distribution(self, states: CandidateBatch, masks: Any) -> MaskableCategoricalDistribution:
        """Only candidates get a score, so an illegal action is never drawn, even without masks."""
        n_actions = int(self.action_space.n)  # type: ignore[attr-defined]
        places = np.repeat(np.arange(len(states)) * n_actions, np.diff(states.offsets))
        index = torch.as_tensor(places + states.actions, device=self.device)
        scores = self.scores(states)
        logits = scores.new_full((len(states) * n_actions,), ILLEGAL).scatter(0, index, scores)
        distribution = MaskableCategoricalDistribution(n_actions)
        distribution.distribution = MaskableCategorical(
            logits=logits.view(-1, n_actions), validate_args=False, masks=masks
        )
        return distribution

    def _values(self, states: CandidateBatch) -> Tensor:
        return self.critic(states)[:, None] + self.baseline

    def _get_constructor_parameters(self) -> dict[str, Any]:
        kept = ("observation_space", "action_space", "optimizer_class", "optimizer_kwargs")
        named = {name: getattr(self, name) for name in (*kept, "hidden", "buckets")}
        return named | {"lr_schedule": self._dummy_schedule}
