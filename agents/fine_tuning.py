"""`spmdp train --from`: more training for a saved model, with other settings, learner or data."""

from collections.abc import Mapping
from typing import Any

from spmdp_gym import InputError
from spmdp_gym.core.envs.single import StructuredEnv
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.resolved import structured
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
    """The env's examples, in a vocabulary that the model shares. `keywords` made the env."""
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
    problem, examples = _grown(model, inner)
    reward = inner.traits["reward"]
    moved = StructuredEnv(
        problem, examples, inner.corpus, max_actions=inner.max_actions, reward=reward
    )
    moved.spec, moved.loss_function = inner.spec, inner.loss_function
    return moved


def _grown(model: Agent, env: StructuredEnv) -> tuple[Problem, Examples]:
    """Give the model the new data's labels and features, if its weights can be carried over."""
    problem = model.learned_problem()
    extension = problem.extended(
        env.problem, env.examples, lambda x: model.decode(problem, Examples(x))
    )
    new = ", ".join(map(str, extension.new_labels if extension else ()))
    if extension and isinstance(model, LinearAgent):
        model.problem, theta = extension.problem, extension.move(model.learned_theta())
        model.restore({"theta": theta})
        if new:
            notice(f"The model gains the labels {new:.400}.")
        return extension.problem, extension.train
    if new:
        raise InputError(f"{model.name} cannot gain the labels {new:.200}. Train without --from.")
    notice("The model keeps its vocabulary: features and labels that it lacks are not learned.")
    if problem.state().get("names"):
        notice(
            "It also keeps what names each field. To teach it a new layout, train without --from."
        )
    return problem, env.examples
