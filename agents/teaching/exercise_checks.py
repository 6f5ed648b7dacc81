"""`check_exercise`, which tells a student whether an answer is right, and each exercise's check."""

import html
import inspect
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spmdp_gym import InputError
from spmdp_gym.data.tree import Tree
from spmdp_gym.errors import check_choice, printable

from ..base.agent import Agent
from ..baselines.policies import GreedyStructure, Oracle
from ..catalogue import make_agent
from ..evaluation import evaluate
from .episode import TOLERANCE, Episode
from .exercise_answers import (
    HANDWRITING,
    NotYet,
    choice,
    expect,
    make,
    number,
    result,
    same_function,
    trained,
    vector,
    yes_or_no,
)
from .replay import Replay
from .widget import Play

# A check takes the answers as keywords. It raises NotYet, or gives a line on what was learned.
Check = Callable[..., str]
CHECKS: dict[str, Check] = {}


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether an exercise's answer `passed`, and a `message` that says why."""

    exercise: str
    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"Exercise {self.exercise}: {'correct' if self else 'not yet'}. {self.message}"

    def _repr_html_(self) -> str:
        colour = "#16a34a" if self else "#d97706"
        style = f"border-left: 5px solid {colour}; background: {colour}18; padding: 0.5em 0.8em"
        return f'<div style="{style}">{html.escape(repr(self))}</div>'


def check_exercise(exercise: str, /, **answers: Any) -> Verdict:
    """Check the answers to an exercise of the lessons, such as `"1.2"`.

    The exercise's cell shows the keywords. A wrong or missing answer gives a verdict with a hint,
    so the notebook runs on. An error in the student's own code is raised as usual.
    """
    check_choice("exercise", exercise, CHECKS)
    wanted = list(inspect.signature(CHECKS[exercise]).parameters)
    if set(answers) != set(wanted):
        raise InputError(f"Exercise {exercise} takes the keywords {', '.join(wanted)}.")
    if blank := [name for name in wanted if answers[name] is ...]:
        return Verdict(exercise, False, f"Replace the ... for {', '.join(blank)}.")
    try:
        return Verdict(exercise, True, CHECKS[exercise](**answers))
    except NotYet as wrong:
        return Verdict(exercise, False, printable(str(wrong)))


def _checks(exercise: str) -> Callable[[Check], Check]:
    """Makes a function the check of this exercise."""
    return lambda check: CHECKS.setdefault(exercise, check)


# Lesson 1: prediction as an MDP.


@_checks("1.1")
def count_states(left_to_right: Any, any_order: Any) -> str:
    """Both formulas must agree with a count of the partial outputs."""

    def partial_outputs(n: int, labels: int) -> list[tuple[int, ...]]:
        return list(itertools.product(range(labels + 1), repeat=n))  # 0 is an open letter.

    def prefixes(n: int, labels: int) -> int:
        return sum(all(y[: n - y.count(0)]) for y in partial_outputs(n, labels))

    sizes = [(3, 2), (3, 3), (1, 2), (4, 2), (2, 5), (5, 4)]
    hint = "Count each column of the picture, and do not forget the empty output."
    same_function(left_to_right, "left_to_right", prefixes, sizes, hint)
    hint = "How many things can each letter be, if it may still be open?"
    same_function(any_order, "any_order", lambda *size: len(partial_outputs(*size)), sizes, hint)
    return "Both grow exponentially with the word's length, so no learner can visit every state."


@_checks("1.2")
def late_reward(rewards: Any, same_best_policy: Any) -> str:
    """The rewards of the lesson's reading, when they come at the end."""
    env = make(reward="per-episode")
    env.reset(options={"index": 0})
    paid = [env.step(ord(letter) - ord("a"))[1] for letter in "ommandlng"]
    hint = 'These are not the rewards for "ommandlng" with reward="per-episode".'
    expect(vector(rewards, "rewards", len(paid)).tolist() == paid, hint)
    hint = "Write each kind of total reward in terms of the final loss. How do they differ?"
    yes_or_no(same_best_policy, "same_best_policy", True, hint)
    return "The two totals differ by the empty output's loss, which no policy can change."


