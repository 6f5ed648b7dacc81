"""The paper's section 5: Tables 1 to 3 and Figures 4 to 6, with its published numbers."""

from collections.abc import Sequence
from typing import Any

from .exhibit import Cell, Figure, Panel, Table
from .jobs import Job

CORPORA = ("NERSmall", "NERLarge", "Handwritten", "HandwrittenLarge", "Chunk")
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
TABLE_3 = (
    (91.90, 93.73, 93.83, 91.28, 93.63),
    (96.31, 96.87, 97.43, 96.32, 96.64),
    (75.20, 82.46, 83.13, 81.56, 84.36),
    (85.88, 89.74, 90.39, 92.21, 90.75),
    (96.08, 96.50, 96.79, 96.17, 96.14),
)


def job(
    corpus: str, agent: str | None, keywords: Any = (), settings: Any = (), **options: Any
) -> Job:
    """A job on a built-in labelling corpus."""
    settings = _SETTINGS.get((corpus, agent or ""), {}) | dict(settings)
    return Job(f"SeqLabel-{corpus}-v0", agent, dict(keywords), settings, **options)


def table_1() -> Table:
    """Corpus statistics."""
    counts = [(s, what) for s in ("train", "test") for what in ("sequences", "elements")]
    counts += [("train", "labels"), ("train", "features"), ("both", "features")]
    rows = []
    for corpus, published in zip(CORPORA, _TABLE_1, strict=True):
        counted = job(corpus, None, scored=("train", "test", "both"))
        pairs = zip(counts, (*published, None), strict=True)
        rows.append((corpus, [Cell(counted, what, s, paper, 0) for (s, what), paper in pairs]))
    return Table(
        "Table 1: the labelling corpora",
        "Features are content features, before they are paired with labels. Ours come from the "
        "training split alone. The paper's count for NERSmall is far more than 300 sentences can "
        "give, so it must include the test split, as our last column does. The paper does not give "
        "its affix lengths or its treatment of short words. We take 1 to 3 letters, which comes "
        "close to its counts without matching them.",
        [f"{split} {what}".replace("both", "train and test") for split, what in counts],
        rows,
    )


def table_2() -> Table:
    """The baselines."""
    agents = ("maxent-l2", "maxent-l1", "svm", "crf", "svm-struct", "perceptron", "m3n")
    rows = []
    for corpus, published in zip(CORPORA, _TABLE_2, strict=True):
        pairs = zip(agents, (*published, None, None), strict=True)
        rows.append((corpus, [Cell(job(corpus, a), "accuracy", published=p) for a, p in pairs]))
    return Table(
        "Table 2: labelling baselines",
        "Test accuracy. The paper could not compute some cells, and the last two columns are the "
        "lecture's. The paper tuned its baselines on the test sets; ours are tuned on dev data. "
        "Our SVM is pairwise liblinear, and `maxent-l1` is one-against-rest on text.",
        agents,
        rows,
    )


def table_3(own: Sequence[str]) -> Table:
    """RL against SEARN, with a column for each of the user's own agents."""
    methods: list[tuple[str, dict[str, str]]] = [("sarsa", {}), ("olpomdp", {}), ("searn", {})]
    methods += [("sarsa", FREE), ("olpomdp", FREE), *((agent, {}) for agent in own)]
    rows = []
    for corpus, published in zip(CORPORA, TABLE_3, strict=True):
        pairs = zip(methods, (*published, *[None] * len(own)), strict=True)
        rows.append((corpus, [Cell(job(corpus, *m), "accuracy", published=p) for m, p in pairs]))
    return Table(
        "Table 3: SARSA, OLPOMDP and SEARN",
        "Test accuracy with the paper's features. The handwriting corpus has only 55 distinct "
        "words, all in both splits, so label context partly memorises them. Order-free OLPOMDP "
        "subtracts a baseline. SEARN on NERSmall has the squared loss, which is not its preset.",
        [f"order-free {agent}" if keywords else agent for agent, keywords in methods],
        rows,
    )


def _both(*arguments: Any, **options: Any) -> Job:
    return job("Handwritten", *arguments, scored=("train", "test"), **options)


def figure_4() -> Figure:
    """Per-decision against per-episode rewards."""
    rewards = {"per-decision": {}, "per-episode": PER_EPISODE}
    speed: dict[str, list[tuple[float | None, Cell]]] = {}
    beta: dict[str, list[tuple[float | None, Cell]]] = {}
    for name, keywords in rewards.items():
        runs = [_both("olpomdp", keywords, {"passes": n}) for n in (3, 10, 30, 100, 300, 1000)]
        speed[name] = [(None, Cell(run, "accuracy", "train")) for run in runs]
        for split in ("train", "test"):
            beta[f"{name}, {split}"] = [
                (b, Cell(_both("olpomdp", keywords, {"beta": b, "passes": 200}), "accuracy", split))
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
        curves: dict[str, list[tuple[float | None, Cell]]] = {}
        for agent, last in (("sarsa", 300), ("olpomdp", 300), ("searn", 30)):
            budgets = [n for n in (1, 2, 3, 5, 10, 30, 100, 300) if n <= last]
            runs = [job(corpus, agent, settings={"passes": n}, sample=2000) for n in budgets]
            curves[agent] = [(None, Cell(run, "accuracy")) for run in runs]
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
        curves: dict[str, list[tuple[float | None, Cell]]] = {}
        for split, passes in (("train", 20), ("train", 200), ("test", 200)):
            curves[f"{split}, {passes} passes"] = [
                (
                    d,
                    Cell(
                        _both("sarsa", keywords, {"discount": d, "passes": passes}),
                        "accuracy",
                        split,
                    ),
                )
                for d in (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
            ]
        panels.append(Panel(title, "discount", "accuracy", curves))
    return Figure(
        "Figure 6: SARSA's discount in labelling",
        "On Handwritten. The paper has 100 and 1,000 passes.",
        panels,
    )
