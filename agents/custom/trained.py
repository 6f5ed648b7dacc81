"""`as_agent`: makes an `Agent` of a policy that was trained elsewhere."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import VectorEnv, VectorWrapper

from spmdp_gym import CandidateBatch, Candidates, InputError
from spmdp_gym.core.masks import allowed, mask_method, owners
from spmdp_gym.core.resolved import ResolvedEnv, is_native, structured
from spmdp_gym.core.settings import parse_settings
from spmdp_gym.wrappers.arrays import ArrayWrapper, VectorArrayWrapper, features_of, single_space

from ..base.agent import Agent, origin_of
from ..training.plan import Plan
from .agent import CustomAgent, ScoringCustomAgent
from .learner import Learner, has

_EPISODES_TRIED = 5


def as_agent(policy: Any, env: Any) -> Agent:
    """An `Agent` that plays as `policy` does, so that it can `predict` and be replayed.

    `policy` is a trained Stable-Baselines3 model, an object with `act`, `scores` or `plan`, or a
    function from an observation to an action. `env` is the env that it learned on, with the same
    wrappers. The agent encodes every later input with that env's vocabulary, and applies those
    wrappers itself. With an SB3 model or `scores`, it also has beams, `n_best` and `sample`. It
    cannot learn or be saved.

    It can apply our array wrappers and any `ObservationWrapper`. It plays five episodes to check
    that other wrappers change nothing, and refuses those that do, and recurrent SB3 models.
    """
    if isinstance(policy, Agent):
        return policy
    if hasattr(env, "env_method"):
        raise InputError("as_agent needs the wrapped env from gym.make, not a VecEnv of it.")
    shown, name = _Shown(env), getattr(policy, "__name__", type(policy).__name__)
    if isinstance(policy, type):
        raise InputError(f"as_agent needs a trained object, not the class. Use make_agent({name}).")
    if is_sb3(policy):
        learner = Learner(_Sb3(Sb3Model(policy, env), shown), name)
        learner.batched = not shown.one_at_a_time
    elif any(has(policy, method) for method in ("act", "scores", "plan")) and not shown.steps:
        learner = Learner(policy, name)
    elif callable(function := getattr(policy, "act", policy)):
        learner = Learner(_Function(function, shown), name)
        learner.batched = isinstance(env, VectorEnv)
    else:
        raise InputError(
            "as_agent needs a Stable-Baselines3 model, an object with act or scores, or a "
            f"function, not {type(policy).__name__}."
        )
    return (ScoringTrained if learner.scores_actions else Trained)(learner, env)


def is_sb3(policy: Any) -> bool:
    """Whether it is a model or a policy of Stable-Baselines3."""
    return hasattr(policy, "predict") and hasattr(policy, "observation_space")


class Sb3Model:
    """Asks a model of Stable-Baselines3 about observations of `env`, as it was asked in training:
    with action masks if it takes them, and through its `VecNormalize` if it has one."""

    def __init__(self, model: Any, env: Any) -> None:
        ours, theirs = model.observation_space, single_space(env)
        features = features_of(ours), features_of(theirs)
        if None not in features and features[0] != features[1]:
            raise InputError(
                "This env has another vocabulary than the model learned with. Score "
                "as_agent(model, training_env) instead, which keeps the model's vocabulary."
            )
        if ours != theirs:
            raise InputError(
                "The model reads other observations than this env gives. Wrap the env as in "
                "training, with the same sizes."
            )
        self._model, self.policy = model, getattr(model, "policy", model)
        self.is_masked = "action_masks" in inspect.signature(model.predict).parameters
        self.memory = None  # A recurrent model's. Clear it when an episode starts.
        self._normaliser = model.get_vec_normalize_env() if self.policy is not model else None

    def act(self, observation: Any, masks: Any) -> Any:
        """Its best action, or one for each state of a batch."""
        action, self.memory = self._model.predict(
            self._normalised(observation), self.memory, deterministic=True, **self._masking(masks)
        )
        return action

    def scores(self, observation: Any, masks: Any) -> np.ndarray:
        """[states, actions] Each action's log-probability or, in a DQN, its value."""
        import torch

        self.policy.set_training_mode(False)
        tensor, _ = self.policy.obs_to_tensor(self._normalised(observation))
        with torch.no_grad():
            if hasattr(self.policy, "q_net"):
                return self.policy.q_net(tensor).cpu().numpy()
            found = self.policy.get_distribution(tensor, **self._masking(masks))
            return found.distribution.logits.cpu().numpy()

    def _normalised(self, observation: Any) -> Any:
        return self._normaliser.normalize_obs(observation) if self._normaliser else observation

    def _masking(self, masks: Any) -> dict[str, Any]:
        return {"action_masks": masks} if self.is_masked else {}


