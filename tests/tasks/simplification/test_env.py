import functools
import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import evaluate, load, make_agent

from spmdp_gym import InputError
from spmdp_gym.core.problem import Examples
from spmdp_gym.data.corpora.compression import as_conllu
from spmdp_gym.tasks.simplification.features import analysed
from tests.own_data import NAMES, PLACES, VERBS
from tests.tasks.playthrough import playthrough

TAGS = "PROPN VERB PROPN VERB PROPN ADV".split()  # noqa: SIM905
ARCS = [(2, "nsubj"), (0, "root"), (4, "nsubj"), (2, "ccomp"), (4, "obj"), (4, "advmod")]


def made_up(count, seed):
    """`X said` goes, and the clause under it stays. `X denied` stays."""
    rng = random.Random(seed)
    for _ in range(count):
        verb = rng.choice(["said", "denied"])
        words = [rng.choice(NAMES), verb, *map(rng.choice, (NAMES, VERBS, PLACES)), "today"]
        yield as_conllu((words, [*[verb == "denied"] * 2, True, True, True, False]), TAGS, ARCS)


def parsed(*words):
    return [(word, tag, *arc) for word, tag, arc in zip(words, TAGS, ARCS, strict=True)]


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    path = tmp_path_factory.mktemp("simplification") / "train.conllu"
    path.write_text("".join(made_up(60, 0)), "utf-8")
    return functools.partial(gym.make, "Simplify-News-v0", train=path)


@pytest.fixture(scope="module")
def model(make, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "simplifier.spmdp"
    make_agent("dagger").learn(make(), passes=10).save(path)
    return path


def test_the_stored_playthrough_is_unchanged(make):
    stored = Path(__file__).with_name("playthrough.txt").read_text("utf-8")
    assert playthrough(make(render_mode="ansi")) == stored


def test_edges_go_top_down_and_know_their_surroundings():
    tree = analysed([parsed("Al", "said", "Bo", "left", "Rome", "today")])
    assert tree.order.tolist() == [2, 1, 4, 3, 5, 6]
    atoms = ["head", "grand", "elder", "younger", "first", "last", "before", "after"]
    assert [tree.value(4, f"{atom}.word") for atom in atoms] == (
        ["said", "<none>", "al", "<none>", "bo", "today", "said", "<none>"]
    )
    assert (tree.value(5, "path"), tree.value(5, "depth")) == ("root>ccomp>obj", "3")


def test_ids_follow_names_and_costs_follow_rewards_in_every_slot(make):
    env, rng, ids = make().unwrapped, np.random.default_rng(0), {}
    batch = env.batch(4)
    batch.start([0, 3], [0, 1])
    for step in range(7):
        if step == 1:
            batch.start([1], [2])
        states, actions, live = batch.candidates(), rng.integers(2, size=4), batch.active.copy()
        costs = batch.oracle_costs().reshape(-1, 2)[np.arange(live.sum()), actions[live]]
        for slot in np.flatnonzero(live):
            described = batch.describe(slot, actions[slot])
            assert {feature for _, feature, _ in described} == set(states[slot][actions[slot]])
            assert all(ids.setdefault(name, feature) == feature for name, feature, _ in described)
        assert batch.step(actions)[0][live].tolist() == (1 - costs).tolist()
    assert len(set(ids.values())) > 0.99 * len(ids)
    for slot, example in {0: 0, 3: 1, 1: 2}.items():
        assert (
            batch.loss[slot] == np.not_equal(batch.output(slot), env.examples.golds[example]).sum()
        )


def test_a_decision_sees_its_heads_fate_and_no_gold(make):
    env = make().unwrapped
    batch = env.batch(1)
    batch.start([0], [0])
    fork = batch.fork([0, 0, 0])
    fork.step([0, 1, 0])
    assert "label=nsubj head.kept=no -> keep" in fork.named_features(0, 1)
    assert "label=nsubj head.kept=yes -> keep" in fork.named_features(1, 1)
    first, other, same = fork.keys().tolist()
    assert first == same != other
    assert batch.output(0) == [None] * 6
    assert env.problem.replay(env.examples.inputs[0], [1]).candidates()[0] == fork.candidates()[1]
    with pytest.raises(InputError, match="Action 2 is illegal in slot 1"):
        fork.step([0, 2, 0])


def test_f1_is_over_the_whole_corpus(make):
    outputs, golds = [[True, True, False], [True]], [[True, False, True], [True]]
    assert make().unwrapped.problem.metrics(outputs, golds) == pytest.approx({"f1": 100 * 2 / 3})


@pytest.mark.parametrize(
    "name", ["sarsa", "olpomdp", "rloo", "vine", "dagger", "searn", "lols", "laso"]
)
def test_each_learner_simplifies_made_up_sentences(name, make):
    agent = make_agent(name).learn(make(split="fit"), passes=20)
    assert evaluate(agent, make(split="dev"))["f1"] > 95


def test_a_child_of_a_deleted_head_may_stay(model):
    x = parsed("Zed", "said", "Alan", "left", "Oslo", "today")
    assert load(model).predict([x, []]) == [[False, False, True, True, True, False], []]
    assert load(model).predict([[]]) == [[]]


def test_predict_changes_only_keep_in_misc(spmdp, model, tmp_path):
    done = "# text = ...\n" + next(made_up(1, 5)).replace("\tKeep", "\tSpaceAfter=No|Keep", 2)
    todo = done.replace("|Keep=Yes", "").replace("|Keep=No", "").replace("Keep=No", "Keep=Yes")
    (tmp_path / "in.conllu").write_text(todo.replace("Keep=Yes", "_", 1), "utf-8")
    assert spmdp("predict", model, tmp_path / "in.conllu") == (0, done, "")
    code, _, err = spmdp("evaluate", model, "--test", tmp_path / "in.conllu")
    assert code == 2 and "line 2, sentence 1: MISC is 'SpaceAfter=No'" in err


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ("Some text", "is not a list of"),
        (["Some", "text"], "word 1: 'Some' is not"),
        ([("a", "X", 1, "dep")], "word 1: the heads form a cycle"),
    ],
)
def test_an_input_that_is_not_a_parse_is_refused(x, message, make):
    with pytest.raises(InputError, match=message):
        make().unwrapped.problem.encode(Examples([x]))


def test_views_show_each_state_and_keep_text_as_text(model):
    problem, x = load(model).problem, parsed("\x1b[2J", "a\nb", *"cdef")
    states = [problem.replay(x, [1] * count).partial(0) for count in (0, 3, 6)]
    assert all(problem.show(x, state).replace("\n", "").isprintable() for state in states)
    assert len({problem.draw(x, state).tobytes() for state in states}) == 3
