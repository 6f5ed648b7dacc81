"""`evaluate`: a policy's scores on its task's own metrics, or its mean return where it has none."""

import contextlib
import copy
import math
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers import TimeLimit

from spmdp_gym import InputError
from spmdp_gym.core.adapter import adapter_of
from spmdp_gym.core.batch import Reference
from spmdp_gym.core.envs.single import StructuredEnv
from spmdp_gym.core.gym_batch import is_native, structured
from spmdp_gym.core.listener import steps_go_to
from spmdp_gym.core.losses import InputAsGold
from spmdp_gym.core.narrowing import mask_method
from spmdp_gym.core.plain_tasks.env import TaskProblem
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.settings import check_count
from spmdp_gym.core.watch import watched
from spmdp_gym.errors import check_choice, notice
from spmdp_gym.wrappers.views import single_space, vectorised

from .base.agent import Agent
from .base.scoring_agent import ScoringAgent
from .custom.agent import OutsideAgent
from .custom.trained import check_spaces, is_sb3, takes_masks
from .search.decoding import LOCKSTEP, perplexity, prediction_batch
from .training.overlap import check_dev

Act = Callable[[Any], Any]

ILLEGAL = "illegal_actions"

# A greedy policy can walk into a wall for ever. Atari's own limit is 108,000 frames.
_ENDLESS = 200_000
# Training resets the env with `learn`'s seed. Episodes seeded from here on are other ones.
_FIRST_SEED = 2**30


def evaluate(policy: Any, env: Any, **settings: Any) -> dict[str, float]:
    """Play every example of the env's split once, and give the task's metrics as percentages.

    `policy` is one of our agents, a Stable-Baselines3 model, or a function from an observation to
    an action. `env` has the wrappers that it needs. With a native vector env, a function takes
    and gives one of each for every slot. `settings`, such as `beam=4`, are for our agents.
    `episodes=N` plays only the first N examples.

    If the policy chose any illegal action, `illegal_actions` is their percentage. An episode is
    then scored on what it built before the first one, unless the env has `on_illegal="fallback"`.
    On a generation task, an agent that scores its actions also gets a `perplexity`, per action.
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
    examples = first(inner.examples, settings.pop("episodes", None))
    if isinstance(policy, Agent):
        policy = policy.decoding(**settings)
        if _learned_on(policy, inner):
            check_dev(inner, policy.origin.get("split"))
        if is_native(env) or policy.applies_wrappers:
            problem = problem_for(policy, inner.problem)
            return agent_scores(policy, examples, problem, on_illegal=inner.on_illegal)
    if settings:
        raise InputError(f"{next(iter(settings))} needs one of our agents, and no wrapper.")
    episodes = _Episodes(len(examples))
    if isinstance(policy, Agent):
        with _illegal_log(policy) as log:
            episodes.play(_marking(policy.act, log, env), env)
    elif is_sb3(policy):
        _play_model(policy, env, episodes)
    elif callable(policy):
        episodes.play(policy, env)
    else:
        raise InputError(
            "evaluate needs an agent, a Stable-Baselines3 model or a function, "
            f"not {type(policy).__name__}. Make an agent of your own object with as_agent."
        )
    metrics = inner.problem.metrics(episodes.outputs, examples.golds or ())
    return _with_illegal(metrics, episodes.illegal, episodes.actions)


def _with_illegal(metrics: dict[str, float], illegal: int, actions: int) -> dict[str, float]:
    """A policy that plays by the rules gets the task's metrics alone, whatever kind it is."""
    if illegal:
        metrics[ILLEGAL] = 100 * illegal / actions
    return metrics


def first(examples: Examples, episodes: int | None) -> Examples:
    """The first `episodes` examples, or all of them."""
    if episodes is None or check_count("episodes", episodes) >= len(examples):
        return examples
    golds: Any = copy.copy(examples.golds)
    if isinstance(golds, list):  # A family's own kind of list may know its examples' names.
        del golds[episodes:]
        return Examples(examples.inputs[:episodes], golds)
    return examples.take(range(episodes))


def agent_scores(agent: Agent, *arguments: Any, **keywords: Any) -> dict[str, float]:
    """`score`, with the share of illegal actions, which only a user's agent can choose."""
    with _illegal_log(agent) as log:
        return _with_illegal(score(agent, *arguments, **keywords), sum(log), len(log))


@contextlib.contextmanager
def _illegal_log(agent: Agent, stops: bool = False) -> Iterator[list[bool]]:
    """A list that grows by whether each of the agent's actions was illegal, if it is a user's."""
    if not isinstance(agent, OutsideAgent):
        yield []
        return
    outer = agent.illegal_log
    agent.illegal_log, agent.stops_at_illegal = [] if outer is None else outer, stops
    try:
        yield agent.illegal_log
    finally:
        agent.illegal_log, agent.stops_at_illegal = outer, False


