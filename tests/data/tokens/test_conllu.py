"""CoNLL-U in and out, and the trees in it."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from spmdp_gym import InputError
from spmdp_gym.data.tokens.conllu import is_projective, parse_conllu, read_arcs, tree_fault

HEADS = st.integers(1, 7).flatmap(lambda n: st.lists(st.integers(0, n), min_size=n, max_size=n))
CELL = st.text(st.characters(exclude_characters="\t\r\n"), min_size=1, max_size=4)


def sentence(*heads):
    return "".join(f"{k}\tw\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for k, head in enumerate(heads, 1))


@given(HEADS)
def test_heads_are_a_forest_when_every_word_is_joined_to_the_root(heads):
    n = len(heads)
    graph = coo_matrix(([1] * n, (range(1, n + 1), heads)), (n + 1, n + 1))
    assert (tree_fault(heads) is None) == (connected_components(graph, directed=False)[0] == 1)


def test_projectivity_equals_the_definition_by_crossing_arcs():
    for heads in itertools.product(range(6), repeat=5):
        if tree_fault(heads) is None:
            spans = [sorted(arc) for arc in enumerate(heads, 1)]
            crossing = any(a < c < b < d for (a, b), (c, d) in itertools.permutations(spans, 2))
            assert is_projective(heads) == (not crossing and heads.count(0) == 1)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (sentence(0, 3, 4, 2), 5, "cycle: 2 -> 3 -> 4 -> 2"),
        (sentence(2, 1), 4, "cycle: 1 -> 2 -> 1"),
        (sentence(0, 3), 5, "the head 3 is out of range: the last word is 2"),
        (sentence(0, -1), 5, "the head -1 is out of range"),
        (sentence(0, "1.0"), 5, "the head is '1.0'"),
        (sentence(0, "²"), 5, "the head is '²'"),
        (sentence("_", "_"), 4, "not parsed yet"),
        (sentence(0) + "2\tw\t_\n", 5, "3 tab-separated columns"),
        (sentence(0).replace("\n", "\tmore\n"), 4, "11 tab-separated columns"),
        (sentence(0) + sentence(0), 5, "Is a blank line missing"),
    ],
)
def test_a_fault_names_its_sentence_and_line(text, line, cause):
    with pytest.raises(InputError, match=f"^a.conllu, line {line}, sentence two: .*{cause}"):
        treebank = parse_conllu(f"{sentence(0)}\n# sent_id = two\n{text}", "a.conllu")
        read_arcs(treebank, treebank.sentences[1])


@given(
    st.lists(st.lists(st.lists(CELL, min_size=9, max_size=9), min_size=1, max_size=3), max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_rewriting_changes_the_named_fields_alone(sentences, end):
    def text(change):
        lines = []
        for words in sentences:
            lines += ["# a\tcomment", "1-2" + "\t_" * 9, "0.1" + "\tx" * 9]
            lines += ["\t".join([str(k), *change(word)]) for k, word in enumerate(words, 1)]
            lines.append("")
        return "".join(line + end for line in lines)

    changes = [{"head": ["H"] * len(words), "misc": ["M"] * len(words)} for words in sentences]
    rewritten = parse_conllu(text(list), "a").rewritten(changes)
    assert rewritten == text(lambda word: [*word[:5], "H", *word[6:8], "M"])