@_checks("1.3")
def be_the_agent(game: Any) -> str:
    """A finished episode with no mistake."""
    expect(isinstance(game, Play), "game should be what play returned.")
    expect(game.finished, "Label every letter in the widget, and then run this cell again.")
    expect(not game.loss, f"Your loss is {game.loss:g}. Undo back to a step that earned nothing.")
    return "You learned from rewards alone if you used no hint. SARSA does that in lesson 2."


# Lesson 2: SARSA from scratch.


@_checks("2.1")
def temperatures(cold: Any, hot: Any, why: Any) -> str:
    """Two learning curves. Guessing among 26 letters gets 4% right."""
    cold, hot = vector(cold, "cold", 4), vector(hot, "hot", 4)
    expect(20 < cold[0] < cold[-1] <= 100, "cold is not the curve for a temperature of 0.01.")
    expect(hot.min() > 2 and hot.max() < 7, "hot is not the curve for a temperature of 10.")
    choice(why, "why", "b", "Score the hot run's greedy policy on dev.")
    return "A curve of training rewards measures the exploring policy, and not what was learned."


@_checks("2.2")
def q_learning(target: Any, same_at: Any) -> str:
    """Q-learning's target ignores the action that is played next."""

    def best(reward: float, discount: float, values: np.ndarray, _: int) -> float:
        return reward + discount * values.max()

    values = np.array([0.25, 2.0, -3.0])
    cases = [(1.0, 0.5, values, 0), (0.0, 0.9, values, 1), (-1.0, 0.2, values - 4, 2)]
    same_function(target, "target", best, cases, "Use the best next value, whichever is played.")
    expect(number(same_at, "same_at") == 0, "When does the next state drop out of both targets?")
    return "Q-learning values the greedy policy, while SARSA values the one that explores."


@_checks("2.3")
def optimism(first_value: Any, curve: Any, why: Any) -> str:
    """The value of an action before any learning, and the curve that follows."""
    env = make(split="fit")
    observation, _ = env.reset(options={"index": 0})
    right = observation.scores(np.full(env.n_features, 0.03))[0]
    hint = "first_value is not Q(s, a) for word 0. Use scores, with every weight at 0.03."
    expect(abs(number(first_value, "first_value") - right) < 0.01, hint)
    curve = vector(curve, "curve", 4)
    hint = "curve is not that of start=0.03 with a temperature of 1e-6."
    expect(20 < curve[0] < curve[-1] < 58, hint)  # From weights of 0 it passes 60.
    choice(why, "why", "c", "What does a wrong guess do to its value, and to the others' values?")
    return "This is optimism: an action looks good until it has been tried."


# Lesson 3: policy gradients.


@_checks("3.1")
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


@_checks("3.2")
def no_baseline(agent: Any, why: Any) -> str:
    """An agent that learned from late rewards with no baseline."""
    trained(agent, "agent", "olpomdp", HANDWRITING, "fit", reward="per-episode")
    settings = agent.settings
    expect(not settings.baseline and settings.beta == 1, "agent needs baseline=False and beta=1.")
    choice(why, "why", "a", "Look at the first plot again. What does a baseline change there?")
    accuracy = evaluate(agent, make(split="dev"))["accuracy"]
    return f"Your agent reads {accuracy:.0f}% of the dev letters. The noise drowns the gradient."


@_checks("3.3")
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


@_checks("4.1")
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


@_checks("4.2")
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


@_checks("4.3")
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


# Lesson 5: imitation against RL.


_LINES = [(0,) * at + (jump,) * (10 - at) for at in (1, 2, 3) for jump in (1, -1)]
_CELLS = list(itertools.product(("reference", "learned"), ("reference", "mixture", "learned")))


