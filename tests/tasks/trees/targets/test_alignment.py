import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.data.documents.reading import parse_document
from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.inputs.leaves import leaves_of
from spmdp_gym.tasks.trees.targets.alignment import (
    align,
    align_by_place,
    longest_move,
)
from spmdp_gym.tasks.trees.targets.mismatches import drop_missing, split_joined

TEXTS = st.lists(st.sampled_from("abcd"), max_size=9)


@given(TEXTS, TEXTS)
def test_each_input_leaf_supplies_at_most_one_equal_text_and_none_is_wasted(inputs, outputs):
    sources = align(inputs, outputs)
    found = [(at, text) for at, text in zip(sources, outputs, strict=True) if at is not None]
    assert all(inputs[at] == text for at, text in found)
    assert len(set(found)) == len(found)
    assert len(found) == sum(min(inputs.count(t), outputs.count(t)) for t in set(outputs))


@given(TEXTS, st.randoms())
def test_dropping_leaves_is_never_taken_for_a_move(inputs, random):
    assert longest_move(align(inputs, [text for text in inputs if random.random() < 0.6])) == 0


@given(st.permutations(range(7)))
def test_the_longest_move_counts_earlier_leaves_to_the_right(order):
    passed = [sum(other < leaf for other in order[at:]) for at, leaf in enumerate(order)]
    assert longest_move(order) == max(passed)


@pytest.mark.parametrize(
    ("target", "texts"),
    [
        ("<t>A bigger dog.</t>", ["A", "big", "ger", "dog."]),
        ("<t>bigger</t>", ["big", "ger"]),
        ("<t>A big dog.</t>", ["A big dog."]),
    ],
)
def test_a_text_that_joins_consecutive_leaves_is_cut_into_them(target, texts):
    source = parse_document("<p>A <b>big</b>ger <i>dog.</i></p>")
    assert list(split_joined(source, parse_document(target)).texts()) == texts


def test_missing_text_is_dropped_and_a_leaf_is_used_once():
    source, target = map(parse_document, ["<s>x</s>", "<t><a>x</a><b>x</b><c>y</c></t>"])
    assert drop_missing(source, target).to_xml() == "<t><a>x</a><b/><c/></t>"


def trees(labels):
    def element(nodes):
        children = st.lists(nodes, min_size=1, max_size=4).map(tuple)
        return st.builds(Tree, st.sampled_from(labels), children)

    return element(st.recursive(st.sampled_from("xyz"), element, max_leaves=6))


@given(st.lists(st.tuples(trees("uv"), trees("ab")), min_size=1, max_size=3))
def test_by_place_too_each_leaf_supplies_at_most_one_equal_text_and_none_is_wasted(pairs):
    inputs = [leaves_of(source) for source, _ in pairs]
    aligned = align_by_place(inputs, [target for _, target in pairs])
    for leaves, (_, target), sources in zip(inputs, pairs, aligned, strict=True):
        texts, wanted = [leaf.text for leaf in leaves], list(target.texts())
        found = [(at, text) for at, text in zip(sources, wanted, strict=True) if at is not None]
        assert all(texts[at] == text for at, text in found)
        assert len(set(found)) == len(found)
        assert len(found) == sum(min(texts.count(t), wanted.count(t)) for t in set(wanted))


@given(trees("uv"))
def test_a_copy_of_a_document_moves_nothing(tree):
    assert longest_move(align_by_place([leaves_of(tree)], [tree])[0]) == 0
