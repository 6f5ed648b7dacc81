"""`evaluate`: a policy's scores on its task's own metrics, or its mean return where it has none.

An agent predicts from the raw inputs, as it would for a user. Any other policy, and an agent that
needs the env's wrappers, plays the env.
"""

import copy
import functools
import math
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers import TimeLimit

from spmdp_gym import InputError
from spmdp_gym.core.adapter import Adapter
from spmdp_gym.core.batch import Reference, steps_counted_by
from spmdp_gym.core.envs.seals import SEALS, TEST, Seal, sealed_by
from spmdp_gym.core.envs.single import StructuredEnv
from spmdp_gym.core.losses import InputAsGold
from spmdp_gym.core.masks import mask_method
from spmdp_gym.core.plain_tasks.env import TaskProblem
from spmdp_gym.core.problem import Examples, Problem
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import check_choice, notice
from spmdp_gym.wrappers.arrays import vectorised

from .base.agent import Agent
from .base.scoring_agent import ScoringAgent
from .custom.agent import CustomAgent, Tally
from .custom.trained import Sb3Model, is_sb3
from .search.decoding import LOCKSTEP, perplexity, prediction_batch
from .training.notices import check_dev

ILLEGAL = "illegal_actions"

# A greedy policy can walk into a wall for ever. Atari's own limit is 108,000 frames.
_ENDLESS = 200_000
# Training resets the env with `learn`'s seed. Episodes seeded from here on are other ones.
_FIRST_SEED = 2**30


@steps_counted_by(None)  # If a user's `learn` calls this, its steps are not training steps.
def evaluate(policy: Any, env: Any, **settings: Any) -> dict[str, float]:
    """Play every example of the env's split once, and give the task's metrics as percentages.

    `policy` is one of our agents, a Stable-Baselines3 model, or a function from an observation to
    an action. `env` has the wrappers that it needs. With a native vector env, a function takes
    and gives one of each for every slot. `settings`, such as `beam=4`, are for our agents.
    `episodes=N` plays only the first N examples.

    While the policy chooses, no env shows the gold outputs of this split or of `test`: their
    `step`, `oracle_costs` and `examples.golds` raise an error. A planner uses `for_inputs`.

    If the policy chose any illegal action, `illegal_actions` is their percentage. An episode is
    then scored on what it built before the first one, unless the env has `on_illegal="fallback"`.
    On a generation task, an agent that scores its actions also gets a `perplexity`, per action.
    Behind `CandidateObservation` it gives the `mean_return` and `standard_error` of `episodes=100`
    episodes from `seed=0`.
    """
    if hasattr(env, "env_method"):
        raise InputError("evaluate needs the wrapped env from gym.make, not a VecEnv of it.")
    resolved = ResolvedEnv(env)
    if isinstance(resolved.base, Adapter):
        return _mean_return(_Player(policy, resolved), **settings)
    ours = resolved.ours
    examples = first(ours.examples, settings.pop("episodes", None))
    if isinstance(policy, Agent):
        policy = policy.decoding(**settings)
        if _learned_on(policy, ours):
            check_dev(ours, policy.origin.get("split"))
        if resolved.is_native or policy.applies_wrappers:
            problem = problem_for(policy, ours.problem)
            return score(policy, examples, problem, on_illegal=ours.on_illegal, seal=ours.seal)
    if settings:
        raise InputError(f"{next(iter(settings))} needs one of our agents, and no wrapper.")
    player = _Player(policy, resolved)
    metrics = ours.problem.metrics(player.outputs(len(examples)), examples.golds or ())
    return _with_illegal(metrics, player.tally)


def first(examples: Examples, episodes: int | None) -> Examples:
    """The first `episodes` examples, or all of them."""
    if episodes is None or check_count("episodes", episodes) >= len(examples):
        return examples
    golds: Any = copy.copy(examples.golds)
    if isinstance(golds, list):  # A family's own kind of list may know its examples' names.
        del golds[episodes:]
        return Examples(examples.inputs[:episodes], golds)
    return examples.take(range(episodes))


