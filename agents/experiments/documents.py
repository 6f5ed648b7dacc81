"""The paper's section 6: Tables 4 to 7 and Figures 9 and 10, with its published numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from .exhibit import Cell, Figure, Panel, Table
from .jobs import Job

METRICS = ("f_structure", "f_path", "f_content")

# Ours, and the paper's corpus that each stands in for.
STAND_INS = {
    "Listings": "RealEstate",
    "GeoRecords": "RealEstate",
    "Movies": "Mixed-Movie",
    "Shakespeare": None,
    "Articles": "INEX-IEEE",
    "RefPages": "Wikipedia",
}
_STAND_IN_NOTE = (
    "Only Shakespeare is the paper's corpus. A row marked *stand-in* has other documents, so the "
    "paper's number beside it is for orientation, and the difference is no comparison of methods. "
    "Listings is generated, and the layouts of Movies are synthetic."
)

Published = Mapping[str, Sequence[Any]]

_TABLE_4: Published = {
    "RealEstate": (2367, 33, 19, 6, 37),
    "Mixed-Movie": (13048, 64, 39, 5, 35),
    "Shakespeare": (750, 236, 194, 4.3, 7),
    "INEX-IEEE": (12107, 650, 670, 9.1, 139),
    "Wikipedia": (10681, 200, 160, 7.7, 256),
}
_TABLE_5: Published = {
    "RealEstate": (math.inf, 1, 0, 0, 2, 2, 2),
    "Mixed-Movie": (10, 1, 0, 6, 6, 6, 4),
    "Shakespeare": (0, 0, 0, 6, 0, 5, 6),
    "INEX-IEEE": (0, 0, 0, 6, 0, 5, 6),
    "Wikipedia": (10, 1, 5, 6, 6, 6, 4),
}
_AGENTS_6 = ("sarsa", "olpomdp", "greedy-structure", "greedy-path", "random", "pcfg-me")
_TABLE_6: Published = {
    "RealEstate": (
        (99.54, 99.99, 87.09, 97.09, 3.27, 49.8),
        (99.87, 99.99, 84.42, 100, 3.91, 7),
        (99.88, 100, 100, 100, 5.10, 99.9),
    ),
    "Mixed-Movie": (
        (86.22, 86.50, 47.04, 44.15, 3.54, None),
        (91.53, 91.88, 52.02, 52.18, 5.29, None),
        (91.53, 92.05, 52.02, 52.18, 5.67, None),
    ),
    "Shakespeare": (
        (96.03, 95.88, 98.65, 75.16, 11.34, 94.7),
        (97.88, 97.72, 98.91, 100, 16.47, 97.0),
        (98.87, 98.40, 99.83, 100, 18.25, 98.7),
    ),
}
_AGENTS_7 = ("sarsa", "greedy-structure", "greedy-path", "random")
_TABLE_7: Published = {
    "INEX-IEEE": (
        (67.5, 76.32, 49.94, 2.17),
        (74.4, 39.23, 97.20, 1.00),
        (75.8, 82.91, 97.20, 8.62),
    ),
    "Wikipedia": (
        (65.6, 57.37, 23.53, 5.51),
        (74.3, 2.28, 32.28, 0.12),
        (80.2, 72.92, 39.34, 12.35),
    ),
}


def job(corpus: str, agent: str | None, *keywords: Any, **options: Any) -> Job:
    """A job on a built-in tree corpus."""
    return Job(f"TreeTransform-{corpus}-v0", agent, *keywords, **options)


def _corpora(published: Published) -> list[tuple[str, str, Any]]:
    """(our corpus, its heading, the paper's row)"""
    return [
        (ours, f"{ours} (*stand-in* for {theirs})" if theirs else ours, published[theirs or ours])
        for ours, theirs in STAND_INS.items()
        if (theirs or ours) in published
    ]


def _counts(columns: Mapping[str, int], published: Published) -> list[tuple[str, list[Cell]]]:
    rows = []
    for corpus, heading, numbers in _corpora(published):
        counted, pairs = job(corpus, None, scored=("both",)), zip(columns, numbers, strict=True)
        rows.append((heading, [Cell(counted, c, "both", paper, columns[c]) for c, paper in pairs]))
    return rows


def table_4() -> Table:
    """Corpus statistics."""
    columns = {"documents": 0, "internal nodes": 1, "leaves": 1, "depth": 1, "labels": 0}
    note = f"Nodes, leaves and depth are means over the targets. {_STAND_IN_NOTE}"
    return Table("Table 4: the tree corpora", note, list(columns), _counts(columns, _TABLE_4))


def table_5() -> Table:
    """Constraints and context sizes."""
    columns = ["max_move", "skip", "min_path_count"]
    columns += ["content", "input path", "prediction path", "neighbourhood"]
    return Table(
        "Table 5: constraints and context sizes",
        "As the environments report them. `skip` is 1 where the paper's NoSkip is off.",
        columns,
        _counts(dict.fromkeys(columns, 0), _TABLE_5),
    )


def _scores(
    title: str, note: str, agents: Sequence[str], published: Published, own: Sequence[str]
) -> Table:
    rows = []
    for corpus, heading, by_metric in _corpora(published):
        for metric, numbers in zip(METRICS, by_metric, strict=True):
            cells = [
                None if paper is None else Cell(job(corpus, agent), metric, published=paper)
                for agent, paper in zip(agents, numbers, strict=True)
            ]
            rows.append(
                (f"{heading}, {metric}", cells + [Cell(job(corpus, a), metric) for a in own])
            )
    return Table(title, note, [*agents, *own], rows)


def table_6(own: Sequence[str]) -> Table:
    """The medium-scale results."""
    note = (
        "Trained on 100 documents with the paper's features, and tested on the rest. The greedy "
        "policies read the gold output. PCFG+ME is scored on the documents within its limit on "
        f"leaves. {_STAND_IN_NOTE}"
    )
    return _scores("Table 6: tree transformation", note, _AGENTS_6, _TABLE_6, own)


def table_7(own: Sequence[str]) -> Table:
    """The large-scale results."""
    note = "As Table 6. Both corpora are stand-ins."
    return _scores("Table 7: large documents", note, _AGENTS_7, _TABLE_7, own)


def same_scenes() -> Table:
    """SARSA on what PCFG+ME covers."""
    runs = {"pcfg-me": job("Shakespeare", "pcfg-me")}
    runs["sarsa"] = job("Shakespeare", "sarsa", within="pcfg-me")
    columns = [*METRICS, "covered", "predict_seconds"]
    return Table(
        "PCFG+ME and SARSA on the same scenes",
        "`covered` is the percentage of Shakespeare's test scenes within PCFG+ME's limit on "
        "leaves. Seconds are CPU seconds for all of them.",
        columns,
        [(name, [Cell(run, column) for column in columns]) for name, run in runs.items()],
    )


def _sampled(corpus: str, agent: str, effort: float, **settings: Any) -> Job:
    return job(corpus, agent, {}, settings, scored=("train", "test"), effort=effort, sample=100)


def figure_9() -> Figure:
    """Learning curves."""
    panels = []
    for corpus in ("Movies", "Shakespeare"):
        curves: dict[str, list[tuple[float | None, Cell]]] = {}
        for agent in ("sarsa", "olpomdp"):
            runs = [_sampled(corpus, agent, effort) for effort in (0.01, 0.03, 0.1, 0.3, 1.0)]
            for split in ("train", "test"):
                curves[f"{agent}, {split}"] = [(None, Cell(r, "f_structure", split)) for r in runs]
        panels.append(Panel(corpus, "passes", "F_structure", curves))
    return Figure(
        "Figure 9: learning curves on trees",
        "Each point is a whole run, scored on 100 documents. Movies stands in for Mixed-Movie.",
        panels,
    )


def figure_10() -> Figure:
    """SARSA's discount."""
    panels = []
    for corpus in ("Movies", "Shakespeare"):
        curves: dict[str, list[tuple[float | None, Cell]]] = {}
        for name, effort in (("train, short", 0.05), ("train, long", 0.5), ("test, long", 0.5)):
            split = name.partition(",")[0]
            curves[name] = [
                (d, Cell(_sampled(corpus, "sarsa", effort, discount=d), "f_structure", split))
                for d in (0.0, 0.5, 0.8, 0.95, 1.0)
            ]
        panels.append(Panel(corpus, "discount", "F_structure", curves))
    return Figure(
        "Figure 10: SARSA's discount on trees",
        "Long runs have half of the preset's passes and short ones a twentieth, where the paper "
        "has 1,000 and 100. Each is scored on 100 documents. Movies stands in for Mixed-Movie.",
        panels,
    )
