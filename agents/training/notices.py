"""Notices about a result that could mislead: no better than chance, or scored on training data."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from envs_registry import ENVS
from spmdp_gym.core.batch import Batch
from spmdp_gym.core.envs.single import StructuredEnv
from spmdp_gym.core.problem import Examples
from spmdp_gym.core.resolved import ResolvedEnv
from spmdp_gym.core.user_values import fingerprint
from spmdp_gym.errors import notice

from ..search.scorer import FunctionScorer, Scorer

_EPISODES, _DECISIONS = 32, 20_000  # The most that each policy plays to be compared.
_LEAST_GAIN = 0.05  # A share of the random policy's loss.
_ADVICE = "Train for longer, or try another learner or other settings (spmdp tune)."
# Each env is checked once for each learned split, since a callback may score it after every pass.
_CHECKED: weakref.WeakKeyDictionary[StructuredEnv, set[str]] = weakref.WeakKeyDictionary()


def check_against_chance(agent: Any, env: ResolvedEnv) -> None:
    """Give a notice if an agent that learned from rewards is no better than a random policy.

    It plays a few training examples with the agent and at random, and compares the losses.
    An env that is not ours, or whose wrappers change what the agent sees, cannot be played without
    disturbing it. There the first pass, whose policy starts as the random one, stands in for that.
    """
    losses = [record["loss"] for record in agent.history]
    if len(losses) > 1 and losses[-1] < losses[0] - abs(losses[0]) / 2:
        return
    if not env.changes_states:
        ours, chance = _final_losses(agent, env.ours)
        gains = chance - ours
        noise = 2 * gains.std() / len(gains) ** 0.5
        if chance.any() and gains.mean() <= max(noise, _LEAST_GAIN * abs(chance.mean())):
            notice(
                f"{agent.name} ends little or no better than a random policy: its mean loss on "
                f"some training examples is {ours.mean():.3g}, and the random policy's is "
                f"{chance.mean():.3g}. {_ADVICE}"
            )
    elif len(losses) > 1:
        first, last = losses[0], np.mean(losses[-1 - len(losses) // 10 :])
        if first - last <= _LEAST_GAIN * abs(first):
            notice(
                f"{agent.name} ends little or no better than the random policy that it began as: "
                f"its mean loss went from {first:.3g} to {last:.3g}. {_ADVICE}"
            )


def _final_losses(agent: Any, env: StructuredEnv) -> tuple[np.ndarray, np.ndarray]:
    """The agent's loss on each of some examples, and a random policy's."""
    rng = np.random.default_rng(0)
    lengths = env.batch(1).lengths()
    # Long inputs need fewer episodes: each has many decisions, and all are in memory at once.
    count = _EPISODES if lengths is None else _DECISIONS / max(lengths.mean(), 1)
    count = int(np.clip(count, 2, _EPISODES))
    examples = np.resize(rng.permutation(env.n_examples), count)

    def losses(scorer_for: Callable[[Batch], Scorer]) -> np.ndarray:
        batch, slots = env.batch(count), np.arange(count)
        batch.start(slots, examples)
        scorer = scorer_for(batch).starting(examples)
        while batch.active.any():
            states = batch.candidates()
            choice = states.argmax(scorer.scores(batch, states))
            scorer = scorer.extended(slots, choice.indices)
            batch.step(choice.actions)
        return batch.loss

    at_random = FunctionScorer(lambda states: rng.random(len(states.actions)))
    return losses(agent.scorer), losses(lambda batch: at_random)


def check_dev(env: StructuredEnv, learned_split: str | None) -> None:
    """Give a notice if `env` is a dev split whose examples are also in `learned_split`."""
    splits = env.splits
    if env.split != "dev" or splits is None or learned_split not in ("train", "fit"):
        return
    if splits.train.index_limit > len(splits.train):  # A generator's draws are kept apart.
        return
    if learned_split in (checked := _CHECKED.setdefault(env, set())):
        return
    checked.add(learned_split)
    if splits.dev is None:
        if learned_split == "train":
            notice(
                "This dev split is a quarter of the training data, which the model learned from, "
                "so its score is too high. Learn on split='fit', which is the other three quarters."
            )
    elif not (env.corpus and env.spec and env.spec.id in ENVS):  # Our corpora's splits are apart.
        known, dev = set(_hashes(env, splits.train)), _hashes(env, splits.dev)
        shared = sum(each in known for each in dev)
        if 2 * shared > len(dev):  # Any two splits may share a few short examples.
            notice(
                f"{shared} of the {len(dev)} dev examples are also in the training data, so the "
                "dev score is too high."
            )


def _hashes(env: StructuredEnv, examples: Examples) -> list[int]:
    pairs = zip(examples.inputs, examples.golds or (), strict=True)
    return [hash(fingerprint(env.problem.contents(x, gold), depth=10)) for x, gold in pairs]
