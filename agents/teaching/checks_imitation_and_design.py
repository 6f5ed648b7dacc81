"""The checks of lessons 5 to 8: imitation, trees, and a reward and an agent of one's own."""

import itertools
import re
from typing import Any

import numpy as np

from spmdp_gym.data.tree import Tree

from ..base.agent import Agent
from ..baselines.policies import GreedyStructure, Oracle
from ..catalogue import make_agent
from ..evaluation import evaluate
from .episode import TOLERANCE
from .exercise_answers import (
    HANDWRITING,
    Checks,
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

CHECKS = Checks()


# Lesson 5: imitation against RL.


_LINES = [(0,) * at + (jump,) * (10 - at) for at in (1, 2, 3) for jump in (1, -1)]
_CELLS = list(itertools.product(("reference", "learned"), ("reference", "mixture", "learned")))


@CHECKS.of("5.1")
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


@CHECKS.of("5.2")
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


@CHECKS.of("5.3")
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


@CHECKS.of("6.1")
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


@CHECKS.of("6.2")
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


@CHECKS.of("6.3")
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


@CHECKS.of("7.1")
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


@CHECKS.of("7.2")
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


@CHECKS.of("7.3")
def when_to_file(threshold: Any) -> str:
    """The chance of being right at which filing a leaf is as good as skipping it."""
    cases = [(1.3, 1.3), (1, 9), (3, 1), (2, 0.5)]
    hint = "Skipping earns 0. At which chance is the expected reward of filing also 0?"
    same_function(threshold, "threshold", lambda gain, cost: cost / (gain + cost), cases, hint)
    return "So the ratio of cost to gain sets how careful the converter is."


# Lesson 8: writing and comparing your own agent.


@CHECKS.of("8.1")
def explore_better(learner: Any) -> str:
    """A class that learns more from 20,000 rewards than random play does, which is about 45%."""
    hint = "Play the best action most of the time, but not always."
    accuracy = _passing_accuracy(learner, 20_000, hint)
    return f"It reads {accuracy:.1f}% of dev. It spends its tries on the letters that are in doubt."


@CHECKS.of("8.2")
def imitate(learner: Any) -> str:
    """A class that learns more from 5,000 steps than rewards can teach in so few."""
    hint = "On a mistake, add the right action's features and subtract your own choice's."
    accuracy = _passing_accuracy(learner, 5000, hint)
    return f"It reads {accuracy:.1f}% of dev. The oracle names the letter, and a reward does not."


@CHECKS.of("8.3")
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


def _passing_accuracy(learner: Any, steps: int, hint: str) -> float:
    """The mean on dev over two seeds. If it is too low, the student gets the hint."""
    expect(isinstance(learner, type), "learner should be the class itself, with no brackets.")
    fit = make(split="fit")
    agents = (make_agent(learner).learn(fit, steps=steps, seed=seed) for seed in range(2))
    accuracy = float(np.mean([evaluate(agent, make(split="dev"))["accuracy"] for agent in agents]))
    expect(accuracy >= 58, f"It reads {accuracy:.1f}% of dev, and needs 58%. {hint}")
    return accuracy
