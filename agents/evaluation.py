"""Scoring a policy with its task's own metrics."""

from collections.abc import Callable
from typing import Any

import gymnasium

from spmdp_gym import InputError
from spmdp_gym.core.gym_batch import is_native, structured
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.task_env import TaskProblem

from .agent import Agent


def evaluate(policy: Any, env: Any) -> dict[str, float]:
    """Play every example of the env's split once, and give the task's metrics as percentages.

    `policy` is one of our agents, or a function from an observation to an action.
    """
    inner = structured(env)
    if isinstance(policy, Agent) and is_native(env):
        return score(policy, inner.examples, _problem_for(policy, inner.problem))
    act = policy.act if isinstance(policy, Agent) else policy
    if not callable(act):
        raise InputError(f"evaluate needs an agent or a function, not {type(policy).__name__}.")
    outputs = [_episode(act, env, index) for index in range(inner.n_examples)]
    return inner.problem.metrics(outputs, inner.examples.golds or ())


def score(agent: Agent, examples: Examples, problem: Problem) -> dict[str, float]:
    """The metrics of `agent` on raw examples. A learned policy runs without the gold outputs."""
    seen = examples if agent.needs_gold else Examples(examples.inputs)
    return problem.metrics(agent.decode(problem, seen), examples.golds or ())


def _problem_for(agent: Agent, theirs: Problem) -> Problem:
    """The agent's own problem, or the env's where the agent has none that can run."""
    if agent.problem is None:
        return theirs
    ours = agent.problem if agent.needs_gold else agent.predicting_problem()
    if ours.family != theirs.family:
        raise InputError(f"The model is for {ours.family}, but the env is for {theirs.family}.")
    return theirs if isinstance(ours, TaskProblem) and ours.space == theirs.space else ours


def _episode(act: Callable[[Any], Any], env: Any, index: int) -> Any:
    if not isinstance(env, gymnasium.Env):
        raise InputError("evaluate needs a single env for this policy, not a vector env.")
    observation, _ = env.reset(options={"index": index})
    ended = cut = False
    while not (ended or cut):
        observation, _, ended, cut, _ = env.step(act(observation))
    return structured(env).live_batch.output(0)
