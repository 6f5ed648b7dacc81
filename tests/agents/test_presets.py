"""How presets follow the data, and the labelling ones against the paper's Table 3."""

import gymnasium as gym
import pytest
from spmdp_agents import evaluate, make_agent
from spmdp_agents.catalogue import AGENTS
from spmdp_agents.experiments.paper import table_3
from spmdp_agents.presets import preset

from tests.own_data import tagged

NEEDS = {"NER": "conll2002", "Chunk": "conll2000", "Handwritten": "ocr-letters"}


def case(corpus, *values):
    needs = [name for key, name in NEEDS.items() if key in corpus]
    return pytest.param(corpus, *values, marks=pytest.mark.corpus(*needs))


def scores(corpus, agent, settings=(), **keywords):
    train, test = (
        gym.make(f"SeqLabel-{corpus}-v0", split=s, **keywords) for s in ("train", "test")
    )
    return evaluate(make_agent(agent, **dict(settings)).learn(train), test)


@pytest.mark.parametrize("reward", ["per-decision", "per-episode"])
@pytest.mark.parametrize(
    ("env_id", "own_id", "keywords"),
    [
        ("SeqLabel-Handwritten-v0", "SeqLabel-v1", {}),
        ("TreeTransform-Listings-v0", "TreeTransform-v1", {"loss": "parts", "oracle": "embedding"}),
    ],
)
def test_a_copy_of_a_corpus_gets_the_settings_of_its_id(env_id, own_id, keywords, reward):
    env = gym.make(env_id, reward=reward, **keywords).unwrapped
    pairs = list(zip(env.examples.inputs, env.examples.golds, strict=True))
    own = gym.make(own_id, train=pairs, reward=reward, **keywords).unwrapped
    assert [preset(name, own) for name in AGENTS] == [preset(name, env) for name in AGENTS]


@pytest.mark.parametrize("count", [300, 1999])
def test_one_more_example_changes_no_setting_much(count):
    fewer, more = (gym.make("SeqLabel-v1", train=tagged(n)).unwrapped for n in (count, count + 1))
    for name in AGENTS:
        before, after = preset(name, fewer), preset(name, more)
        for key in before | after:
            assert after[key] == before[key] or after[key] == pytest.approx(before[key], rel=0.05)


def test_more_data_gets_fewer_passes():
    envs = [gym.make("SeqLabel-v1", train=tagged(n)).unwrapped for n in (100, 4000, 8000)]
    small, medium, large = (preset("sarsa", env)["passes"] for env in envs)
    assert small > medium > large


@pytest.mark.full
@pytest.mark.parametrize(
    ("corpus", "cell"), [case(row, cell) for row, _, cell in table_3([]).cells()]
)
def test_each_cell_of_table_3_is_near_the_papers_or_above_it(corpus, cell):
    least = cell.published - (1.5 if corpus == "NERSmall" else 1.0)
    job = cell.job
    assert scores(corpus, job.agent, job.settings, **job.keywords)["accuracy"] >= least


@pytest.mark.full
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
