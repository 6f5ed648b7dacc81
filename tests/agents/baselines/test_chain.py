import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from spmdp_agents.baselines.chain import Parts, counts, marginals, viterbi


@st.composite
def chains(draw):
    length, n = draw(st.integers(1, 5)), draw(st.integers(1, 4))
    rng, spread = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([1, 20]))
    return Parts(spread * rng.normal(size=(length, n)), spread * rng.normal(size=(n + 1, n + 1)))


def edges_of(labels, n):
    return itertools.pairwise([n, *labels, n])


def every_labelling(scores):
    length, n = scores.nodes.shape
    return {
        labels: sum(scores.nodes[part] for part in enumerate(labels))
        + sum(scores.edges[part] for part in edges_of(labels, n))
        for labels in itertools.product(range(n), repeat=length)
    }


@given(chains())
def test_viterbi_equals_brute_force(scores):
    totals = every_labelling(scores)
    assert tuple(viterbi(scores)) == max(totals, key=totals.get)


@given(chains())
def test_marginals_equal_brute_force(scores):
    totals, n = every_labelling(scores), scores.nodes.shape[1]
    nodes, edges = np.zeros_like(scores.nodes), np.zeros_like(scores.edges)
    for labels, probability in zip(totals, softmax(list(totals.values())), strict=True):
        for part in enumerate(labels):
            nodes[part] += probability
        for part in edges_of(labels, n):
            edges[part] += probability
    found = marginals(scores)
    assert found.nodes == pytest.approx(nodes, abs=1e-9)
    assert found.edges == pytest.approx(edges, abs=1e-9)


def test_marginals_of_a_long_chain_with_huge_scores_are_a_distribution():
    rng = np.random.default_rng(0)
    found = marginals(Parts(1e4 * rng.normal(size=(3000, 5)), 1e4 * rng.normal(size=(6, 6))))
    assert found.nodes.sum(axis=1) == pytest.approx(1)
    assert found.edges[:5].sum(axis=1) == pytest.approx(found.nodes.sum(axis=0))


def test_counts_include_both_ends():
    found = counts(np.array([1, 1, 1, 0], np.int32), 2)
    assert found.nodes.tolist() == [[0, 1], [0, 1], [0, 1], [1, 0]]
    assert found.edges.tolist() == [[0, 0, 1], [1, 2, 0], [0, 1, 0]]
