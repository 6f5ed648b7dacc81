"""Records as targets and outputs, in Python."""

import gymnasium as gym
import pytest
import spmdp_agents

from spmdp_gym import InputError


def page(n, price=None, authors=None):
    authors = [f"Writer {n} {k}" for k in range(1 + n % 3)] if authors is None else authors
    items = "".join(f"<li class='by'>{name}</li>" for name in authors)
    return (
        f"<html><body><p>Welcome</p><h1>Book\n  <i>{n}</i></h1><ul>{items}</ul>"
        f"<b class='price'>{price or n + 0.5}</b><u>{100 + n}</u><em>Shop {n}</em></body></html>"
    )


def record(n):
    return {
        "the title": f"Book {n}",
        "@by": [f"Writer {n} {k}" for k in range(1 + n % 3)],
        "offer": {"price": n + 0.5, "#text": f"Shop {n}"},
        "pages": 100 + n,
        "tags": [],
        "note": None,
    }


def make(pairs, **keywords):
    return gym.make("TreeTransform-v1", train=pairs, **keywords)


@pytest.fixture(scope="module")
def env():
    return make([(page(n), record(n)) for n in range(8)], test=[(page(20), record(20))])


@pytest.fixture(scope="module")
def agent(env):
    return spmdp_agents.make_agent("dagger").learn(env, seed=0)


def test_dictionaries_go_in_and_come_out(agent, tmp_path):
    agent.save(tmp_path / "model")
    for each in (agent, spmdp_agents.load(tmp_path / "model")):
        found = each.predict([page(30), page(31)])
        assert repr(found) == repr([record(30), record(31)])  # With the types and the keys' order.


def test_the_last_step_gives_a_dictionary(agent, env):
    observation, _ = env.reset(options={"index": 2})
    ended = False
    while not ended:
        observation, _, ended, _, info = env.step(agent.act(observation))
    assert info["prediction"] == record(2)


def test_records_are_scored(agent, env):
    assert spmdp_agents.evaluate(agent, env.unwrapped.for_split("test"))["f_structure"] == 100


def test_records_and_xml_do_not_mix():
    with pytest.raises(InputError, match=r"train\[1\]\[1\]: is XML, but other targets are records"):
        make([(page(0), record(0)), (page(1), "<book>Book 1</book>")])
