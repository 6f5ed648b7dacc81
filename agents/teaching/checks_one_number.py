"""The checks of lessons 9 and 10: groups, forks and GRPO. None of them needs PyTorch."""

import itertools
import math
from typing import Any

import gymnasium as gym
import numpy as np

from .exercise_answers import (
    HANDWRITING,
    Checks,
    array_result,
    expect,
    make,
    number,
    result,
    same_function,
)

CHECKS = Checks()


# Lesson 9: one number per episode.


_LATE: dict[str, Any] = {"split": "fit", "context": 0, "reward": "per-episode"}


@CHECKS.of("9.1")
def rloo(leave_one_out: Any, multiple: Any) -> str:
    """Each return less the mean of the others in its row, for groups of three sizes."""
    for rows in ([[-1, -3, -3, -9], [0, -2, -1, -1]], [[-4, 0], [-2, -2], [-1, -6]], [[0, -1, -5]]):
        returns = np.array(rows, float)
        right = [[own - np.delete(row, k).mean() for k, own in enumerate(row)] for row in returns]
        found = array_result(leave_one_out, "leave_one_out", returns.shape, returns)
        hint = "A baseline is the mean of its own row, without the episode's own return."
        expect(np.allclose(found, right), f"leave_one_out is wrong for the returns {rows}. {hint}")
    hint = "Divide what leave_one_out gives by what group gives."
    same_function(multiple, "multiple", lambda size: size / (size - 1), [(2,), (3,), (8,)], hint)
    return "The learning rate absorbs that multiple, so the two methods learn alike."


@CHECKS.of("9.2")
def tied_groups(tied_share: Any) -> str:
    """The student samples, so the share need only be near the exact chance of a tie."""
    env = make(**_LATE)

    def chance(n: int, size: int) -> float:
        """That `size` random readings of n letters all have equally many right."""
        return sum((math.comb(n, k) * 25 ** (n - k) / 26**n) ** size for k in range(n + 1))

    shares = {}
    for size in (2, 8):
        shares[size] = np.mean([chance(len(gold), size) for gold in env.examples.golds])
        found = result(tied_share, "tied_share", np.zeros(env.n_features), size)
        hint = "Sample the actions, play one word in each group, and compare whole returns."
        # The standard error over 470 words is at most 0.023.
        close = abs(found - shares[size]) < 0.09
        expect(close, f"With weights of 0 and size={size}, your {found:.2f} is wrong. {hint}")
    certain = np.random.default_rng(0).normal(0, 1e4, env.n_features)
    hint = "With huge weights the policy has no doubts, and every group should tie. Use theta."
    expect(result(tied_share, "tied_share", certain, 4) > 0.97, hint)
    return f"Untrained, {shares[2]:.0%} of pairs tie, and {shares[8]:.0%} of groups of eight."


@CHECKS.of("9.3")
def fork_every_letter(try_every_letter: Any) -> str:
    """The returns must be those of 26 separate episodes. With context, later letters differ too."""
    rng = np.random.default_rng(0)
    for context, word, prefix in ((0, 0, [14, 0]), (10, 100, [3])):
        keywords: dict[str, Any] = _LATE | {"context": context}
        env = make(**keywords)
        theta, right = rng.normal(size=env.n_features), []
        for letter in range(26):
            env.reset(options={"index": word})
            for action in (*prefix, letter):
                state, reward, *_ = env.step(action)
            while state:
                state, reward, *_ = env.step(state.actions[state.scores(theta).argmax()])
            right.append(reward)
        envs = gym.make_vec(HANDWRITING, 26, autoreset_mode="Disabled", **keywords)
        envs.reset(options={"index": word + 14 * np.arange(26)})
        for action in prefix:
            envs.step(np.full(26, action))
        found = array_result(try_every_letter, "try_every_letter", (26,), envs, theta)
        expect(found.any(), "Every return is 0. The reward comes at the end, so finish the word.")
        hint = "Copy slot 0 into every slot, play letter k in slot k, and then use argmax."
        expect(np.allclose(found, right), f"These are not the returns of slot 0's word. {hint}")
    return "Forks turn one number for an episode into a value for each action, at 26 episodes each."


# Lesson 10: from a linear policy to a language model.


@CHECKS.of("10.1")
def clip_slope(slope: Any) -> str:
    """The slope must agree with a measured one."""

    def measured(ratio: float, advantage: float) -> float:
        ratios = np.array([ratio, ratio + 1e-4])
        objective = np.minimum(ratios * advantage, ratios.clip(0.8, 1.2) * advantage)
        return np.diff(objective)[0] / 1e-4

    cases = list(itertools.product((1.0, 0.85, 1.15, 1.25, 0.75, 1.5), (2.0, -0.5)))
    hint = "Find that ratio in the plot for that sign of the advantage."
    same_function(slope, "slope", measured, cases, hint)
    return "The clip stops only the moves that the advantage asks for. It never stops a correction."


@CHECKS.of("10.2")
def penalty_strength(best_policy: Any, tipping_point: Any) -> str:
    """The best policy under a KL penalty, and the penalty at which an exploit takes over."""
    for chances, rewards, beta in (
        ([0.5, 0.3, 0.2], [0.0, 1.0, -1.0], 1.0),
        ([0.9, 0.09, 0.009, 0.001], [-2.0, -3.0, -1.5, -1.0], 0.2),
    ):
        given = np.array(chances), np.array(rewards)
        weights = given[0] * np.exp(given[1] / beta)
        found = array_result(best_policy, "best_policy", weights.shape, *given, beta)
        expect(np.isclose(found.sum(), 1), "The probabilities should add up to 1.")
        hint = f"For {chances}, {rewards} and {beta}, your {found.round(3).tolist()} is wrong."
        expect(np.allclose(found, weights / weights.sum(), atol=1e-5), hint)
    hint = "At that beta the two answers are not equally likely. Set their two weights equal."
    expect(abs(number(tipping_point, "tipping_point") - 1 / math.log(0.5 / 1e-6)) < 0.0015, hint)
    return "A weak penalty only makes an exploit slower to find. The best policy still plays it."


@CHECKS.of("10.3")
def mend_the_reward(reward: Any, judge: Any) -> str:
    """Among fluent and clumsy misreadings, right letters must come first and the judge second."""
    for gold in ("uzz", "ommanding", "ylophone", "cknowledgement"):
        endings = ("atingingingingin", "q" * 14, "e" * 14, "zx" * 7)
        answers = {gold[:k] + end[k : len(gold)] for end in endings for k in range(len(gold) + 1)}
        ranked = sorted(
            (sum(map(str.__eq__, answer, gold)), result(judge, "judge", answer), answer)
            for answer in answers
        )
        for (fewer, low, worse), (more, high, better) in itertools.pairwise(ranked):
            if fewer < more or high - low > 1e-3:
                earned = [result(reward, "reward", answer, gold) for answer in (worse, better)]
                why = "has more letters right" if fewer < more else "is as right, and judged better"
                hint = f"For {gold}, {better} {why}, but it earns no more than {worse}."
                expect(earned[0] < earned[1], hint)
    return "The gold word now has the highest reward, so pleasing the judge cannot replace reading."
