"""The labelling presets against the paper's Table 3, at whole size."""

import gymnasium as gym
import pytest
from spmdp_agents import evaluate, make_agent
from spmdp_agents.experiments.sequences import table_3

pytestmark = pytest.mark.full

NEEDS = {"NER": "conll2002", "Chunk": "conll2000", "Handwritten": "ocr-letters"}


def case(corpus, *values):
    needs = [name for key, name in NEEDS.items() if key in corpus]
    return pytest.param(corpus, *values, marks=pytest.mark.corpus(*needs))


def scores(corpus, agent, **keywords):
    train, test = (
        gym.make(f"SeqLabel-{corpus}-v0", split=s, **keywords) for s in ("train", "test")
    )
    return evaluate(make_agent(agent).learn(train), test)


@pytest.mark.parametrize(
    ("corpus", "cell"), [case(row, cell) for row, _, cell in table_3([]).cells()]
)
def test_a_preset_is_near_the_papers_cell_or_above_it(corpus, cell):
    least = cell.published - (1.5 if corpus == "NERSmall" else 1.0)
    assert scores(corpus, cell.job.agent, **cell.job.keywords)["accuracy"] >= least


@pytest.mark.parametrize(
    ("corpus", "keywords", "metric", "least"),
    [
        case("Handwritten", {"order": "free"}, "accuracy", 89.5),
        case("HandwrittenLarge", {"order": "free"}, "accuracy", 95.5),
        case("NERLarge", {"features": "rich"}, "span_f1", 79),
        case("Chunk", {"features": "rich"}, "span_f1", 93.5),
    ],
)
def test_sarsa_goes_beyond_the_paper(corpus, keywords, metric, least):
    assert scores(corpus, "sarsa", **keywords)[metric] >= least