class Trained(CustomAgent):
    """What `as_agent` gives. It does not know how the policy was made, so it cannot learn."""

    applies_wrappers = True
    user_class = None  # type: ignore[assignment]

    def __init__(self, learner: Learner, env: Any) -> None:
        Agent.__init__(self)
        self.name, self._learner = learner.name, learner
        resolved = ResolvedEnv(env)
        self.problem = resolved.ours.problem
        # It applies the wrappers itself, so it can predict without them.
        self.origin = origin_of(resolved) | {"wrapped": False}

    def parsed(self, given: Mapping[str, Any]) -> Any:
        return parse_settings(self.Settings, given)

    def fit(self, env: ResolvedEnv, plan: Plan) -> None:
        raise InputError(f"Train {self.name} itself. An agent from as_agent cannot learn.")

    def check_savable(self) -> None:
        raise InputError(f"Save {self.name} itself, and call as_agent again after loading it.")


class ScoringTrained(Trained, ScoringCustomAgent):
    """The same for a policy that scores its actions."""


class _Shown:
    """Turns candidates into what the policy saw through the env's wrappers."""

    def __init__(self, env: Any) -> None:
        self._inner = structured(env)
        self.steps: list[Any] = []  # Array builders and observation wrappers, the innermost first.
        others, layer = [], env
        while isinstance(layer, gymnasium.Wrapper | VectorWrapper) and not is_native(layer):
            if isinstance(layer, ArrayWrapper | VectorArrayWrapper):
                self.steps.insert(0, layer.builder)
            elif isinstance(layer, gymnasium.ObservationWrapper):
                self.steps.insert(0, layer)
            else:
                others.append(type(layer).__name__)
            layer = layer.env
        others += [] if is_native(layer) else [type(layer).__name__]
        self.one_at_a_time = any(isinstance(each, gymnasium.Wrapper) for each in self.steps)
        if others and (isinstance(env, VectorEnv) or not self._agrees_with(env)):
            raise InputError(
                f"as_agent cannot apply {' and '.join(others)} to new inputs. To score the policy, "
                "wrap env.unwrapped.for_split(name) in the same way, and use evaluate."
            )

    def _agrees_with(self, env: Any) -> bool:
        """Whether the wrappers that this leaves out, such as a `Monitor`, change no observation,
        mask or action. A wrapper's class does not tell, so it plays a few episodes at random."""
        inner, rng, method = self._inner, np.random.default_rng(0), mask_method(env)
        for index in range(min(inner.n_examples, _EPISODES_TRIED)):
            (observation, info), over = env.reset(options={"index": index}), False
            while not over:
                state: Any = inner.shown
                seen, mask = self(state)
                if not (
                    data_equivalence(seen, observation, exact=True)
                    and np.array_equal(mask, allowed(info, method, mask.shape))
                ):
                    return False
                action, count = int(rng.choice(state.actions)), len(inner.played)
                observation, _, ended, cut, info = env.step(action)
                over = ended or cut
                if inner.played[count:] != [action]:
                    return False
        return True

    def __call__(self, states: Candidates | CandidateBatch) -> tuple[Any, np.ndarray]:
        """The observation and the action mask, of one state or of a batch."""
        inner, many = self._inner, isinstance(states, CandidateBatch)
        if (highest := int(states.actions.max(initial=0))) >= inner.max_actions:
            raise inner.too_many_actions(highest)
        masks = np.zeros((len(states) if many else 1, inner.max_actions), np.int8)
        masks[owners(states), states.actions] = 1
        masks[:, 0] |= ~masks.any(axis=1)  # A final state allows action 0, as in the env.
        seen, masks = states, masks if many else masks[0]
        for step in self.steps:
            if isinstance(step, gymnasium.ObservationWrapper):
                seen = step.observation(seen)
            else:
                seen = (step.many if many else step.one)(seen, masks)
        return seen, masks.astype(np.bool_)


class _Function:
    def __init__(self, function: Callable[[Any], Any], shown: _Shown) -> None:
        self._function, self._shown = function, shown

    def act(self, states: Candidates | CandidateBatch) -> Any:
        return self._function(self._shown(states)[0] if self._shown.steps else states)


class _Sb3:
    def __init__(self, model: Sb3Model, shown: _Shown) -> None:
        self._model, self._shown = model, shown
        if hasattr(model.policy, "lstm_actor"):
            raise InputError("as_agent cannot follow a recurrent model's memory. Use evaluate.")
        if not (hasattr(model.policy, "get_distribution") or hasattr(model.policy, "q_net")):
            self.scores = None  # type: ignore[assignment]

    def act(self, states: Candidates | CandidateBatch) -> Any:
        return self._model.act(*self._shown(states))

    def scores(self, states: Candidates | CandidateBatch) -> np.ndarray:
        if isinstance(states, CandidateBatch) and self._shown.one_at_a_time:
            return np.concatenate([np.empty(0), *(self.scores(each) for each in states if each)])
        return self._model.scores(*self._shown(states))[owners(states), states.actions]
