import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.tasks.trees.features.triplets import Context, FeatureSet
from spmdp_gym.tasks.trees.features.vocabulary import Vocabulary, all_facts
from spmdp_gym.tasks.trees.inputs.leaves import InputReading
from spmdp_gym.tasks.trees.inputs.outline import Categorical, Outline, zipped
from spmdp_gym.tasks.trees.inputs.reading import as_leaves

FEATURE_SET = FeatureSet(Context(2, 4, 1, 1), True, True, frozenset({"Price", "a"}))
PIECES = ["<div>", "</div>", "<table><tr>", "<td>", "<tr>", "</table>", "<b class=x>", "</b>"]
PIECES += ["a", "Price", "k=v 12", "<br>"]
pages = st.lists(st.sampled_from(PIECES), max_size=20).map(lambda x: "<html>" + "".join(x))
documents = st.lists(pages | st.just(["a", "  plain lines"]), min_size=1, max_size=4)


def read(document):
    return as_leaves(document, "page", InputReading(), "html5")


def named(names, facts):
    spans = itertools.pairwise(facts.starts)
    return [[names[n] for n in facts.numbers[start:stop]] for start, stop in spans]


def facts_of(inputs):
    return named(*all_facts(Outline(inputs), FEATURE_SET))


def test_a_cell_knows_its_header_its_neighbours_and_the_sites_own_texts():
    page = "<html><table><tr><th>Item<th>Price<tr><td>Lamp<td><b class=now>USD 5</b> each</table>"
    path = "b.now<td<tr<tbody<table<body"
    assert {
        *("first[1].word=USD", "first[1].pattern=u", "last[1].types=d", "length=2", "ends=5"),
        *("leaf[-1].first.word=Lamp", "leaf[+2]=N/A", "leaf[-1].shares=tr", "leaf[+1].shares=td"),
        *("input[1]=b", "input[1]=.now", "input[2].opening=N/A", "input[3].opening=Lamp"),
        *("inside=.now", "heading=Lamp", "template=False", "templates=(False, False, False)"),
        *(f"at={path} under Price", f"at={path} after Lamp", f"at={path} run 1"),
        "at=b.now<td[2]<tr<tbody<table<body",
        *("template before=Price, 1 between", "template after=N/A, 1 between"),
    } <= set(facts_of([read(page)])[3])


@given(documents)
def test_a_documents_facts_do_not_depend_on_those_beside_it(documents):
    inputs = list(map(read, documents))
    assert facts_of(inputs) == [facts for x in inputs for facts in facts_of([x])]


@given(documents, documents)
def test_a_vocabulary_keeps_the_facts_that_it_knows_in_their_order(train, new):
    vocabulary = Vocabulary.fit(list(map(read, train)), FEATURE_SET)
    inputs = list(map(read, new))
    known = [[fact for fact in each if fact in vocabulary.facts] for each in facts_of(inputs)]
    assert named(vocabulary.facts, vocabulary.encoded(Outline(inputs))) == known


def test_zipping_many_wide_series_does_not_overflow():
    columns = np.random.default_rng(0).integers(0, 2**20, (8, 50))
    columns[1:] = columns[1:, :1]  # Only the first column, which an overflow would lose, differs.
    parts = [Categorical(range(2**21 - 1), codes.astype(np.int32)) for codes in columns]
    assert zipped(*parts).tolist() == list(map(tuple, columns.T.tolist()))
