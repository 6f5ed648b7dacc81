"""The checks of lessons 1 to 4: the MDP, SARSA, policy gradients and the order of decisions."""

import itertools
from typing import Any

import numpy as np

from ..evaluation import evaluate
from .episode import Episode
from .exercise_answers import (
    HANDWRITING,
    Checks,
    choice,
    expect,
    make,
    number,
    same_function,
    trained,
    vector,
    yes_or_no,
)
from .widget import Play

CHECKS = Checks()


# Lesson 1: prediction as an MDP.


@CHECKS.of("1.1")
def count_states(left_to_right: Any, any_order: Any) -> str:
    """Both formulas must agree with a count of the partial outputs."""

    def partial_outputs(n: int, labels: int) -> list[tuple[int, ...]]:
        return list(itertools.product(range(labels + 1), repeat=n))  # 0 is an open letter.

    def prefixes(n: int, labels: int) -> int:
        return sum(all(y[: n - y.count(0)]) for y in partial_outputs(n, labels))

    sizes = [(3, 2), (3, 3), (1, 2), (4, 2), (2, 5), (5, 4)]
    hint = "Count each column of the picture, and do not forget the empty output."
    same_function(left_to_right, "left_to_right", prefixes, sizes, hint)
    hint = "How many things can each position be, if it may still have no label?"
    same_function(any_order, "any_order", lambda *size: len(partial_outputs(*size)), sizes, hint)
    return "Both grow exponentially with the word's length, so no learner can visit every state."


@CHECKS.of("1.2")
def late_reward(rewards: Any, same_best_policy: Any) -> str:
    """The rewards of the lesson's reading, when they come at the end."""
    env = make(reward="per-episode")
    env.reset(options={"index": 0})
    paid = [env.step(ord(letter) - ord("a"))[1] for letter in "ommandlng"]
    hint = "Play the word, and keep the second thing that each step returns. Mind the last sign."
    expect(vector(rewards, "rewards", len(paid)).tolist() == paid, hint)
    hint = "Write each kind of total reward in terms of the final loss. How do they differ?"
    yes_or_no(same_best_policy, "same_best_policy", True, hint)
    return "The two totals differ by the empty output's loss, which no policy can change."


@CHECKS.of("1.3")
def be_the_agent(game: Any) -> str:
    """A finished episode with no mistake."""
    expect(isinstance(game, Play), "game should be what play returned.")
    expect(game.finished, "Label every letter in the widget, and then run this cell again.")
    step = 1 + np.argmin(game.rewards)
    expect(not game.loss, f"Your loss is {game.loss:g}. Undo back to step {step}, which earned 0.")
    return "You could read already. In lesson 2, SARSA learns to from such rewards alone."


# Lesson 2: SARSA from scratch.


@CHECKS.of("2.1")
def temperatures(cold: Any, hot: Any, why: Any) -> str:
    """Two learning curves. Guessing among 26 letters gets 4% right."""
    cold, hot = vector(cold, "cold", 4), vector(hot, "hot", 4)
    expect(20 < cold[0] < cold[-1] <= 100, "cold is not the curve for a temperature of 0.01.")
    expect(hot.min() > 2 and hot.max() < 7, "hot is not the curve for a temperature of 10.")
    choice(why, "why", "b", "Score the hot run's greedy policy on dev.")
    return (
        "A training curve measures the exploring policy, and not what was learned. "
        "A cold run starts fast, but may never try the rare letters."
    )


@CHECKS.of("2.2")
def q_learning(target: Any, same_at: Any) -> str:
    """Q-learning's target ignores the action that is played next."""

    def best(reward: float, discount: float, values: np.ndarray, _: int) -> float:
        return reward + discount * values.max()

    values = np.array([0.25, 2.0, -3.0])
    cases = [(1.0, 0.5, values, 0), (0.0, 0.9, values, 1), (-1.0, 0.2, values - 4, 2)]
    same_function(target, "target", best, cases, "Use the best next value, and ignore next_k.")
    expect(number(same_at, "same_at") == 0, "When does the next state drop out of both targets?")
    return "Q-learning values the greedy policy, while SARSA values the one that explores."


@CHECKS.of("2.3")
def optimism(first_value: Any, curve: Any, why: Any) -> str:
    """The value of an action before any learning, and the curve that follows."""
    env = make(split="fit")
    observation, _ = env.reset(options={"index": 0})
    right = observation.scores(np.full(env.n_features, 0.03))[0]
    hint = "first_value is not Q(s, a) for word 0. Use scores, with every weight at 0.03."
    expect(abs(number(first_value, "first_value") - right) < 0.01, hint)
    curve = vector(curve, "curve", 4)
    hint = "curve is not that of start=0.03 with a temperature of 1e-6."
    expect(12 < curve[0] < curve[-1] <= 100, hint)  # The rest depends on the seed.
    choice(why, "why", "c", "What does a wrong guess do to its value, and to the others' values?")
    return "This is optimism: an action looks good until it is tried. Trying all costs reward."


# Lesson 3: policy gradients.


