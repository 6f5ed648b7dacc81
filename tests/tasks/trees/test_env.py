"""The built-in ids, and that the learners learn on them."""

import random
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Olpomdp, Sarsa, evaluate, make_agent
from spmdp_agents.presets import default_agent

from spmdp_gym.core.problem import Examples
from spmdp_gym.tasks.trees.grammar import Grammar

LISTINGS = "TreeTransform-Listings-v0"


def playthrough():
    env = gym.make(LISTINGS, render_mode="ansi").unwrapped
    observation, _ = env.reset(options={"index": 0})
    rng, lines = np.random.RandomState(0), []
    while observation:
        action = env.oracle_costs().argmin() if len(lines) % 3 else rng.randint(len(observation))
        named = list(env.named_features(action))
        line = f"{len(observation)} actions; {env.action_name(action)}; {len(named)} features"
        observation, reward, *_ = env.step(action)
        lines.append(f"{line}, the last {named[-1]!r}; reward {reward:.4f}")
    return "\n".join([*lines, env.render(), ""])


def test_the_stored_playthrough_is_unchanged():
    assert playthrough() == Path(__file__).with_name("playthrough.txt").read_text("utf-8")


def test_observations_do_not_depend_on_the_gold_output():
    env = gym.make(LISTINGS, features="rich", oracle="embedding").unwrapped
    blind = env.problem.batch(env.problem.encode(Examples(env.examples.inputs[:1])), 1)
    blind.start([0], [0])
    observation, _ = env.reset(options={"index": 0})
    while observation:
        assert observation == blind.candidates()[0]
        action = env.oracle_costs().argmin()
        observation, *_ = env.step(action)
        blind.step([action])


def mean_score(name, agent, passes=None, **settings):
    """The test F_structure, averaged over three seeds."""
    train, test = (
        gym.make(f"TreeTransform-{name}-v0", split=split, **settings) for split in ("train", "test")
    )
    agents = (make_agent(agent).learn(train, passes=passes, seed=seed) for seed in range(3))
    return np.mean([evaluate(each, test)["f_structure"] for each in agents])


# Over ten seeds, SARSA always has 100, and OLPOMDP 91 with a standard deviation of 6. The greedy
# policy that reads the target has 74.
@pytest.mark.parametrize(("agent", "least"), [("sarsa", 97), ("olpomdp", 80)])
def test_rewards_alone_teach_listings(agent, least):
    assert mean_score("Listings", agent, passes=60) > least


def test_thirty_pages_of_a_site_teach_a_converter_with_no_settings():
    book = runpy.run_path(Path(__file__).parents[3] / "examples/learn_a_converter.py")["book"]
    rng = random.Random(1)
    data = {split: [book(rng) for _ in range(30)] for split in ("train", "test")}
    env = gym.make("TreeTransform-v1", **data)
    agent = make_agent(default_agent(env.unwrapped.traits)).learn(env)
    assert evaluate(agent, gym.make("TreeTransform-v1", split="test", **data))["f_structure"] >= 95


@pytest.mark.parametrize("learner", [Sarsa, Olpomdp])
def test_rewards_alone_find_two_fields_among_much_clutter(learner):
    rng = random.Random(0)

    def example():
        def links():
            return "".join(f"<li>word {rng.randrange(999)}" for _ in range(rng.randint(15, 25)))

        name, price = f"Lamp {rng.randrange(999)}", f"${rng.randrange(999)}"
        page = f"<html><ul>{links()}</ul><b>{price}</b><ol>{links()}</ol><h1>{name}</h1>{links()}"
        return page, f"<item><name>{name}</name><price>{price}</price></item>"

    data = {split: [example() for _ in range(10)] for split in ("train", "test")}
    agent = learner().learn(gym.make("TreeTransform-v1", **data), passes=250)
    assert evaluate(agent, gym.make("TreeTransform-v1", split="test", **data))["f_path"] == 100


def corpus(name, folder, *values):
    return pytest.param(name, *values, marks=pytest.mark.corpus(folder), id=name)


@pytest.mark.parametrize(
    ("name", "documents", "paths"),
    [corpus("GeoRecords", "geo-records", 300, 12), corpus("Movies", "movies", 432, 16)],
)
def test_a_corpus_trains_on_100_documents_and_tests_on_the_rest(name, documents, paths):
    train, test = (
        gym.make(f"TreeTransform-{name}-v0", split=s).unwrapped for s in ("train", "test")
    )
    assert (train.n_examples, test.n_examples) == (100, documents - 100)
    targets = map(train.problem.bare, [*train.examples.golds, *test.examples.golds])
    assert len(Grammar.fit(targets).paths) == paths
    assert train.problem.statistics(train.examples)["documents"] == 100


def scores(name, agent, **settings):
    env_id = f"TreeTransform-{name}-v0"
    learned = make_agent(agent).learn(gym.make(env_id, **settings))
    return list(evaluate(learned, gym.make(env_id, split="test", **settings)).values())


@pytest.mark.full
@pytest.mark.corpus("shakespeare")
@pytest.mark.parametrize(
    ("agent", "paper"),
    [
        ("random", [11.34, 16.47, 18.25]),
        ("greedy-structure", [98.65, 98.91, 99.83]),
        ("greedy-path", [75.16, 100, 100]),
    ],
)
def test_the_baselines_on_shakespeare_are_those_of_the_papers_table_6(agent, paper):
    assert scores("Shakespeare", agent) == pytest.approx(paper, abs=1.0)


# Each comment has the mean and the standard deviation of single seeds. A bound is at least three
# standard errors under the mean, since another processor's rounding acts like other seeds.
@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "agent", "features", "least"),
    [
        ("Listings", "olpomdp", "paper", 86),  # 94.8 ± 5
        corpus("Shakespeare", "shakespeare", "sarsa", "paper", 95),  # 95.3 ± 0.15
        corpus("Shakespeare", "shakespeare", "olpomdp", "paper", 95.5),  # 96.3 ± 0.1
        corpus("Shakespeare", "shakespeare", "sarsa", "rich", 95.5),  # 96.1 ± 0.2
        corpus("Articles", "articles", "sarsa", "paper", 58),  # From 59.7 to 65.3 in five seeds.
        corpus("Articles", "articles", "sarsa", "rich", 66),  # 72.6 ± 3.3
    ],
)
def test_the_presets_reach_their_scores(name, agent, features, least):
    assert mean_score(name, agent, features=features) >= least


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("Listings", 99.9),
        corpus("GeoRecords", "geo-records", 94),
        corpus("Movies", "movies", 96),
        corpus("Shakespeare", "shakespeare", 97.8),
        corpus("Articles", "articles", 74),
        corpus("RefPages", "refpages", 72),
        corpus("Cameras", "cameras", 97),
    ],
)
def test_sarsa_with_parts_reaches_its_scores(name, least):
    assert scores(name, "sarsa", features="rich", loss="parts")[0] >= least
