"""Every state of a tiny example, drawn like the paper's Figure 2."""

import graphlib
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from spmdp_gym import InputError
from spmdp_gym.core.batch import Forkable, require
from spmdp_gym.core.settings import check_count
from spmdp_gym.render.image import ACCENT, FAINT, HIGHLIGHT, INK
from spmdp_gym.render.scenes import shortened

from ..base.agent import Agent
from .episode import TOLERANCE, Episode, one_line

_ACCENT, _FAINT, _HIGHLIGHT, _INK = (
    f"#{bytes(colour).hex()}" for colour in (ACCENT, FAINT, HIGHLIGHT, INK)
)
_GOLD = "#bbf7d0"
_LETTER, _ROW = 0.075, 0.36  # Inches.
_NAMED_EDGES = 60  # With more than this, only those on the path are named.


@dataclass
class State:
    """A node of the graph."""

    output: Any
    loss: float
    moves: dict[int, tuple[str, int]] = field(default_factory=dict)  # Action to (name, state).


def state_space(
    env: Any,
    index: int = 0,
    policy: Any = None,
    *,
    label: Callable[[Any], str] | None = None,
    max_states: int = 150,
) -> Figure:
    """Draw all the states of example `index`, with the path that `policy` takes.

    `policy` is an agent, or a function from an observation to an action. `label` gives a state's
    text from its partial output.
    """
    episode = Episode.of(env, index, policy if isinstance(policy, Agent) else None)
    states = explore(episode, check_count("max_states", max_states))
    columns = _layout(states)  # Before the policy plays, since this refuses an endless episode.
    heading = episode.show() if (picture := episode.draw()) is None else picture
    path = [] if policy is None else list(_path(episode, states, policy))
    texts = [shortened((label or one_line)(state.output), 60) for state in states]
    return _draw(states, columns, texts, path, heading)


def explore(episode: Episode, limit: int) -> list[State]:
    """The states that the episode can reach, breadth first. Equal states are one."""
    batch = require(episode.batch, Forkable, "state_space")
    states, numbers = [State(batch.output(0), episode.loss)], {batch.keys().item(0): 0}
    waiting = [(batch, 0)]
    for state, (holder, slot) in zip(states, waiting, strict=True):  # Both grow on the way.
        actions = holder.fork([slot]).candidates().actions.tolist()
        if not actions:
            continue
        following = holder.fork([slot] * len(actions))
        following.step(actions)
        for k, (action, key) in enumerate(zip(actions, following.keys().tolist(), strict=True)):
            key = key if following.active[k] else ~key  # Stopping may leave the output as it is.
            if key not in numbers:
                numbers[key] = len(states)
                states.append(State(following.output(k), following.loss.item(k)))
                waiting.append((following, k))
            state.moves[action] = (holder.action_name(slot, action), numbers[key])
        if len(states) > limit:
            raise InputError(
                f"This example has more than {limit} states. Take a shorter one or fewer labels, "
                "or raise max_states."
            )
    return states


def _path(episode: Episode, states: list[State], policy: Any) -> Iterator[tuple[int, int, float]]:
    """The (state, action, reward) of each of the policy's steps."""
    if not (episode.agent or callable(policy)):
        raise InputError(f"policy must be an agent or a function, not {type(policy).__name__}.")
    at = 0
    while episode.running:
        action = episode.agent_action() if episode.agent else policy(episode.candidates())
        if action not in episode.candidates():
            raise InputError(f"The policy chose {action!r}, which is not a legal action.")
        yield at, int(action), episode.step(int(action))
        at = states[at].moves[int(action)][1]


def _layout(states: list[State]) -> list[dict[int, float]]:
    """Each column's states, with their heights in 0..1. A state is in the column after its last
    parent's, so that every edge points right, and is as near its parents' height as it can be."""
    parents: dict[int, list[int]] = {k: [] for k in range(len(states))}
    for k, state in enumerate(states):
        for _, child in state.moves.values():
            parents[child].append(k)
    sorter, columns, heights = graphlib.TopologicalSorter(parents), [], dict[int, float]()
    try:
        sorter.prepare()
    except graphlib.CycleError:
        raise InputError(
            "A state can be reached from itself, so an episode may never end."
        ) from None
    while column := sorted(sorter.get_ready()):
        column.sort(key=lambda k: statistics.fmean([heights[p] for p in parents[k]] or [0]))
        columns.append({k: (row + 0.5) / len(column) for row, k in enumerate(column)})
        heights |= columns[-1]
        sorter.done(*column)
    return columns


