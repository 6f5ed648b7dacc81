"""What the paper does not have: the lecture's table and tasks, and `rich` features."""

from collections.abc import Sequence

from . import paper
from .jobs import Job
from .sections import Cell, ScoreTable

RICH = {"features": "rich"}


def roll_in_by_roll_out() -> ScoreTable:
    """The lecture's "What works, when"."""
    roll_outs = ("reference", "mixture", "learned")
    corpora = (("SeqLabel-Handwritten-v0", "accuracy"), ("DepParse-Latin-v0", "uas"))
    rows = []
    for env, metric in corpora:
        for roll_in in ("reference", "learned"):
            runs = [Job(env, "lols", {}, {"roll_in": roll_in, "roll_out": r}) for r in roll_outs]
            heading = f"{env.removesuffix('-v0')} {metric}, roll-in {roll_in}"
            rows.append((heading, [Cell(run, metric) for run in runs]))
    return ScoreTable(
        "The lecture's table: roll-in by roll-out",
        "LOLS. The lecture gives words, not numbers: a reference roll-in is *inconsistent*; with a "
        "learned roll-in, reference roll-outs are *not locally optimal*, mixed ones are *good*, "
        "and learned ones are *RL*. Parsing limits the deviations and their depth.",
        [f"roll-out {roll_out}" for roll_out in roll_outs],
        rows,
    )


def _by_agent(
    title: str, note: str, agents: Sequence[str], rows: Sequence[tuple[str, Job, Sequence[str]]]
) -> ScoreTable:
    """Each of `rows` is a heading, a job without its agent, and the metrics to show."""
    return ScoreTable(
        title,
        note,
        agents,
        [
            (f"{name}, {metric}", [Cell(Job(run.env, a, run.keywords), metric) for a in agents])
            for name, run, metrics in rows
            for metric in metrics
        ],
    )


def rich_labelling() -> ScoreTable:
    """Text with `rich` features."""
    spans = ("accuracy", "span_f1")
    rows: list[tuple[str, Job, Sequence[str]]] = [
        (corpus, paper.labelling_job(corpus, None, RICH), spans)
        for corpus in ("NERSmall", "NERLarge", "Chunk")
    ]
    return _by_agent(
        "Labelling text with rich features",
        "`features=rich` and `dagger` are the defaults on your own text. `crf` is CRFsuite on the "
        "same content features. On the large corpora its preset stops before convergence. These "
        "features read each corpus's column of parts of speech, which raw text does not have.",
        ("sarsa", "olpomdp", "dagger", "crf"),
        rows,
    )


def other_corpora() -> ScoreTable:
    """The labelling corpora that the paper lacks."""
    return _by_agent(
        "Labelling other corpora",
        "HandwrittenUnseen is tested on words that training never saw, so label context cannot "
        "memorise them.",
        ("sarsa", "olpomdp", "dagger", "perceptron"),
        [(c, paper.labelling_job(c, None), ["accuracy"]) for c in ("POS", "HandwrittenUnseen")],
    )


def imitation() -> ScoreTable:
    """The other imitation learners."""
    corpora = ("Handwritten", "HandwrittenLarge")
    rows = [(c, paper.labelling_job(c, None), ["accuracy"]) for c in corpora]
    rows += [
        (f"order-free {c}", paper.labelling_job(c, None, paper.FREE), ["accuracy"]) for c in corpora
    ]
    return _by_agent(
        "Imitation learners on handwriting",
        "With the paper's features. `incremental` and `laso` search with a beam. As in Table 3, "
        "every test word is also a training word.",
        ("dagger", "incremental", "laso"),
        rows,
    )


def rich_trees() -> ScoreTable:
    """Trees with the `parts` loss and `rich` features, beside the paper's setting."""
    ours, agents = RICH | {"loss": "parts"}, ("sarsa", "olpomdp", "dagger")
    rows = []
    for corpus in (*paper.STAND_INS, "Cameras"):
        as_published = paper.tree_job(corpus, "sarsa") if corpus in paper.STAND_INS else None
        runs = [as_published, *(paper.tree_job(corpus, agent, ours) for agent in agents)]
        for metric in ("f_structure", "f_path"):
            rows.append((f"{corpus}, {metric}", [Cell(r, metric) if r else None for r in runs]))
    return ScoreTable(
        "Trees with the parts loss and rich features",
        "The first column has the paper's loss and features, as in Tables 6 and 7. The others have "
        "`loss=parts` and `features=rich`. SARSA and OLPOMDP learn from rewards alone. DAgger "
        "imitates `greedy-structure`, or `embedding` on Cameras, which the paper does not have.",
        ["sarsa, the paper's setting", *agents],
        rows,
    )


def other_tasks() -> ScoreTable:
    """The lecture's tasks."""
    parsing = dict.fromkeys(("DepParse-English", "DepParse-Latin"), ("uas", "las", "las_conll18"))
    tasks = parsing | {"Align-Hansards": ("aer",), "Simplify-News": ("f1",)}
    rows: list[tuple[str, Job, Sequence[str]]] = [
        (name, Job(f"{name}-v0", None), metrics) for name, metrics in tasks.items()
    ]
    return _by_agent(
        "Parsing, alignment and simplification",
        "Parsing has gold tags and counts punctuation. A lower AER is better. Simplification reads "
        "predicted parses. SARSA and OLPOMDP learn from rewards alone.",
        ("sarsa", "olpomdp", "dagger"),
        rows,
    )
