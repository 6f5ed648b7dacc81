"""An env's data is its own: nothing that the caller changes afterwards can reach it."""

import collections
import copy
import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import Dagger

from spmdp_gym import InputError, TaskEnv, register_task
from spmdp_gym.core.user_values import copied, fingerprint, same
from tests.own_data import tagged
from tests.own_tasks import Copy
from tests.tasks.generation import generated

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Record:
    words: list


def labelled(element, sequence=list):
    return [[sequence([element(word) for word in x]), y] for x, y in tagged(4)]


DATA = {
    "words": ("SeqLabel-v1", labelled(str)),
    "deques": ("SeqLabel-v1", labelled(str, collections.deque)),
    "columns": ("SeqLabel-v1", labelled(lambda word: [word, word[0]])),
    "dictionaries": ("SeqLabel-v1", labelled(lambda word: {"w": word, "in": {"c": [word[0]]}})),
    "arrays": ("SeqLabel-v1", labelled(lambda word: [len(word), 1.0], np.array)),
    "parsing": ("DepParse-v0", [[[["a", "X"], ["b", "Y"]], [[2, "dep"], [0, "root"]]]]),
    "trees": ("TreeTransform-v1", [[["Ada", "Oslo"], "<r><a>Ada</a><b>Oslo</b></r>"]]),
    "text": ("Generate-Text-v0", generated.sentences(4)),
    "kanji": ("Generate-Kanji-v0", generated.drawings(4)),
    "captions": ("Caption-Emoji-v0", generated.pictures(4)),
}


def spoil(value):
    """Empty every container in `value`, and zero every array."""
    if isinstance(value, np.ndarray):
        value[...] = 0
    elif isinstance(value, list | tuple | dict | collections.deque):
        for item in value.values() if isinstance(value, dict) else value:
            spoil(item)
        if not isinstance(value, tuple):
            value.clear()


def seen(env):
    observation, _ = env.reset(options={"index": 0})
    inner = getattr(env.unwrapped, "single_env", env.unwrapped)
    named = env.unwrapped.live_batch.named_features(0, observation.actions[0])
    return observation, named, env.render(), fingerprint(inner.examples)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize("name", DATA)
def test_changing_the_callers_data_changes_no_env(name, make):
    env_id, data = DATA[name]
    mine = copy.deepcopy(data)
    env, untouched = (make(env_id, train=each, render_mode="ansi") for each in (mine, data))
    env.reset(options={"index": 0})
    spoil(mine)
    assert seen(env) == seen(untouched)


def test_a_task_env_and_a_registered_task_have_their_own_data():
    pairs = [[list("abc"), list("abc")]]
    register_task("Copied-v0", Copy(), train=pairs, test=pairs, max_actions=3)
    direct = TaskEnv(Copy(), pairs, max_actions=3)
    spoil(pairs)
    for env in (direct, gym.make("Copied-v0").unwrapped):
        assert env.examples.inputs == env.examples.golds == [["a", "b", "c"]]
    del gym.registry["Copied-v0"]


def test_shortening_the_envs_own_input_is_refused_before_a_kernel_reads_it():
    env = gym.make("SeqLabel-v1", train=tagged(2), order="free").unwrapped
    observation, _ = env.reset(options={"index": 0})
    del env.examples.inputs[0][1:]
    with pytest.raises(InputError, match="Input 0 has changed its length"):
        env.named_features(observation.actions[-1])


def test_predict_neither_changes_nor_keeps_its_inputs():
    agent = Dagger().learn(gym.make("SeqLabel-v1", train=tagged(20)))
    inputs, golds = map(list, zip(*tagged(3), strict=True))
    outputs = agent.predict(inputs)
    assert inputs == [x for x, _ in tagged(3)]
    spoil(inputs)
    assert outputs == golds == agent.predict([x for x, _ in tagged(3)])


def test_copies_keep_types_sharing_cycles_and_other_objects():
    shared, token, boxes = [1], object(), np.empty(1, object)
    boxes[0] = shared
    value = [Pair(shared, token), Record(shared), collections.defaultdict(list, a=shared), boxes]
    value.append(value)
    twin = copied(value)
    assert list(map(type, twin)) == list(map(type, value))
    assert twin[0].left is twin[1].words is twin[2]["a"] is twin[3][0] is not shared
    assert twin[0] == ([1], token)
    assert twin[4] is twin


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