@_checks("5.1")
def toll_share(predicted: Any, free_driver: Any, toll_driver: Any) -> str:
    """The share at which the roads cost the same, and two drivers on either side of the change."""
    share = number(predicted, "predicted")
    free, toll = 8 * share + 1 * (1 - share), 6 * share + 7 * (1 - share)
    hint = "At that share the two roads do not cost the same. Find the four mean losses first."
    expect(abs(free - toll) < 0.05, hint)
    for road, driver in (("free", free_driver), ("toll", toll_driver)):
        is_lols = isinstance(driver, Agent) and driver.name == "lols" and driver.train_steps
        expect(is_lols, f"{road}_driver should be a Lols that has learned on road.")
        cell = driver.settings.roll_in, driver.settings.roll_out
        expect(cell == ("learned", "mixture"), f"{road}_driver is from another cell of the table.")
        taken = driver.predict(_LINES[:1])[0][0]
        expect(taken == road, f"{road}_driver takes the {taken} road.")
    low, high = sorted((free_driver.settings.mixing, toll_driver.settings.mixing))
    expect(high - low < 0.101, "Find two values of mixing that are at most 0.1 apart.")
    return (
        f"The driver changes road between {low:.2f} and {high:.2f}. The classifier counts how "
        "often a road wins more than by how much, so this need not be the share that you derived."
    )


@_checks("5.2")
def mend_the_teacher(task: Any, still_fails: Any) -> str:
    """The teacher must pick the free road, and steer towards the line from anywhere."""
    expect(hasattr(task, "oracle_costs"), "task should be a Mended(), with its brackets.")

    def advice(line: tuple[int, ...], y: tuple[Any, ...]) -> list[Any]:
        actions, costs = task.actions(line, y), task.oracle_costs(line, y, ("free", *line))
        expect(costs is not ..., "Replace the ... in oracle_costs.")
        costs = [costs[action] for action in actions] if isinstance(costs, dict) else list(costs)
        expect(len(costs) == len(actions), "oracle_costs should give a cost for each action.")
        return [action for action, cost in zip(actions, costs, strict=True) if cost == min(costs)]

    for line, road in itertools.product(_LINES, ("free", "toll")):
        expect(advice(line, ()) == ["free"], "Your teacher does not prefer the free road.")
        for step, car in itertools.product(range(len(line)), (-1, 0, 1)):
            y = (road, *[car] * step)
            wanted = np.sign(line[step] - (car if step else 0))
            where = f"After {y}, the line's next place is {line[step]}."
            expect(advice(line, y) == [wanted], f"{where} Your teacher does not steer to it.")
    hint = "still_fails should name a roll-in. Draw the table again with your task."
    expect(isinstance(still_fails, str) and still_fails == "reference", hint)
    return "A perfect teacher never leaves the line, so its own states still teach no recovery."


@_checks("5.3")
def time_the_cells(seconds: Any, why: Any) -> str:
    """Six timings, of which those with the reference's roll-outs are the shortest."""
    is_table = isinstance(seconds, dict) and set(seconds) == set(_CELLS)
    expect(is_table, "seconds needs a key (roll_in, roll_out) for each of the six cells.")
    times = {cell: number(seconds[cell], f"seconds[{cell}]") for cell in _CELLS}
    fast = min(time for cell, time in times.items() if cell[1] == "reference")
    slow = min(time for cell, time in times.items() if cell[1] != "reference")
    hint = "The reference's roll-outs should be fastest. Time them again: a first run compiles."
    expect(0 < fast < slow, hint)
    choice(why, "why", "c", "What would a roll-out find that oracle_costs has not said already?")
    return f"It was {slow / fast:.0f} times as fast, because no roll-out is played at all."


# Lesson 6: trees, where there is no oracle.


_LISTINGS = "TreeTransform-Listings-v0"


@_checks("6.1")
def first_wrong_guess(episode: Any, step: Any, reward: Any, spoiled: Any) -> str:
    """The first action after which the output is no part of the gold tree."""
    env = make(_LISTINGS, split="fit", oracle="embedding").for_split("dev")
    observation, _ = env.reset(options={"index": 0})
    wanted = "episode should be replay(teacher, dev, 0)."
    expect(isinstance(episode, Replay), wanted)
    for count, played in enumerate(episode.steps, 1):
        expect(played.action in observation, wanted)
        if env.oracle_costs()[played.action] > TOLERANCE:
            expect(number(step, "step") == count, "That is not the first step that goes wrong.")
            break
        observation, *_ = env.step(played.action)
    else:
        expect(False, wanted)
    expect(
        abs(number(reward, "reward") - played.reward) < 0.002, "That step earned another reward."
    )
    is_names = isinstance(spoiled, set | list | tuple) and all(isinstance(s, str) for s in spoiled)
    expect(is_names, 'spoiled should be a set of elements\' names, such as {"costs", "asking"}.')
    hint = "An element is whole only if all that is below it is right. Which hold the wrong leaf?"
    expect(set(spoiled) == set(re.findall(r"(\w+)\[", played.name)), hint)
    return "The guess cost nothing at the time, and it spoiled every element above the leaf."