@CHECKS.of("3.1")
def derive(true_gradient: Any, mean_estimate: Any) -> str:
    """Both formulas must agree with an average over every possible episode."""

    def mean(beta: float, n: int, labels: int) -> float:
        episodes = itertools.product(range(labels), repeat=n)  # Label 0 is always the right one.
        estimates = (
            -sum(map(bool, played)) * beta ** (n - 1) * ((played[0] == 0) - 1 / labels)
            for played in episodes
        )
        return sum(estimates) / labels**n

    hint = "Differentiate the right letter's probability by its own score, with all scores at 0."
    same_function(
        true_gradient, "true_gradient", lambda n: mean(1, 1, n), [(26,), (2,), (5,)], hint
    )
    cases = [(1.0, 3, 4), (0.5, 3, 4), (0.9, 5, 3), (0.3, 2, 26), (0.0, 4, 2)]
    hint = "How often has the trace decayed when the one reward comes?"
    same_function(mean_estimate, "mean_estimate", mean, cases, hint)
    return "Any beta under 1 loses the first letter's credit exponentially in the word's length."


@CHECKS.of("3.2")
def no_baseline(agent: Any, why: Any) -> str:
    """An agent that learned from late rewards with no baseline."""
    trained(agent, "agent", "olpomdp", HANDWRITING, "fit", reward="per-episode")
    settings = agent.settings
    expect(not settings.baseline and settings.beta == 1, "agent needs baseline=False and beta=1.")
    choice(why, "why", "a", "Look at the first plot again. What does a baseline change there?")
    accuracy = evaluate(agent, make(split="dev"))["accuracy"]
    return f"Your agent reads {accuracy:.0f}% of the dev letters. The noise drowns the gradient."


@CHECKS.of("3.3")
def no_entropy(agent: Any, n_letters: Any) -> str:
    """An agent that learned with no entropy bonus, and how many letters it still uses."""
    trained(agent, "agent", "olpomdp", HANDWRITING, "fit")
    expect(agent.origin["keywords"].get("reward") != "per-episode", "Use per-decision rewards.")
    expect(agent.settings.entropy == 0, "agent should learn with entropy=0.")
    used = {letter for word in agent.predict(make(split="dev").examples.inputs) for letter in word}
    hint = "n_letters is not the number of distinct letters in this agent's readings of dev."
    expect(number(n_letters, "n_letters") == len(used), hint)
    return f"It writes only {' '.join(sorted(used))}. A letter that is not tried earns no reward."


# Lesson 4: the order of decisions.


_UNSEEN = "SeqLabel-HandwrittenUnseen-v0"


@CHECKS.of("4.1")
def unseen_words(agents: Any, context_gain: Any, free_gain: Any) -> str:
    """Three agents, and the differences between their scores."""
    cases, scores = [("left-to-right", 0), ("left-to-right", 10), ("free", 10)], []
    expect(
        isinstance(agents, dict) and set(cases) <= set(agents), f"agents needs the keys {cases}."
    )
    for order, context in cases:
        name, keywords = f"agents[{order!r}, {context}]", {"order": order, "context": context}
        agent = trained(agents[order, context], name, "sarsa", _UNSEEN, "train", **keywords)
        scores.append(evaluate(agent, make(_UNSEEN, split="test", **keywords))["accuracy"])
    gains = np.diff(scores)
    given = {"context_gain": context_gain, "free_gain": free_gain}
    for (name, value), right in zip(given.items(), gains, strict=True):
        hint = f"{name} is not the difference between these agents' accuracies on test."
        expect(abs(number(value, name) - right) < 0.1, hint)
    return (
        f"On new words, context is worth {gains[0]:+.1f} points and the free order "
        f"{gains[1]:+.1f}. Compare those with the first plot."
    )


@CHECKS.of("4.2")
def easy_first(agent: Any, by_step: Any) -> str:
    """The mean reward of each step, over the first 100 test words of 9 letters."""
    trained(agent, "agent", "sarsa", HANDWRITING, "train", order="free")
    by_step, env = vector(by_step, "by_step", 9), make(order="free", split="test")
    words = [k for k, gold in enumerate(env.examples.golds) if len(gold) == 9][:100]
    episodes = [Episode.of(env, index, agent) for index in words]
    means = np.mean([[each.step(each.agent_action()) for _ in by_step] for each in episodes], 0)
    hint = "by_step should have the mean reward of each step, from 0 to 1, over those 100 words."
    expect(np.allclose(by_step, means, atol=0.015), hint)
    return f"Its first decision is {means[0]:.0%} right, and its last {means[-1]:.0%}."


@CHECKS.of("4.3")
def count_actions(fixed_order: Any, free_order: Any) -> str:
    """Both formulas must agree with the env."""
    for order, name, formula in (
        ("left-to-right", "fixed_order", fixed_order),
        ("free", "free_order", free_order),
    ):
        env = make(order=order)
        words = {len(gold): index for index, gold in enumerate(env.examples.golds)}
        counts = {n: _scored(env, index) for n, index in sorted(words.items())}
        hint = "Add up len(observation) over an episode."
        same_function(formula, name, counts.__getitem__, [(n,) for n in counts], hint)
    return "For 100 positions that is 2,600 actions in a fixed order, and 131,300 in a free one."


def _scored(env: Any, index: int) -> int:
    observation, _ = env.reset(options={"index": index})
    count = 0
    while observation:
        count += len(observation)
        observation, *_ = env.step(observation.actions[0])
    return count
