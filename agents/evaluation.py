"""`evaluate`: a policy's scores on its task's own metrics, or its mean return where it has none."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers import TimeLimit

from spmdp_gym import InputError
from spmdp_gym.core.adapter import adapter_of
from spmdp_gym.core.env import StructuredEnv
from spmdp_gym.core.gym_batch import is_native, structured
from spmdp_gym.core.input_view import Reference
from spmdp_gym.core.listener import steps_go_to
from spmdp_gym.core.narrowing import mask_method
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.settings import check_count
from spmdp_gym.core.task_env import TaskProblem
from spmdp_gym.core.watch import watched
from spmdp_gym.errors import check_choice, notice
from spmdp_gym.wrappers.views import single_space, vectorised

from .base.agent import Agent
from .base.scoring_agent import ScoringAgent
from .outside.trained import check_spaces, is_sb3, takes_masks
from .search.decoding import LOCKSTEP, perplexity, prediction_batch
from .training.overlap import check_dev

Act = Callable[[Any], Any]

# A greedy policy can walk into a wall for ever. Atari's own limit is 108,000 frames.
_ENDLESS = 200_000
# Training resets the env with `learn`'s seed. Episodes seeded from here on are other ones.
_FIRST_SEED = 2**30


def evaluate(policy: Any, env: Any, **settings: Any) -> dict[str, float]:
    """Play every example of the env's split once, and give the task's metrics as percentages.

    `policy` is one of our agents, a Stable-Baselines3 model, or a function from an observation to
    an action. `env` has the wrappers that it needs. With a native vector env, a function takes
    and gives one of each for every slot. `settings`, such as `beam=4`, are for our agents.
    On a generation task, one that scores its actions also gets a `perplexity`, per action.
    Behind `CandidateObservation` it gives the `mean_return` and `standard_error` of `episodes=100`
    episodes from `seed=0`.
    """
    with steps_go_to(None):  # If a user's `learn` calls this, its steps are not training steps.
        return _evaluate(policy, env, settings)


def _evaluate(policy: Any, env: Any, settings: dict[str, Any]) -> dict[str, float]:
    if hasattr(env, "env_method"):
        raise InputError("evaluate needs the wrapped env from gym.make, not a VecEnv of it.")
    if adapter_of(env):
        return mean_return(policy, env, **settings)
    inner = structured(env)
    if isinstance(policy, Agent):
        policy = policy.decoding(**settings)
        if _learned_on(policy, inner):
            check_dev(inner, policy.origin.get("split"))
        if is_native(env) or policy.applies_wrappers:
            return score(policy, inner.examples, problem_for(policy, inner.problem))
    if settings:
        raise InputError(f"{next(iter(settings))} needs one of our agents, and no wrapper.")
    if isinstance(policy, Agent):
        outputs = _outputs(policy.act, env)
    elif is_sb3(policy):
        outputs = _model_outputs(policy, env)
    elif callable(policy):
        outputs = _outputs(policy, env)
    else:
        raise InputError(
            "evaluate needs an agent, a Stable-Baselines3 model or a function, "
            f"not {type(policy).__name__}. Make an agent of your own object with as_agent."
        )
    return inner.problem.metrics(outputs, inner.examples.golds or ())


def _learned_on(agent: Agent, env: StructuredEnv) -> bool:
    """Whether the agent seems to have learned from the training data of this env."""
    if agent.problem is None or agent.needs_gold or agent.name == "random":
        return False
    same_id = env.spec is None or env.spec.id == agent.origin.get("id")
    return same_id and agent.problem.space == env.problem.space


def score(
    agent: Agent,
    examples: Examples,
    problem: Problem,
    inspect_outputs: Callable[[Any, Any], object] = lambda outputs, golds: None,
) -> dict[str, float]:
    """The metrics of `agent` on raw examples. A learned policy runs without the gold outputs."""
    if hasattr(agent, "covers"):
        examples = _covered(agent, examples)
    seen = examples if agent.needs_gold else Examples(examples.inputs)
    outputs, golds = agent.decode(problem, seen), examples.golds or ()
    metrics = problem.metrics(outputs, golds)
    inspect_outputs(outputs, golds)
    if problem.generates and isinstance(agent, ScoringAgent) and len(examples):
        batch = prediction_batch(problem, examples)
        if isinstance(batch, Reference):
            metrics = {"perplexity": perplexity(batch, agent.scorer(batch))} | metrics
    return metrics


def problem_for(agent: Agent, theirs: Problem) -> Problem:
    """The agent's own problem, or the env's where the agent has none that can run."""
    if agent.problem is None:
        return theirs
    ours = agent.problem if agent.needs_gold else agent.predicting_problem()
    if ours.family != theirs.family:
        raise InputError(f"The model is for {ours.family}, but the env is for {theirs.family}.")
    return theirs if isinstance(ours, TaskProblem) and ours.space == theirs.space else ours


def _covered(agent: Any, examples: Examples) -> Examples:
    """The examples that an agent with limits, such as on an input's size, can predict."""
    kept = [index for index, x in enumerate(examples.inputs) if agent.covers(x)]
    if not kept:
        raise InputError(f"{agent.name} covers none of these {len(examples)} examples.")
    if len(kept) < len(examples):
        notice(
            f"{agent.name} covers {len(kept)} of {len(examples)} examples "
            f"({len(kept) / len(examples):.0%}). The scores are of those alone."
        )
    return examples.take(kept)