@_checks("6.2")
def break_the_ties(agent: Any, choose: Any) -> str:
    """The teacher's choice, with its ties broken by an agent's scores."""

    def best(costs: np.ndarray, scores: np.ndarray) -> int:
        return int(np.where(costs < TOLERANCE, scores, -np.inf).argmax())

    trained(agent, "agent", "sarsa", _LISTINGS, "fit")
    expect(agent.settings.discount == 0, "agent should learn with a discount of 0.")
    cases = [
        (np.array([0.0, 0.5, 0.0]), np.array([1.0, 9.0, 2.0])),
        (np.array([0.2, 0.0, 0.0, 0.0]), np.array([3.0, -2.0, -1.0, -4.0])),
        (np.array([0.0, 0.1, 0.0]), np.array([5.0, 0.0, 1.0])),
    ]
    hint = "Give the place of the highest score, among the actions that cost nothing."
    same_function(choose, "choose", best, cases, hint)
    env = make(_LISTINGS, split="fit").for_split("dev")

    def informed(observation: Any) -> int:
        place = choose(env.oracle_costs(), observation.scores(agent.theta))
        return observation.actions[int(place)]

    informed.needs_gold = True  # type: ignore[attr-defined]
    before, after = (evaluate(each, env)["f_path"] for each in (GreedyStructure(), informed))
    return (
        f"With only its ties changed, the teacher's F_path goes from {before:.0f} to {after:.0f}. "
        "An action that ties in this document costs something in others, and Q is their average."
    )


@_checks("6.3")
def better_teacher(pupil: Any, teacher_score: Any, pupil_score: Any) -> str:
    """The scores of the `embedding` oracle, and of DAgger when it imitates that."""
    trained(pupil, "pupil", "dagger", _LISTINGS, "fit", oracle="embedding")
    env = make(_LISTINGS, split="dev", oracle="embedding")
    for name, given, agent in (("teacher", teacher_score, Oracle()), ("pupil", pupil_score, pupil)):
        off = number(given, f"{name}_score") - evaluate(agent, env)["f_structure"]
        expect(abs(off) < 0.1, f"{name}_score is not the {name}'s f_structure on dev.")
    return "A good teacher is worth having. SARSA spared you writing one: it needs only the loss."


# Lesson 7: designing a reward.


_NAME, _PRICE = Tree("name", ("Lamp 7",)), Tree("price", ("$20",))
_BAD_NAME, _BAD_PRICE = Tree("name", ("Rugs 3",)), Tree("price", ("Beds 9",))


@_checks("7.1")
def by_hand(right_first: Any, wrong_first: Any) -> str:
    """The rewards of one right field and one wrong one, in both orders."""

    def score(*fields: Tree) -> float:
        """F_structure: the root and each field are subtrees, and the gold tree has three."""
        return 2 * len({_NAME, _PRICE} & set(fields)) / (1 + len(fields) + 3)

    cases = {
        "right_first": (right_first, _NAME, _BAD_PRICE),
        "wrong_first": (wrong_first, _BAD_NAME, _PRICE),
    }
    for name, (given, first, second) in cases.items():
        rewards = np.diff([score(), score(first), score(first, second)])
        hint = f"{name} is off. A reward is the change in F, and the root is a subtree too."
        expect(np.allclose(vector(given, name, 2), rewards, atol=0.005), hint)
    return "The totals are equal. But a wrong field is punished only once something else is right."


