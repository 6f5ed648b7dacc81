"""Scoring a policy by its return, on an env that has no examples or metrics."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from spmdp_gym import InputError
from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import check_choice

from .base.agent import Agent

# A greedy policy can walk into a wall for ever. Atari's own limit is 108,000 frames.
_ENDLESS = 200_000
# Training resets the env with `learn`'s seed. Episodes seeded from here on are other ones.
_FIRST_SEED = 2**30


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
    returns = [_episode(act, env, None if number else first) for number in range(episodes)]
    spread = statistics.stdev(returns) if episodes > 1 else math.nan
    return {"mean_return": statistics.fmean(returns), "standard_error": spread / episodes**0.5}


def _episode(act: Callable[[Any], Any], env: Any, seed: int | None) -> float:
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
