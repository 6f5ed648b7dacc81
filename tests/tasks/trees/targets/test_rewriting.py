"""`cut=True`: values that are not whole leaves, learned from three examples."""

import random

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import Dagger, Oracle, Sarsa, evaluate, load, replay

from spmdp_gym import InputError
from spmdp_gym.data.documents.reading import parse_document
from spmdp_gym.tasks.trees.inputs.leaves import leaves_of
from spmdp_gym.tasks.trees.inputs.pieces import TOKEN, cut_leaves, fit_cuts
from spmdp_gym.tasks.trees.naming.matching import Match
from tests.tasks.trees.converters import converted, site, trained


def page(line):
    return f"<html><body><a>Home</a><a>Page 1</a><p class=x>{line}</p><div>Since 1999</div>"


def compact(tree):
    return "".join(line.strip() for line in tree.to_xml().splitlines())


def made(examples):
    pairs = [(page(line), f"<r>{target}</r>") for line, target in examples]
    constants = ["shop", "unit"] if "<unit>" in pairs[0][1] else None
    return gym.make("TreeTransform-v1", train=pairs, constants=constants)


def learned(examples, learner=Dagger):
    return learner().learn(made(examples))


def spelled(line, pairs):
    split = (pair.split("=") for pair in pairs.split("|"))
    return [(line.format(source), f"<v>{value}</v>") for source, value in split]


