"""The paper's tables and figures, as the jobs behind each number, beside the published numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from .jobs import Job
from .report import Panel
from .sections import Cell, Figure, ScoreTable

# Sequence labelling: the paper's section 5.

LABELLING_CORPORA = ("NERSmall", "NERLarge", "Handwritten", "HandwrittenLarge", "Chunk")
FREE = {"order": "free"}
PER_EPISODE = {"reward": "per-episode"}

# No preset has the squared loss, which can diverge where many states share their features.
_SETTINGS = {("NERSmall", "searn"): {"loss": "squared", "rate": 0.5, "passes": 25, "batch_size": 8}}

_TABLE_1 = (
    (300, 7059, 8323, 264715, 9, 175531),
    (8323, 264715, 1517, 51533, 9, 188248),
    (626, 4617, 6251, 47535, 26, 128),
    (6251, 47535, 626, 4617, 26, 128),
    (8936, 211727, 2012, 47377, 3, 143310),
)
_TABLE_2 = (
    (93.00, 92.87, 93.26, 91.86, 93.45),
    (96.57, 96.75, None, 96.96, None),
    (71.65, 71.20, 77.59, 66.86, 76.94),
    (78.69, 78.56, 82.78, 75.45, None),
    (96.36, 96.56, None, 96.71, None),
)
_TABLE_3 = (
    (91.90, 93.73, 93.83, 91.28, 93.63),
    (96.31, 96.87, 97.43, 96.32, 96.64),
    (75.20, 82.46, 83.13, 81.56, 84.36),
    (85.88, 89.74, 90.39, 92.21, 90.75),
    (96.08, 96.50, 96.79, 96.17, 96.14),
)


def labelling_job(
    corpus: str, agent: str | None, keywords: Any = (), settings: Any = (), **options: Any
) -> Job:
    """A job on a built-in labelling corpus."""
    settings = _SETTINGS.get((corpus, agent or ""), {}) | dict(settings)
    return Job(f"SeqLabel-{corpus}-v0", agent, dict(keywords), settings, **options)


def table_1() -> ScoreTable:
    """Corpus statistics."""
    counts = [(s, what) for s in ("train", "test") for what in ("sequences", "elements")]
    counts += [("train", "labels"), ("train", "features"), ("both", "features")]
    rows = []
    for corpus, published in zip(LABELLING_CORPORA, _TABLE_1, strict=True):
        counted = labelling_job(corpus, None, scored=("train", "test", "both"))
        pairs = zip(counts, (*published, None), strict=True)
        rows.append((corpus, [Cell(counted, what, s, paper, 0) for (s, what), paper in pairs]))
    return ScoreTable(
        "Table 1: the labelling corpora",
        "Features are content features, before they are paired with labels. Ours come from the "
        "training split alone. The paper's count for NERSmall is far more than 300 sentences can "
        "give, so it must include the test split, as our last column does. The paper does not give "
        "its affix lengths or its treatment of short words. We take 1 to 3 letters, which comes "
        "close to its counts without matching them.",
        [f"{split} {what}".replace("both", "train and test") for split, what in counts],
        rows,
    )


def table_2() -> ScoreTable:
    """The baselines."""
    agents = ("maxent-l2", "maxent-l1", "svm", "crf", "svm-struct", "perceptron", "m3n")
    rows = []
    for corpus, published in zip(LABELLING_CORPORA, _TABLE_2, strict=True):
        pairs = zip(agents, (*published, None, None), strict=True)
        rows.append(
            (corpus, [Cell(labelling_job(corpus, a), "accuracy", published=p) for a, p in pairs])
        )
    return ScoreTable(
        "Table 2: labelling baselines",
        "Test accuracy. The paper could not compute some cells, and the last two columns are the "
        "lecture's. The paper tuned its baselines on the test sets; ours are tuned on dev data. "
        "Our SVM is pairwise liblinear, and `maxent-l1` is one-against-rest on text.",
        agents,
        rows,
    )


def table_3(own: Sequence[str]) -> ScoreTable:
    """RL against SEARN, with a column for each of the user's own agents."""
    methods: list[tuple[str, dict[str, str]]] = [("sarsa", {}), ("olpomdp", {}), ("searn", {})]
    methods += [("sarsa", FREE), ("olpomdp", FREE), *((agent, {}) for agent in own)]
    rows = []
    for corpus, published in zip(LABELLING_CORPORA, _TABLE_3, strict=True):
        pairs = zip(methods, (*published, *[None] * len(own)), strict=True)
        rows.append(
            (corpus, [Cell(labelling_job(corpus, *m), "accuracy", published=p) for m, p in pairs])
        )
    return ScoreTable(
        "Table 3: SARSA, OLPOMDP and SEARN",
        "Test accuracy with the paper's features. The handwriting corpus has only 55 distinct "
        "words, all in both splits, so label context partly memorises them. Order-free OLPOMDP "
        "subtracts a baseline. SEARN on NERSmall has the squared loss, which is not its preset.",
        [f"order-free {agent}" if keywords else agent for agent, keywords in methods],
        rows,
    )


