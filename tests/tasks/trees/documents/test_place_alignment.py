from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.documents.place_alignment import align_by_place
from spmdp_gym.tasks.trees.inputs.leaves import leaves_of
from spmdp_gym.tasks.trees.targets.alignment import longest_move


def trees(labels):
    def element(nodes):
        children = st.lists(nodes, min_size=1, max_size=4).map(tuple)
        return st.builds(Tree, st.sampled_from(labels), children)

    return element(st.recursive(st.sampled_from("xyz"), element, max_leaves=6))


@given(st.lists(st.tuples(trees("uv"), trees("ab")), min_size=1, max_size=3))
def test_each_input_leaf_supplies_at_most_one_equal_text_and_none_is_wasted(pairs):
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
