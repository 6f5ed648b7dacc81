"""Lesson 6: trees, where there is no oracle."""

import re
from typing import Any

import numpy as np

from ...baselines.policies import GreedyStructure, Oracle
from ...evaluation import evaluate
from ..episode import TOLERANCE
from ..replay import Replay
from .answers import expect, make, number, same_function, trained

_LISTINGS = "TreeTransform-Listings-v0"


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

    before, after = (evaluate(each, env)["f_path"] for each in (GreedyStructure(), informed))
    return (
        f"With only its ties changed, the teacher's F_path goes from {before:.0f} to {after:.0f}. "
        "An action that ties in this document costs something in others, and Q is their average."
    )


def better_teacher(pupil: Any, teacher_score: Any, pupil_score: Any) -> str:
    """The scores of the `embedding` oracle, and of DAgger when it imitates that."""
    trained(pupil, "pupil", "dagger", _LISTINGS, "fit", oracle="embedding")
    env = make(_LISTINGS, split="dev", oracle="embedding")
    for name, given, agent in (("teacher", teacher_score, Oracle()), ("pupil", pupil_score, pupil)):
        off = number(given, f"{name}_score") - evaluate(agent, env)["f_structure"]
        expect(abs(off) < 0.1, f"{name}_score is not the {name}'s f_structure on dev.")
    return "A good teacher is worth having. SARSA spared you writing one: it needs only the loss."


CHECKS = (first_wrong_guess, break_the_ties, better_teacher)