def _draw(
    states: list[State],
    columns: list[dict[int, float]],
    texts: list[str],
    path: list[tuple[int, int, float]],
    heading: np.ndarray | str,
) -> Figure:
    """One unit of the axes is an inch, so that text and boxes can be sized by their letters."""
    names = [shortened(name, 40) for state in states for name, _ in state.moves.values()]
    half = [_LETTER * len(text) / 2 + 0.07 for text in texts]
    widths = [2 * max(half[k] for k in column) for column in columns]
    gap = 1.1 + _LETTER * max(map(len, names))
    middles = [sum(widths[:c]) + c * gap + widths[c] / 2 + 0.2 for c in range(len(columns))]
    width = max(middles[-1] + widths[-1] / 2 + 0.95, 5.0)
    height = max(max(map(len, columns)) * _ROW, 1.8)
    figure, axes = _canvas(width, height, heading)
    places = {
        k: (middles[c], h * height) for c, each in enumerate(columns) for k, h in each.items()
    }
    rewards = {(state, action): reward for state, action, reward in path}
    visited = {0, *(states[state].moves[action][1] for state, action in rewards)} if path else ()
    for k, state in enumerate(states):
        for action, (name, to) in state.moves.items():
            taken, name = (k, action) in rewards, shortened(name, 40)
            if taken:
                name += f"  (r = {rewards[k, action]:.3g})"
            ends = np.array([places[k], places[to]]) + np.array([[half[k], 0], [-half[to], 0]])
            is_tree = len(names) == len(states) - 1
            _edge(axes, ends, name * (taken or (is_tree and len(names) <= _NAMED_EDGES)), taken)
        _node(axes, places[k], texts[k], half[k], state, k in visited)
    legend: list[Any] = [Patch(facecolor=_GOLD, edgecolor=_INK, label="final, with loss 0")]
    legend += [Line2D([], [], color=_ACCENT, linewidth=2.2, label="the policy's path")] * bool(path)
    title = f"{len(states)} states, {len(names)} transitions"
    figure.legend(handles=legend, loc="lower center", ncols=2, frameon=False, title=title)
    return figure


def _canvas(width: float, height: float, heading: np.ndarray | str) -> tuple[Figure, Axes]:
    """Axes for the graph, with the initial state's view above and room for a legend below."""
    if isinstance(heading, str):
        lines = [shortened(line, int(width / _LETTER) - 6) for line in heading.split("\n")[:12]]
        above = 0.17 * len(lines)
    else:
        inked = np.argwhere((heading < 250).any(axis=2)).tolist() or [[0, 0]]
        (top, left), (bottom, right) = np.min(inked, axis=0), np.max(inked, axis=0)
        heading = heading[top : bottom + 1, left : right + 1]
        scale = min(0.009, (width - 0.4) / heading.shape[1])
        above = heading.shape[0] * scale
    figure = plt.figure(figsize=(width, height + above + 0.9))
    plt.close(figure)  # Or a notebook would show it twice.
    axes = figure.add_axes((0, 0, 1, 1))
    if isinstance(heading, str):
        _write(axes, (0.2, -above - 0.1), "\n".join(lines), family="monospace", ha="left", va="top")
    else:
        axes.imshow(heading, extent=(0.2, 0.2 + heading.shape[1] * scale, -0.1, -above - 0.1))
    axes.set(xlim=(0, width), ylim=(height + 0.65, -above - 0.25))
    axes.set_axis_off()
    return figure, axes


def _edge(axes: Axes, ends: np.ndarray, name: str, taken: bool) -> None:
    colour = _ACCENT if taken else _FAINT
    axes.plot(*ends.T, color=colour, linewidth=2.2 if taken else 0.8, zorder=1 + taken)
    if name:
        place = ends[0] + (0.5 if taken else 0.6) * (ends[1] - ends[0])
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        colour = _ACCENT if taken else _INK
        _write(axes, place, name, size=8, color=colour, bbox=box, zorder=3 + taken)


def _node(
    axes: Axes, place: tuple[float, float], text: str, half: float, state: State, visited: bool
) -> None:
    """A final state has a double border, as in the paper."""
    final = not state.moves
    fill = _GOLD if final and state.loss < TOLERANCE else _HIGHLIGHT if visited else "white"
    for pad in (0.52, 0.3) if final else (0.4,):
        box = {"boxstyle": f"round,pad={pad}", "facecolor": fill, "linewidth": 0.8 + 0.6 * visited}
        box["edgecolor"] = _ACCENT if visited else _INK
        _write(axes, place, text, family="monospace", bbox=box, zorder=5)
    if final:
        beside = (place[0] + half + 0.13, place[1])
        _write(axes, beside, f"loss {state.loss:.3g}", size=8, ha="left")


def _write(axes: Axes, place: Any, text: str, **style: Any) -> None:
    """A user's text, which must never be read as mathematics."""
    style = {"size": 9, "color": _INK, "ha": "center", "va": "center", **style}
    axes.text(place[0], place[1], text, parse_math=False, usetex=False, **style)