# The last of each is the test.
CASES = {
    "trim a label": [(f"Price: {x}", f"<p>{x}</p>") for x in ("$5", "$17.50", "$240", "$1,299")],
    "trim a word": [(f"by {x}", f"<a>{x}</a>") for x in ("Al Roy", "Bo", "Cy de Wit", "Di by Sea")],
    "trim an end": [
        (f"{x} ({year})", f"<t>{x}</t>")
        for x, year in (("Up", 2009), ("Big Fish", 2003), ("Heat", 1995), ("It (Again)", 2019))
    ],
    "a colon inside the value": [
        (f": {x}", f"<t>{x}</t>") for x in ("Zebra", "Faber and Faber", "Tor", "Orbit: Classics")
    ],
    "split": [
        (f"{town}, {day} May", f"<day>{day} May</day><town>{town}</town>")
        for town, day in (("Oslo", 3), ("New York", 12), ("Rome", 1), ("La Paz", 9))
    ],
    "split a list": [
        (names, "".join(f"<n>{name}</n>" for name in names.split("; ")))
        for names in ("Al B; Cy", "Di; Ed F; Gus", "Hal; Io", "Jo; Kit L; Mo; Ned")
    ],
    "use twice": [
        (name, f"<title>{name}</title><heading>{name}</heading>")
        for name in ("Oak desk", "Lamp", "Tall red shelf", "Small rug")
    ],
    "use whole and in part": [
        (name, f"<name>{name}</name><make>{name.split()[0]}</make>")
        for name in ("Acme Z 5 red", "Bolt X1", "Crux Pro Max", "Dyna Mini 3")
    ],
    "into an attribute": [
        (f"Code: {x}", f'<item code="{x}"/>') for x in ("AB-1", "C 22", "DEF-333", "G-4")
    ],
    "constants": [
        (x, f"<source><shop>Lumen</shop></source><n>{x}</n><sale/><unit>kg</unit>")
        for x in ("Rice", "Flour", "Salt", "Oats")
    ],
    "numbers": spelled("Now ${}!", "129.00=129.0|5.25=5.25|80=80.0|1,299.50=1299.5"),
    "a number or none": spelled("{}", "$5.00=5|N/A=N/A|$7.50=7.5|$1,200.00=1200"),
    "German numbers": spelled("{} €", "12,50=12.50|7,00=7.00|99,95=99.95|1.234=1234.00"),
    "one number of two": spelled("3 left at ${}", "1200.00=1200|75.00=75|9.00=9|1,031.00=1031"),
    "dates": spelled(
        "Posted on {} by staff",
        "3 May 2010=2010-05-03|21 June 2011=2011-06-21|9 July 2008=2008-07-09|"
        "14 March 2021=2021-03-14",
    ),
    "the day first": spelled(
        "{}",
        "03/05/2010=2010-05-03|21/06/2011=2011-06-21|09/01/2008=2008-01-09|01/02/2024=2024-02-01",
    ),
    "French months": spelled(
        "{}", "juin 2010=2010-06|août 2011=2011-08|mai 2008=2008-05|février 2024=2024-02"
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_three_examples_teach_it_and_the_saved_model_does_the_same(case, tmp_path):
    *examples, (line, target) = CASES[case]
    learned(examples).save(tmp_path / "model")
    (output,) = load(tmp_path / "model").predict([page(line)])
    assert compact(output) == f"<r>{target}</r>"


@pytest.mark.parametrize("case", CASES)
def test_the_oracles_episodes_end_with_no_loss_and_score_100(case):
    env = made(CASES[case])
    oracle = Oracle().learn(env)
    assert evaluate(oracle, env)["f_structure"] == 100
    assert replay(oracle, env, index=0).loss == 0


def test_a_number_of_json_is_respelled_though_one_example_shows_no_need():
    train = [(page("Price: $308.81"), {"price": 308.81, "currency": "USD"})]
    agent = Dagger().learn(gym.make("TreeTransform-v1", train=train, constants=["currency"]))
    assert agent.predict([page("Price: $1,299")]) == [{"price": 1299.0, "currency": "USD"}]


def test_rewards_alone_teach_where_to_cut():
    *examples, (line, target) = CASES["split"]
    assert compact(learned(examples, Sarsa).predict([page(line)])[0]) == f"<r>{target}</r>"


def test_a_value_that_all_examples_share_is_no_constant_if_the_pages_have_it():
    agent = learned([(f"{x}: Acme", f"<n>{x}</n><make>Acme</make>") for x in ("Up", "Go", "Hi")])
    assert compact(agent.predict([page("No: Bolt")])[0]) == "<r><n>No</n><make>Bolt</make></r>"


@given(st.text("ab1.,: é\u0301", min_size=1, max_size=12).filter(str.strip), st.integers())
def test_pieces_join_to_the_leaf_and_one_example_of_a_span_can_be_cut_again(text, seed):
    (leaf,) = leaves_of(parse_document(f"<p>{text}</p>"))
    tokens = [token.span() for token in TOKEN.finditer(leaf.text)]
    first, last = sorted(random.Random(seed).choices(tokens, k=2))
    pieces = cut_leaves([leaf], fit_cuts([(leaf, [(first[0], last[1])])]))
    texts = ["".join(piece.text.split()) for piece in pieces]
    assert "".join(texts) == leaf.text.replace(" ", "")
    runs = {"".join(texts[a:b]) for a in range(len(texts)) for b in range(len(texts) + 1)}
    assert leaf.text[first[0] : last[1]].replace(" ", "") in runs


def test_a_field_that_cannot_be_produced_is_not_taken_for_a_changed_site(caplog):
    pairs = [(page(f"{x}s"), {"home": "Home", "v": x}) for x in ("one", "two")]
    agent = Dagger().learn(gym.make("TreeTransform-v1", train=pairs, drop_missing=True))
    assert agent.predict([page("threes")]) == [{"home": "Home"}]
    assert "cannot be produced" in caplog.text and "found no" not in caplog.text


def test_a_page_that_would_be_cut_into_too_many_pieces_is_refused():
    agent = learned(CASES["split a list"])
    with pytest.raises(InputError, match=r"more than the limit of 200,000 pieces"):
        agent.predict([page("a; " * 3_000_000)])


def test_a_value_in_brackets_may_have_punctuation_that_no_example_had():
    def page(name, binding):
        return site(f"<h1>{name}</h1>", head=f"<title>{name} by Ann ({binding}): shop.com</title>")

    books = {"Oak": "Hardcover", "Elm": "Audio Disc - Unabridged", "Ash": "Paperback"}
    agent = trained((page(*book), {"name": book[0], "binding": book[1]}) for book in books.items())
    for binding in ("Paperback - Revised Ed.", "Reader's Edition", "Spiral-bound"):
        assert converted(agent, page("Yew", binding)) == {"name": "Yew", "binding": binding}


@pytest.mark.parametrize(("decides", "wanted"), [(True, ["ISBN:", "42"]), (False, ["ISBN: 42"])])
def test_only_a_field_that_decides_has_its_matches_cut_by_its_rules(decides, wanted):
    problem = trained((page(f"By: {name}"), {"by": name}) for name in ("Ann", "Bo")).problem
    names, leaves = problem.vocabulary.feature_set.names, problem.leaves("<html><b>ISBN: 42</b>")
    match = Match(names.fields[0]._replace(decides=decides), range(1), 1.0)
    assert [leaf.text for leaf in names.recut(leaves, [match], problem.rewriting.cuts)] == wanted