def _handwriting_cell(split: str, agent: str, keywords: Any, **settings: Any) -> Cell:
    """One job serves the cells of both splits."""
    run = labelling_job("Handwritten", agent, keywords, settings, scored=("train", "test"))
    return Cell(run, "accuracy", split)


def figure_4() -> Figure:
    """Per-decision against per-episode rewards."""
    rewards = {"per-decision": {}, "per-episode": PER_EPISODE}
    speed, beta = {}, {}
    for name, keywords in rewards.items():
        speed[f"{name}, train"] = [
            _handwriting_cell("train", "olpomdp", keywords, passes=n)
            for n in (3, 10, 30, 100, 300, 1000)
        ]
        for split in ("train", "test"):
            beta[f"{name}, {split}"] = [
                _handwriting_cell(split, "olpomdp", keywords, beta=b, passes=200)
                for b in (0.0, 0.2, 0.5, 0.8, 0.9, 1.0)
            ]
    return Figure(
        "Figure 4: OLPOMDP with each kind of reward",
        "On Handwritten. Each point is a whole run, since the entropy bonus is annealed over the "
        "run's length. The right panel has 200 passes.",
        [
            Panel("Learning speed", "passes", "train accuracy", speed),
            Panel("The trace", "beta", "accuracy", beta),
        ],
    )


def figure_5() -> Figure:
    """Learning curves."""
    panels = []
    for corpus in ("NERSmall", "Handwritten"):
        curves = {}
        for agent, last in (("sarsa", 300), ("olpomdp", 300), ("searn", 30)):
            budgets = [n for n in (1, 2, 3, 5, 10, 30, 100, 300) if n <= last]
            runs = [
                labelling_job(corpus, agent, settings={"passes": n}, sample=2000) for n in budgets
            ]
            curves[agent] = [Cell(run, "accuracy") for run in runs]
        panels.append(Panel(corpus, "passes", "test accuracy", curves))
    return Figure(
        "Figure 5: how many passes each learner needs",
        "Each point is a whole run, scored on 2,000 test sequences. In each of its passes, SEARN's "
        "classifier goes over the collected states twice.",
        panels,
    )


