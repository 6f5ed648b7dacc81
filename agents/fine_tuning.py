"""`spmdp train --from`: more training for a saved model, with other settings, learner or data."""

from collections.abc import Mapping
from typing import Any

from spmdp_gym import InputError
from spmdp_gym.core.env import StructuredEnv
from spmdp_gym.core.gym_batch import structured
from spmdp_gym.errors import notice

from .base.agent import Agent
from .base.linear import LinearAgent
from .base.scoring_agent import ScoringAgent
from .catalogue import agent_class, make_agent


def successor(model: Agent, name: str | None, settings: Mapping[str, Any]) -> Agent:
    """The agent `name` with the model's weights. The model's own learner keeps its settings too."""
    if not (isinstance(model, ScoringAgent) or model.user_class):
        raise InputError(f"{model.name} always starts afresh, so it cannot go on from a model.")
    own = model.user_class or type(model)
    kind = agent_class(name or own)
    if kind is own:
        settings = vars(model.settings) | dict(settings)
    elif not (isinstance(model, LinearAgent) and issubclass(kind, LinearAgent)):
        raise InputError(f"{name} cannot go on from the weights of {model.name}. Remove --agent.")
    agent = make_agent(kind, **settings)
    agent.problem, agent.origin = model.problem, model.origin
    agent.history, agent.train_steps = model.history, model.train_steps
    try:
        agent.restore(model.weights())
    except (ValueError, LookupError):
        raise InputError("These settings change the shape of the model. Remove them.") from None
    return agent


def in_vocabulary(model: Agent, env: Any, keywords: Mapping[str, Any]) -> Any:
    """The env's examples, with the model's features and labels. `keywords` made the env."""
    inner, problem = structured(env), model.learned_problem()
    if inner.problem.space == problem.space:
        return env
    if inner.problem.family != problem.family:
        raise InputError(
            f"The model is for {problem.family}, but the env is for {inner.problem.family}."
        )
    state = problem.state()
    fixed = state | state.get("settings", {}) | problem.settled
    for name, value in keywords.items():
        value = inner.problem.settled.get(name, value)
        if (
            name in fixed
            and name not in ("label_column", "columns", "labels")
            and value != fixed[name]
        ):
            raise InputError(f"The model's {name} cannot be changed. Remove --env {name}.")
    notice("The model keeps its vocabulary: features and labels that it lacks are not learned.")
    if state.get("names"):
        notice(
            "It also keeps what names each field. To teach it a new layout, train without --from."
        )
    reward = inner.traits["reward"]
    moved = StructuredEnv(
        problem, inner.examples, inner.corpus, max_actions=inner.max_actions, reward=reward
    )
    moved.spec, moved.loss_function = inner.spec, inner.loss_function
    return moved