def score(
    agent: Agent,
    examples: Examples,
    problem: Problem,
    inspect_outputs: Callable[[Any, Any], object] = lambda outputs, golds: None,
    on_illegal: str = "worst",
    seal: Seal = TEST,
) -> dict[str, float]:
    """The metrics of what `agent` predicts for raw examples. A learned policy sees no gold."""
    if hasattr(agent, "covers"):
        examples = _covered(agent, examples)
    tally = Tally(stops=on_illegal == "worst" and not _is_by_input(examples))
    if isinstance(agent, CustomAgent):  # No other kind can choose an illegal action.
        agent = copy.copy(agent)
        agent.tally = tally
    if agent.needs_gold:
        outputs = agent.decode(problem, examples)
    else:
        with sealed_by((*SEALS.get(), seal)):
            outputs = problem.checked(
                examples.inputs, lambda each: agent.decode(problem, Examples(each)), quiet=True
            )
    metrics = problem.metrics(outputs, examples.golds or ())
    inspect_outputs(outputs, examples.golds or ())
    if problem.generates and isinstance(agent, ScoringAgent) and len(examples):
        batch = prediction_batch(problem, examples)
        if isinstance(batch, Reference):
            with sealed_by((*SEALS.get(), seal)):
                metrics = {"perplexity": perplexity(batch, agent.scorer(batch))} | metrics
    return _with_illegal(metrics, tally)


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


def _learned_on(agent: Agent, env: StructuredEnv) -> bool:
    """Whether the agent seems to have learned from the training data of this env."""
    if agent.problem is None or agent.needs_gold or agent.name == "random":
        return False
    same_id = env.spec is None or env.spec.id == agent.origin.get("id")
    return same_id and agent.problem.space == env.problem.space


def _is_by_input(examples: Examples) -> bool:
    """An `input_loss` may be lowest where nothing is built, as a tour's length is."""
    return isinstance(next(iter(examples.golds or ()), None), InputAsGold)


def _with_illegal(metrics: dict[str, float], tally: Tally) -> dict[str, float]:
    """A policy that plays by the rules gets the task's metrics alone, whatever kind it is."""
    if tally.illegal:
        metrics[ILLEGAL] = 100 * tally.illegal / tally.actions
    return metrics