def figure_6() -> Figure:
    """SARSA's discount."""
    panels = []
    for title, keywords in (("Left-to-right", {}), ("Order-free", FREE)):
        curves = {}
        for split, passes in (("train", 20), ("train", 200), ("test", 200)):
            curves[f"{split}, {passes} passes"] = [
                _handwriting_cell(split, "sarsa", keywords, discount=d, passes=passes)
                for d in (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
            ]
        panels.append(Panel(title, "discount", "accuracy", curves))
    return Figure(
        "Figure 6: SARSA's discount in labelling",
        "On Handwritten. The paper has 100 and 1,000 passes.",
        panels,
    )


# Tree transformation: the paper's section 6.

_TREE_METRICS = ("f_structure", "f_path", "f_content")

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


def tree_job(corpus: str, agent: str | None, *keywords: Any, **options: Any) -> Job:
    """A job on a built-in tree corpus."""
    return Job(f"TreeTransform-{corpus}-v0", agent, *keywords, **options)


def _tree_corpora(published: Published) -> list[tuple[str, str, Any]]:
    """(our corpus, its heading, the paper's row)"""
    return [
        (ours, f"{ours} (*stand-in* for {theirs})" if theirs else ours, published[theirs or ours])
        for ours, theirs in STAND_INS.items()
        if (theirs or ours) in published
    ]


def _tree_counts(columns: Mapping[str, int], published: Published) -> list[tuple[str, list[Cell]]]:
    rows = []
    for corpus, heading, numbers in _tree_corpora(published):
        counted, pairs = (
            tree_job(corpus, None, scored=("both",)),
            zip(columns, numbers, strict=True),
        )
        rows.append((heading, [Cell(counted, c, "both", paper, columns[c]) for c, paper in pairs]))
    return rows


def table_4() -> ScoreTable:
    """Corpus statistics."""
    columns = {"documents": 0, "internal nodes": 1, "leaves": 1, "depth": 1, "labels": 0}
    note = f"Nodes, leaves and depth are means over the targets. {_STAND_IN_NOTE}"
    return ScoreTable(
        "Table 4: the tree corpora", note, list(columns), _tree_counts(columns, _TABLE_4)
    )


def table_5() -> ScoreTable:
    """Constraints and context sizes."""
    columns = ["max_move", "skip", "min_path_count"]
    columns += ["content", "input path", "prediction path", "neighbourhood"]
    return ScoreTable(
        "Table 5: constraints and context sizes",
        "As the environments report them. `skip` is 1 where the paper's NoSkip is off.",
        columns,
        _tree_counts(dict.fromkeys(columns, 0), _TABLE_5),
    )


def _tree_scores(
    title: str, note: str, agents: Sequence[str], published: Published, own: Sequence[str]
) -> ScoreTable:
    rows = []
    for corpus, heading, by_metric in _tree_corpora(published):
        for metric, numbers in zip(_TREE_METRICS, by_metric, strict=True):
            cells = [
                None if paper is None else Cell(tree_job(corpus, agent), metric, published=paper)
                for agent, paper in zip(agents, numbers, strict=True)
            ]
            rows.append(
                (f"{heading}, {metric}", cells + [Cell(tree_job(corpus, a), metric) for a in own])
            )
    return ScoreTable(title, note, [*agents, *own], rows)


def table_6(own: Sequence[str]) -> ScoreTable:
    """The medium-scale results."""
    note = (
        "Trained on 100 documents with the paper's features, and tested on the rest. The draw of "
        "those is ours, and not the paper's. The greedy policies read the gold output. PCFG+ME is "
        f"scored on the documents within its limit on leaves. {_STAND_IN_NOTE}"
    )
    return _tree_scores("Table 6: tree transformation", note, _AGENTS_6, _TABLE_6, own)


def table_7(own: Sequence[str]) -> ScoreTable:
    """The large-scale results."""
    note = "As Table 6. Both corpora are stand-ins. Another seed can move a score by some points."
    return _tree_scores("Table 7: large documents", note, _AGENTS_7, _TABLE_7, own)


SAME_SCENES = tree_job("Shakespeare", "pcfg-me"), tree_job("Shakespeare", "sarsa", within="pcfg-me")


def same_scenes() -> ScoreTable:
    """SARSA on what PCFG+ME covers."""
    columns = [*_TREE_METRICS, "covered", "predict_seconds"]
    return ScoreTable(
        "PCFG+ME and SARSA on the same scenes",
        "`covered` is the percentage of Shakespeare's test scenes within PCFG+ME's limit on "
        "leaves. Seconds are CPU seconds for all of them.",
        columns,
        [(str(run.agent), [Cell(run, column) for column in columns]) for run in SAME_SCENES],
    )


def _sampled_job(corpus: str, agent: str, effort: float, **settings: Any) -> Job:
    return tree_job(
        corpus, agent, {}, settings, scored=("train", "test"), effort=effort, sample=100
    )


def figure_9() -> Figure:
    """Learning curves."""
    panels = []
    for corpus in ("Movies", "Shakespeare"):
        curves = {}
        for agent in ("sarsa", "olpomdp"):
            runs = [_sampled_job(corpus, agent, effort) for effort in (0.01, 0.03, 0.1, 0.3, 1.0)]
            for split in ("train", "test"):
                curves[f"{agent}, {split}"] = [Cell(r, "f_structure", split) for r in runs]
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
        curves = {}
        for name, effort in (("train, short", 0.05), ("train, long", 0.5), ("test, long", 0.5)):
            split = name.partition(",")[0]
            curves[name] = [
                Cell(_sampled_job(corpus, "sarsa", effort, discount=d), "f_structure", split)
                for d in (0.0, 0.5, 0.8, 0.95, 1.0)
            ]
        panels.append(Panel(corpus, "discount", "F_structure", curves))
    return Figure(
        "Figure 10: SARSA's discount on trees",
        "Long runs have half of the preset's passes and short ones a twentieth, where the paper "
        "has 1,000 and 100. Each is scored on 100 documents. Movies stands in for Mixed-Movie.",
        panels,
    )
