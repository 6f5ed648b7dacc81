"""The sweep's part of a report: a radar chart, and a curve and a paragraph for each difficulty."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from . import scores
from .comparison_results import SOLVED, Track, number
from .report import Panel, best_in_bold, literal, markdown_table, png_file, radar_file

_RADAR = "figures/radar.png"


class _Difficulty(NamedTuple):
    grows: str  # The label of the curve's x axis.
    explanation: str


_DIFFICULTIES = {
    "Credit": _Difficulty(
        "decisions that share one reward",
        "The only reward comes at the end, and the episodes grow longer. An agent that credits "
        "each decision with the whole return sees more noise from the other decisions, and gets "
        "fewer returns for its steps. With a discount below 1, early decisions hardly see the "
        "reward at all. Forking an episode, as `vine` does, isolates one decision, so it should "
        "outlast `rloo`. An agent that asks the oracle never meets this difficulty.",
    ),
    "Actions": _Difficulty(
        "legal actions",
        "A reward tells only of the action that was tried, so finding the right one takes tries in "
        "proportion to their number. An agent that fails early tries the same wrong actions again, "
        "or spends its steps on a roll-out for each. The oracle names the right action at once.",
    ),
    "Exposure": _Difficulty(
        "cues that one mistake disguises",
        "A mistake leads to states that the oracle's own episodes never visit. Plain imitation "
        "(`dagger,mixing=1`) learns nothing about those, and loses more the longer they last. "
        "`dagger` also learns in the states that its own actions lead to, so it should not.",
    ),
    "Lookahead": _Difficulty(
        "steps from a decision to its evidence",
        "A label must be chosen before its cue is shown, so a greedy policy can only guess. A beam "
        "keeps the alternatives until the cue arrives, and each step of delay doubles the width "
        "that this needs. Training with a beam, as `laso` does, should beat `laso,beam=1`.",
    ),
    "Oracle": _Difficulty(
        "cues, of 20, for which the oracle is wrong",
        "The oracle always advises the same wrong label for some cues. An agent that only imitates "
        "it, as `dagger` does, copies those mistakes. `lols` judges each action by the loss of a "
        "roll-out, so it should do better than its oracle. So should a learner from rewards.",
    ),
    "Noise": _Difficulty(
        "standard deviation of a reward's noise",
        "A right label earns 1 more than a wrong one, under ever more noise. The tries that it "
        "takes to tell them apart grow with the square of the noise. An agent that fails early "
        "takes steps that are too large, or stops exploring too soon. The oracle has no noise.",
    ),
}


def figure_names(diagnostic: str | None) -> list[str]:
    """The radar chart, and one diagnostic's curve."""
    return [_RADAR, f"figures/{diagnostic}.png"]


def sections(tracks: Sequence[Track], files: dict[str, bytes]) -> list[str]:
    """The sections, from a track for each diagnostic. Their figures are added to `files`."""
    agents, bundled = tracks[0].agents, tracks[0].bundled
    means = {agent: [track.overall[agent]["mean"] for track in tracks] for agent in agents}
    files[_RADAR] = radar_file([str(track.name) for track in tracks], means, bundled)
    columns = []
    for track in tracks:
        rows = track.overall.values()
        texts = [
            "failed" if row["mean"] is None else f"{number(row['mean'])} ({row['solved']})"
            for row in rows
        ]
        columns.append(best_in_bold(texts, [row["mean"] for row in rows]))
    header = ["Mean score (levels solved)", *(str(track.name) for track in tracks)]
    found = [
        "## Diagnostics",
        "Each diagnostic is one easy task with one difficulty, at ten levels. A run has "
        f"{tracks[0].envs[0].job.steps:,} steps. Its accuracy is *scaled*, so that a random policy "
        "gets 0 and a perfect output gets 100. The charts and the table show the mean over all "
        f"levels and seeds. A level is *solved* if its mean is {SOLVED} or more.",
        f"![Each agent's mean score on each diagnostic]({_RADAR})",
        markdown_table(header, zip(map(literal, agents), *columns, strict=True), figures=True),
    ]
    for track in tracks:
        (grows, explanation), name = _DIFFICULTIES[str(track.name)], figure_names(track.name)[1]
        files[name] = png_file([_curves(track, grows)], thin=bundled)
        paragraph = " ".join([explanation, *_findings(track, grows)])
        found += [f"## {track.name}", paragraph, f"![Each agent's score at each level]({name})"]
    return found


def _curves(track: Track, grows: str) -> Panel:
    levels = [(level, env) for level, env in enumerate(track.envs) if env.has_scale]
    curves = {
        agent: [(level, scores.mean(env.scaled(agent))) for level, env in levels if env.done[agent]]
        for agent in track.agents
    }
    ticks = [f"{env.plan.difficulty:g}" for env in track.envs]
    curves = {agent: curve for agent, curve in curves.items() if curve}
    return Panel(str(track.name), grows, "scaled score", curves, ticks)


def _findings(track: Track, grows: str) -> list[str]:
    """A sentence on each agent that was trained here, and on the best of the bundled ones."""
    found = []
    for agent, row in track.overall.items():
        if agent in track.bundled or row["mean"] is None:
            continue
        solved, name = track.solved(agent), f"**{literal(agent)}**"
        first = next(level for level in itertools.count() if level not in solved)
        if first == len(track.envs):
            found.append(f"Here, {name} solves every level.")
            continue
        env = track.envs[first]
        score = min(env.rows[agent]["scaled"], SOLVED - 0.1)  # Never rounded up to a pass.
        found.append(
            f"Here, {name} solves {len(solved)} of the {len(track.envs)} levels. It first falls "
            f"short at level {first} ({grows}: {env.plan.difficulty:g}), where it scores "
            f"{number(score)}."
        )
    for source, words in (("reward", "rewards"), ("oracle", "the oracle")):
        runs = track.envs[0].plan.bundled
        kind = [agent for agent in runs if runs[agent][0].learns_from == source]
        if counts := {agent: track.overall[agent]["solved"] for agent in kind}:
            most = max(counts.values())
            best = literal("; ".join(agent for agent in kind if counts[agent] == most))
            found.append(f"Of our agents that learn from {words}, the best solve {most}: {best}.")
    return found