def _marking(act: Act, log: list[bool], env: Any) -> Act:
    """A user's agent replaces its illegal actions itself, so the env has to be told of them."""
    base: Any = env.unwrapped

    def marking_act(observation: Any) -> Any:
        log.clear()
        action = act(observation)
        if any(log) and isinstance(env, VectorEnv):
            marks = np.zeros(env.num_envs, np.bool_)
            marks[base.live_batch.active] = log
            base.marked_illegal = marks
        elif any(log):
            base.marked_illegal = True
        return action

    return marking_act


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
    on_illegal: str = "worst",
) -> dict[str, float]:
    """The metrics of `agent` on raw examples. A learned policy runs without the gold outputs."""
    if hasattr(agent, "covers"):
        examples = _covered(agent, examples)
    outputs, golds = scored_outputs(agent, examples, problem, on_illegal), examples.golds or ()
    metrics = problem.metrics(outputs, golds)
    inspect_outputs(outputs, golds)
    if problem.generates and isinstance(agent, ScoringAgent) and len(examples):
        batch = prediction_batch(problem, examples)
        if isinstance(batch, Reference):
            metrics = {"perplexity": perplexity(batch, agent.scorer(batch))} | metrics
    return metrics


def scored_outputs(
    agent: Agent, examples: Examples, problem: Problem, on_illegal: str = "worst"
) -> list[Any]:
    """The outputs that scores are of: what `predict` gives, unless the agent reads the gold."""
    if agent.needs_gold:
        return agent.decode(problem, examples)
    with _illegal_log(agent, on_illegal == "worst" and not _is_by_input(examples)):
        return problem.checked(
            examples.inputs, lambda each: agent.decode(problem, Examples(each)), quiet=True
        )


def _is_by_input(examples: Examples) -> bool:
    """An `input_loss` may be lowest where nothing is built, as a tour's length is."""
    return isinstance(next(iter(examples.golds or ()), None), InputAsGold)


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


def _play_model(model: Any, env: Any, episodes: "_Episodes") -> None:
    """A model or policy of Stable-Baselines3 plays deterministically."""
    check_spaces(model.observation_space, single_space(env))
    if isinstance(env, gymnasium.Env):
        size = min(LOCKSTEP, episodes.count)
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

    episodes.play(act, env, forget)


class _Episodes:
    """Plays an env's first `count` examples, and keeps their outputs."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.outputs: list[Any] = []
        self.actions = self.illegal = 0

    def play(self, act: Act, env: Any, on_reset: Callable[[], None] = lambda: None) -> None:
        many = isinstance(env, VectorEnv)
        if many and env.unwrapped.autoreset_mode is not AutoresetMode.NEXT_STEP:
            raise InputError(
                "evaluate needs a single env, or a vector env with next-step autoreset."
            )
        env = watched(env)  # So that a mask that a wrapper narrows is obeyed.
        while (done := len(self.outputs)) < self.count:
            on_reset()
            if many:
                self.outputs += self._wave(act, env, np.arange(done, self.count))
            else:
                self.outputs.append(self._episode(act, env, done))

    def _episode(self, act: Act, env: Any, index: int) -> Any:
        observation, _ = env.reset(options={"index": index})
        inner, ended, cut = structured(env), False, False
        while not (ended or cut):
            observation, _, ended, cut, _ = env.step(act(observation))
            self.actions, self.illegal = self.actions + 1, self.illegal + inner.was_illegal
        return _own_output(inner, 0)

    def _wave(self, act: Act, env: Any, examples: np.ndarray) -> list[Any]:
        """Play the first examples, one in each group. Only a group's first slot counts, and only
        its first episode."""
        group, slots = env.unwrapped.group, np.arange(env.num_envs)
        examples = examples[: env.num_envs // group]
        index = np.resize(examples.repeat(group), env.num_envs)
        observations, _ = env.reset(seed=0, options={"index": index})
        outputs: list[Any] = [None] * len(examples)
        waiting = (slots % group == 0) & (slots // group < len(examples))
        while waiting.any():
            observations, _, ended, cut, _ = env.step(act(observations))
            self.actions += int(np.count_nonzero(waiting))
            self.illegal += int(np.count_nonzero(waiting & env.unwrapped.last_step.illegal))
            for slot in np.flatnonzero(waiting & (ended | cut)).tolist():
                outputs[slot // group], waiting[slot] = _own_output(env.unwrapped, slot), False
        return outputs


def _own_output(base: Any, slot: int) -> Any:
    """A slot's output. With `on_illegal="worst"`, it is what came before any illegal action."""
    if slot in base.penalties.unaided and not _is_by_input(structured(base).examples):
        return base.penalties.unaided[slot]
    return base.live_batch.output(slot)


def mean_return(
    policy: Any, env: Any, *, episodes: int = 100, seed: int = 0, **unknown: Any
) -> dict[str, float]:
    """The `mean_return` of some fresh episodes, and its `standard_error`."""
    for name in unknown:
        check_choice("evaluation setting", name, ("episodes", "seed"))
    act = policy.act if isinstance(policy, Agent) else policy
    if not callable(act):
        raise InputError(f"evaluate needs an agent or a function, not {type(policy).__name__}.")
    episodes, start = check_count("episodes", episodes), _FIRST_SEED + check_count("seed", seed, 0)
    env = watched(env)
    returns = [_return_of(act, env, None if number else start) for number in range(episodes)]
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