def _model_outputs(model: Any, env: Any) -> list[Any]:
    """What a model or policy of Stable-Baselines3 builds, playing deterministically."""
    check_spaces(model.observation_space, single_space(env))
    if isinstance(env, gymnasium.Env):
        size = min(LOCKSTEP, structured(env).n_examples)
        env = vectorised(env, size, AutoresetMode.NEXT_STEP) or env
    is_masked = takes_masks(model.predict)
    memory = None  # A recurrent model's.

    def act(observation: Any) -> Any:
        nonlocal memory
        masked = {}
        if is_masked:
            masks = mask_method(env) or env.unwrapped.action_masks
            masked["action_masks"] = masks()
        action, memory = model.predict(observation, memory, deterministic=True, **masked)
        return action

    def forget() -> None:
        nonlocal memory
        memory = None

    return _outputs(act, env, forget)


def _outputs(act: Act, env: Any, on_reset: Callable[[], None] = lambda: None) -> list[Any]:
    """The output for each of the env's examples."""
    many, count = isinstance(env, VectorEnv), structured(env).n_examples
    if many and env.unwrapped.autoreset_mode is not AutoresetMode.NEXT_STEP:
        raise InputError("evaluate needs a single env, or a vector env with next-step autoreset.")
    outputs: list[Any] = []
    env = watched(env)  # So that a mask that a wrapper narrows is obeyed.
    while len(outputs) < count:
        on_reset()
        if many:
            outputs += _wave(act, env, np.arange(len(outputs), count)[: env.num_envs])
        else:
            outputs.append(_episode(act, env, len(outputs)))
    return outputs


def _episode(act: Act, env: Any, index: int) -> Any:
    observation, _ = env.reset(options={"index": index})
    ended = cut = False
    while not (ended or cut):
        observation, _, ended, cut, _ = env.step(act(observation))
    return structured(env).live_batch.output(0)


def _wave(act: Act, env: Any, examples: np.ndarray) -> list[Any]:
    """Play these examples in the first slots. What any slot plays after that is ignored."""
    observations, _ = env.reset(seed=0, options={"index": np.resize(examples, env.num_envs)})
    outputs: list[Any] = [None] * len(examples)
    waiting = np.arange(env.num_envs) < len(examples)
    while waiting.any():
        observations, _, ended, cut, _ = env.step(act(observations))
        for slot in np.flatnonzero(waiting & (ended | cut)).tolist():
            outputs[slot], waiting[slot] = env.unwrapped.live_batch.output(slot), False
    return outputs


def mean_return(
    policy: Any, env: Any, *, episodes: int = 100, seed: int = 0, **unknown: Any
) -> dict[str, float]:
    """The `mean_return` of some fresh episodes, and its `standard_error`."""
    for name in unknown:
        check_choice("evaluation setting", name, ("episodes", "seed"))
    act = policy.act if isinstance(policy, Agent) else policy
    if not callable(act):
        raise InputError(f"evaluate needs an agent or a function, not {type(policy).__name__}.")
    episodes, first = check_count("episodes", episodes), _FIRST_SEED + check_count("seed", seed, 0)
    env = watched(env)
    returns = [_return_of(act, env, None if number else first) for number in range(episodes)]
    spread = statistics.stdev(returns) if episodes > 1 else math.nan
    return {"mean_return": statistics.fmean(returns), "standard_error": spread / episodes**0.5}


def _return_of(act: Act, env: Any, seed: int | None) -> float:
    observation, _ = env.reset(seed=seed)
    total, steps, ended, cut = 0.0, 0, False, False
    while not (ended or cut):
        observation, reward, ended, cut, _ = env.step(act(observation))
        total, steps = total + float(reward), steps + 1
        if steps == _ENDLESS and not _has_time_limit(env):
            raise InputError(
                f"An episode has not ended after {steps:,} steps. "
                "Make the environment with max_episode_steps=."
            )
    return total


def _has_time_limit(env: Any) -> bool:
    while isinstance(env, gymnasium.Wrapper) and not isinstance(env, TimeLimit):
        env = env.env
    return isinstance(env, TimeLimit)
