"""Lesson 5: imitation against RL."""

import itertools
from typing import Any

import numpy as np

from ...base.agent import Agent
from .answers import choice, expect, number

_LINES = [(0,) * at + (jump,) * (10 - at) for at in (1, 2, 3) for jump in (1, -1)]
_CELLS = list(itertools.product(("reference", "learned"), ("reference", "mixture", "learned")))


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


CHECKS = (toll_share, mend_the_teacher, time_the_cells)
