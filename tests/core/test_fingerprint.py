import collections
import copy
import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.core.fingerprint import fingerprint, same

ATOMS = st.integers(-3, 3) | st.text("a,'[] ", max_size=3) | st.none()
VALUES = st.recursive(
    ATOMS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ATOMS, inner, max_size=3),
    max_leaves=6,
)


@given(VALUES, VALUES)
def test_fingerprints_are_equal_exactly_for_equal_values(one, other):
    assert (fingerprint(one) == fingerprint(other)) == (one == other)
    assert fingerprint(one) == fingerprint(copy.deepcopy(one))


def test_the_order_of_insertion_does_not_show():
    assert repr(frozenset([0, 8])) != repr(frozenset([8, 0]))
    assert fingerprint(frozenset([0, 8])) == fingerprint(frozenset([8, 0]))
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1})


@dataclasses.dataclass(slots=True, repr=False, eq=False)
class Node:
    children: list
    parent: object = None


def family(leaf):
    root = Node([])
    root.children.append(Node([leaf], root))
    return root


@pytest.mark.parametrize(
    "build", [family, lambda k: collections.deque([k]), lambda k: np.arange(5000) == 2500 + k]
)
def test_it_sees_what_repr_hides(build):
    assert fingerprint(build(1)) == fingerprint(build(1)) != fingerprint(build(2))


def test_same_ignores_the_kind_of_sequence_only():
    assert same([(1, 2)], np.array([[1, 2]]))
    assert not same([1, 2], (1,))
    assert not same(np.array([1, 1]), 1)
