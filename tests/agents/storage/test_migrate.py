"""Earlier formats' models in today's form."""

from pathlib import Path

import gymnasium as gym
import pytest
from spmdp_agents import evaluate, load, make_agent
from spmdp_agents.storage import model_file
from spmdp_agents.storage.migrate import migrated

from tests import fixtures
from tests.fixtures import stored_models


def test_a_converter_of_format_2_no_longer_swaps_day_and_month_or_loses_a_sign():
    """It learned from dates such as 25/03/2020 and lights such as 2700K, and gave March 4 and 5."""
    agent = load(Path(fixtures.__path__[0], "day-first-format-2.spmdp"))
    page = "<html><h1>Vase</h1><p class=on>03/04/2020</p><p class=us></p>"
    page += "<i>3000K</i><b>($5.00)</b><p>Shop"
    assert agent.predict([page]) == [
        {"name": "Vase", "on": "2020-04-03", "light": 3000, "price": -5}
    ]


@pytest.mark.parametrize(
    ("stored", "quoted", "order"),
    [
        ("MDY", "03/25/2020", "MDY"),
        ("MDY", "03/04/2020", "MDY"),
        ("MDY", "25.03.2020", "DMY"),
        ("MDY", "25 March 2020", ""),
        ("DMY", "03/04/2020", "DMY"),
    ],
)
def test_the_order_of_a_stored_date_is_kept_only_if_the_examples_showed_it(stored, quoted, order):
    respelling = [["record", "on"], ["date", f"en {stored}", "en", "yyyy-MM-dd"], ["p"]]
    problem = {"facts": [f"after={quoted}"], "rewriting": {"respellings": [respelling]}}
    origin = {"id": None, "keywords": {}}
    migrated({"format": 2, "family": "trees", "problem": problem, "origin": origin})
    assert respelling[1][:4] == ["date", order, "en", "yyyy-MM-dd"]


@pytest.mark.parametrize(
    ("name", "env_id"),
    [("words", "SeqLabel-v1"), ("trees", "TreeTransform-v1"), ("parsing", "DepParse-v0")],
)
def test_a_model_of_an_id_that_is_gone_names_the_one_that_replaced_it(name, env_id):
    assert stored_models.opened(name).origin["id"] == env_id


def test_a_converter_of_format_1_is_accepted_on_the_corpus_that_it_learned_from(tmp_path):
    env = gym.make("TreeTransform-Listings-v0")
    agent = make_agent("dagger").learn(env, passes=1)
    agent.save(path := tmp_path / "model")
    contents = model_file.read(path)
    problem = contents["problem"]
    # All that version 0.1.0 wrote.
    first = "features max_move min_path_count skip oracle drop_missing context"
    problem["settings"] = {name: problem["settings"][name] for name in first.split()}
    for later in ("template", "names", "rewriting", "schema", "expected"):
        del problem[later]
    del problem["grammar"]["reach"], problem["conventions"]["declarations"]
    model_file.write(path, contents | {"format": 1})
    assert load(path).problem.space == env.unwrapped.problem.space
    assert evaluate(load(path), env) == evaluate(agent, env)


def test_keywords_that_are_gone_are_not_passed_to_the_env_again():
    contents = model_file.read(stored_models.FOLDER / "trees-v1.spmdp")
    contents["origin"]["keywords"] = {"moves": "learned", "doctype": True, "loss": "parts"}
    assert migrated(contents)["origin"]["keywords"] == {"loss": "parts"}
