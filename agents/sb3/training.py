"""Drives MaskablePPO from a `Run`, which deals the examples and keeps the history."""

import math
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from spmdp_gym.errors import notice
from spmdp_gym.wrappers.padded import PaddedBuilder

from ..search.selection import diverged
from ..training.run import Run
from .agent import PpoSettings
from .policy import CandidatePolicy
from .vec_env import LockstepVecEnv

ROLLOUT_BYTES = 2**29


class RunVecEnv(LockstepVecEnv):
    """A run's slots. Once they are idle they show no candidates, and teach the policy nothing."""

    def __init__(self, run: Run, builder: PaddedBuilder) -> None:
        super().__init__(run.env.ours, run.batch.size, builder.space)
        self._run, self._builder = run, builder
        self._observation: dict[str, np.ndarray] = {}

    def reset(self) -> Any:
        self._run.start()
        return self._observe()

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        if self._run.finished:  # The last rollout is filled up with nothing.
            self._observation = {key: 0 * each for key, each in self._observation.items()}
            self._observation["ends"] -= 1
            return self._observation, np.zeros(self.num_envs), np.ones(self.num_envs, bool), infos
        rewards, terminated, truncated = self._run.step(self._actions)
        return self._observe(), rewards, terminated | truncated, infos

    def action_masks(self) -> np.ndarray:
        masks = self._observation["ends"] >= 0
        masks[:, 0] |= ~masks.any(axis=1)
        return masks

    def _observe(self) -> dict[str, np.ndarray]:
        self._observation = self._builder.many(self._run.batch.candidates())
        return self._observation


def train(run: Run, theta: np.ndarray, settings: PpoSettings) -> None:
    """Improve `theta` in place, a rollout at a time, while `run.going`."""
    env = run.env.env
    builder = PaddedBuilder(
        env,
        max_entries=settings.max_entries,
        max_runs=settings.max_runs,
        max_links=settings.max_links,
    )
    if not run.env.is_native and settings.max_runs is None:  # A narrowed mask splits runs up.
        runs = builder.sizes.max_runs + run.env.ours.max_actions // 2
        builder = PaddedBuilder(env, **builder.sizes._replace(max_runs=runs)._asdict())
    horizon = _horizon(settings.horizon, run.batch.size, builder)
    rollout = horizon * run.batch.size
    model = MaskablePPO(
        CandidatePolicy,
        RunVecEnv(run, builder),
        learning_rate=lambda _: run.decayed(settings.rate, settings.decay),
        n_steps=horizon,
        batch_size=_minibatch(rollout, settings.minibatches),
        n_epochs=settings.epochs,
        gamma=settings.discount,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip,
        max_grad_norm=math.inf,
        policy_kwargs={"optimizer_kwargs": {"eps": settings.adam_epsilon, "fused": True}},
        seed=run.plan.seed % 2**32,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    # The optimiser then writes straight to theta.
    model.policy.get_parameter("linear.weight").data = torch.from_numpy(theta[:, None])

    def wanted(*_: Any) -> bool:
        """A run that its callback stopped keeps the weights that the callback saw."""
        return not run.finished or run.progress == 1

    while run.going:
        model.ent_coef = settings.entropy * (1 - run.progress)
        model.learn(rollout, wanted, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        if not abs(theta.sum()) < 1e15:
            raise diverged()


def _horizon(wanted: int, n_slots: int, builder: PaddedBuilder) -> int:
    """`wanted`, or less where states are so large that the rollout would not fit in memory."""
    boxes: Any = builder.space
    step = 4 * n_slots * sum(box.shape[0] for box in [*boxes.values(), boxes["ends"]])
    horizon = min(wanted, max(2, ROLLOUT_BYTES // step))
    if horizon < wanted:
        notice(f"This env's states are large, so the horizon is {horizon}, not {wanted}.")
    return horizon


def _minibatch(rollout: int, parts: int) -> int:
    """A size that leaves no part of one step, whose advantage could not be normalised."""
    size = max(2, math.ceil(rollout / parts))
    while rollout % size == 1:
        size += 1
    return size