@_checks("7.2")
def own_loss(loss: Any) -> str:
    """A loss with a signal at every step, in which the price counts three times."""

    def of(*fields: Tree) -> float:
        return result(loss, "loss", Tree("item", fields), Tree("item", (_NAME, _PRICE)))

    expect(of(_NAME, _PRICE) == 0, "The gold output should have a loss of 0.")
    earned = {
        "right name": (of() - of(_NAME), of(_BAD_PRICE) - of(_NAME, _BAD_PRICE), 1),
        "wrong name": (of() - of(_BAD_NAME), of(_PRICE) - of(_BAD_NAME, _PRICE), -1),
        "right price": (of() - of(_PRICE), of(_BAD_NAME) - of(_BAD_NAME, _PRICE), 3),
        "wrong price": (of() - of(_BAD_PRICE), of(_NAME) - of(_NAME, _BAD_PRICE), -3),
    }
    for what, (alone, beside, right) in earned.items():
        expect(np.isclose(alone, right), f"A {what} earns {alone:+.3g}, not {right:+}.")
        expect(np.isclose(beside, right), f"A {what} earns {beside:+.3g} beside the other field.")
    return "Each decision now has its own reward, whatever the rest of the output holds."


@_checks("7.3")
def when_to_file(threshold: Any) -> str:
    """The chance of being right at which filing a leaf is as good as skipping it."""
    cases = [(1.3, 1.3), (1, 9), (3, 1), (2, 0.5)]
    hint = "Skipping earns 0. At which chance is the expected reward of filing also 0?"
    same_function(threshold, "threshold", lambda gain, cost: cost / (gain + cost), cases, hint)
    return "So the ratio of cost to gain sets how careful the converter is."


# Lesson 8: writing and comparing your own agent.


@_checks("8.1")
def explore_better(learner: Any) -> str:
    """A class that learns more from 20,000 rewards than random play does, which is about 45%."""
    accuracy = _accuracy(learner, steps=20_000)
    hint = "Play the best action most of the time, but not always."
    expect(accuracy >= 58, f"It reads {accuracy:.1f}% of dev, and needs 58%. {hint}")
    return f"It reads {accuracy:.1f}% of dev. It spends its tries on the letters that are in doubt."


@_checks("8.2")
def imitate(learner: Any) -> str:
    """A class that learns more from 5,000 steps than rewards can teach in so few."""
    accuracy = _accuracy(learner, steps=5000)
    hint = "On a mistake, add the right action's features and subtract your own choice's."
    expect(accuracy >= 58, f"It reads {accuracy:.1f}% of dev, and needs 58%. {hint}")
    return f"It reads {accuracy:.1f}% of dev. The oracle names the letter, and a reward does not."


@_checks("8.3")
def tell_apart(found: Any, overlap: Any) -> str:
    """A comparison of two agents on dev, and whether their intervals overlap."""
    expect(hasattr(found, "scores") and hasattr(found, "runs"), "found should come from compare.")
    rows = found.scores
    expect([row["env"] for row in rows] == [HANDWRITING] * 2, "Compare two agents on handwriting.")
    expect(all(row["seeds"] >= 5 for row in rows), "Each agent needs five seeds that finish.")
    # A comparison does not name its split, but an accuracy counts whole letters of that split.
    letters = sum(map(len, make(split="dev").examples.golds))
    right = np.array([row["value"] for row in found.runs]) * letters / 100
    expect(np.allclose(right, right.round(), rtol=0, atol=1e-3), 'Choose settings on split="dev".')
    overlapping = max(row["low"] for row in rows) <= min(row["high"] for row in rows)
    yes_or_no(overlap, "overlap", overlapping, "Look at low and high in found.scores again.")
    if overlapping:
        return "The intervals overlap, so do not name a winner from them. More seeds narrow them."
    return "The intervals are apart, so the seeds alone do not explain the difference."


def _accuracy(learner: Any, steps: int) -> float:
    """The mean on dev over two seeds."""
    expect(isinstance(learner, type), "learner should be the class itself, with no brackets.")
    fit = make(split="fit")
    agents = (make_agent(learner).learn(fit, steps=steps, seed=seed) for seed in range(2))
    return float(np.mean([evaluate(agent, make(split="dev"))["accuracy"] for agent in agents]))