class _Player:
    """Lets any kind of policy play an env, through its wrappers."""

    def __init__(self, policy: Any, env: ResolvedEnv) -> None:
        self.tally = Tally()
        self._resolved, self._env = env, env.env
        self._model = Sb3Model(policy, env.env) if is_sb3(policy) else None
        self._act: Callable[[Any], Any]
        # The oracle and its like are there to read gold outputs. So are the env's wrappers.
        reads_gold = getattr(getattr(policy, "__self__", policy), "needs_gold", False)
        self._seals = SEALS.get()
        if not (reads_gold or isinstance(env.base, Adapter)):
            self._seals += (env.ours.seal,)
        if self._model:
            self._act = functools.partial(self._model_action, self._model)
        elif isinstance(policy, CustomAgent) and not isinstance(env.base, Adapter):
            self._act = functools.partial(self._marked_action, policy)
        elif isinstance(policy, Agent) or callable(policy):
            self._act = policy.act if isinstance(policy, Agent) else policy
        else:
            raise InputError(
                "evaluate needs an agent, a Stable-Baselines3 model or a function, "
                f"not {type(policy).__name__}. Make an agent of your own object with as_agent."
            )

    def outputs(self, count: int) -> list[Any]:
        """The output for each of the env's first `count` examples."""
        if self._model and not self._resolved.is_vector:
            # A network is much faster on many states at once.
            many = vectorised(self._env, min(LOCKSTEP, count), AutoresetMode.NEXT_STEP)
            self._env = many or self._env
        if not isinstance(self._env, VectorEnv):
            return list(map(self._episode, range(count)))
        if self._env.unwrapped.autoreset_mode is not AutoresetMode.NEXT_STEP:  # type: ignore[attr-defined]
            raise InputError(
                "evaluate needs a single env, or a vector env with next-step autoreset."
            )
        outputs: list[Any] = []
        while len(outputs) < count:
            outputs += self._wave(np.arange(len(outputs), count))
        return outputs

    def episode_return(self, seed: int | None) -> float:
        """The sum of one new episode's rewards."""
        total = 0.0
        for steps, (reward, ended, cut) in enumerate(self._steps(seed=seed), 1):
            total += float(reward)
            if ended or cut:
                break
            if steps == _ENDLESS and not _has_time_limit(self._env):
                raise InputError(
                    f"An episode has not ended after {steps:,} steps. "
                    "Make the environment with max_episode_steps=."
                )
        return total

    def _episode(self, index: int) -> Any:
        for _, ended, cut in self._steps(options={"index": index}):
            self.tally.actions += 1
            self.tally.illegal += self._env.unwrapped.was_illegal
            if ended or cut:
                break
        return self._output(0)

    def _wave(self, examples: np.ndarray) -> list[Any]:
        """Play the first examples, one in each group of slots. Only a group's first slot counts,
        and only its first episode."""
        base = self._env.unwrapped
        group, slots = base.group, np.arange(base.num_envs)
        examples = examples[: base.num_envs // group]
        index = np.resize(examples.repeat(group), base.num_envs)
        outputs: list[Any] = [None] * len(examples)
        waiting = (slots % group == 0) & (slots // group < len(examples))
        for _, ended, cut in self._steps(seed=0, options={"index": index}):
            self.tally.actions += int(np.count_nonzero(waiting))
            self.tally.illegal += int(np.count_nonzero(waiting & base.last_step.illegal))
            for slot in np.flatnonzero(waiting & (ended | cut)).tolist():
                outputs[slot // group], waiting[slot] = self._output(slot), False
            if not waiting.any():
                break
        return outputs

    def _steps(self, **reset: Any) -> Iterator[tuple[Any, Any, Any]]:
        """Reset the env, and give (reward, terminated, truncated) of one step after another."""
        observation, _ = self._env.reset(**reset)
        if self._model:
            self._model.memory = None
        while True:
            with sealed_by(self._seals):
                action = self._act(observation)
            observation, reward, ended, cut, _ = self._env.step(action)
            yield reward, ended, cut

    def _model_action(self, model: Sb3Model, observation: Any) -> Any:
        if not model.is_masked:
            return model.act(observation, None)
        masks = mask_method(self._env) or self._env.unwrapped.action_masks
        return model.act(observation, masks())

    def _marked_action(self, agent: CustomAgent, observation: Any) -> Any:
        """A user's agent replaces its illegal actions itself, so the env has to be told of them."""
        action, self._env.unwrapped.marked_illegal = agent.checked_action(observation)
        return action

    def _output(self, slot: int) -> Any:
        """A slot's output. With `on_illegal="worst"`, it is what came before any illegal action."""
        base = self._env.unwrapped
        if slot in base.penalties.unaided and not _is_by_input(self._resolved.ours.examples):
            return base.penalties.unaided[slot]
        return base.live_batch.output(slot)


def _mean_return(
    player: _Player, *, episodes: int = 100, seed: int = 0, **unknown: Any
) -> dict[str, float]:
    """The `mean_return` of some fresh episodes, and its `standard_error`."""
    for name in unknown:
        check_choice("evaluation setting", name, ("episodes", "seed"))
    episodes, start = check_count("episodes", episodes), _FIRST_SEED + check_count("seed", seed, 0)
    returns = [player.episode_return(None if number else start) for number in range(episodes)]
    spread = statistics.stdev(returns) if episodes > 1 else math.nan
    return {"mean_return": statistics.fmean(returns), "standard_error": spread / episodes**0.5}


def _has_time_limit(env: Any) -> bool:
    while isinstance(env, gymnasium.Wrapper) and not isinstance(env, TimeLimit):
        env = env.env
    return isinstance(env, TimeLimit)
