import functools
import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spmdp_agents import evaluate, load, make_agent
from spmdp_agents.baselines.pcfg import Pcfg, parse
from spmdp_agents.baselines.pcfg_me import best_tree
from spmdp_agents.storage import model_file

from spmdp_gym import InputError
from spmdp_gym.data.tree import Tree
from tests.own_data import tagged


def node(label, *children):
    return Tree(label, children)


def log_probability(grammar, element):
    """Of one element's children."""
    rules, labels = grammar.rules, grammar.labels
    parent = labels.index(element.label)
    first, stop = rules.firsts[parent : parent + 2]
    text = len(labels) + parent
    symbols = [text if isinstance(c, str) else labels.index(c.label) for c in element.children]
    states = [list(rules.child[first:stop]).index(symbol) for symbol in symbols]
    steps = sum(float(rules.follow[first + a, b]) for a, b in itertools.pairwise(states))
    return float(rules.start[first + states[0]]) + steps + float(rules.stop[first + states[-1]])


def test_probabilities_are_relative_frequencies_of_neighbouring_children():
    targets = [node("r", node("a", "x"), "y", "z"), node("r", "x")]
    grammar = Pcfg.fit(targets, smoothing=1e-9)
    # `a` is first in 1 of 2, and text always follows it. Text follows 1 of 3 texts.
    found = math.exp(log_probability(grammar, targets[0]))
    assert found == pytest.approx(1 / 2 * 1 * 1 / 3 * 2 / 3)


# Mixed content, recursion, and a cycle of only children.
TARGETS = [
    node("r", node("a", "x", node("b", "x")), "x"),
    node("r", node("b", node("a", "x"), "x")),
]
CHILDREN = {"r": ("a", "b"), "a": ("b",), "b": ("a",)}


@functools.cache
def every_tree(label, i, j, above=()):
    """All trees over the leaves i to j, but those in which a label recurs over the same span."""
    found = []
    for cuts in itertools.product([False, True], repeat=j - i - 1):
        bounds = [i, *(k for k, cut in enumerate(cuts, i + 1) if cut), j]
        same_span = () if any(cuts) else (*above, label)
        choices = [
            [str(low)] * (high - low == 1)
            + [
                tree
                for child in CHILDREN[label]
                if child not in same_span
                for tree in every_tree(child, low, high, same_span)
            ]
            for low, high in itertools.pairwise(bounds)
        ]
        found += [Tree(label, children) for children in itertools.product(*choices)]
    return found


@settings(max_examples=25)
@given(st.integers(1, 3), st.integers(0, 999))
def test_the_chart_equals_brute_force(length, seed):
    rng = np.random.default_rng(seed)
    grammar = Pcfg.fit(TARGETS, smoothing=0.5)
    for table in grammar.rules[2:]:
        table[:] = -rng.exponential(1, table.shape)
    scores = 4 * rng.normal(size=(length, 3))

    def score(tree):
        column = scores[:, grammar.labels.index(tree.label)]
        below = (column[int(c)] if isinstance(c, str) else score(c) for c in tree.children)
        return log_probability(grammar, tree) + sum(below)

    best = max(map(score, every_tree("r", 0, length)))
    tree = best_tree(grammar, scores, texts := list(map(str, range(length))))
    assert parse(grammar.rules, scores).closed[0, 0, -1] == pytest.approx(best, abs=1e-4)
    assert score(tree) == pytest.approx(best, abs=1e-4)
    assert list(tree.texts()) == texts


def scenes(count, seed):
    rng, pairs = np.random.default_rng(seed), []
    for _ in range(count):
        lines, xml = [f"Scene {rng.integers(99)}"], ""
        for words, _ in tagged(rng.integers(1, 4), int(rng.integers(999))):
            said = [" ".join(words).lower()] * rng.integers(1, 3)
            lines += [words[0].upper(), *said]
            spoken = "".join(f"<line>{line}</line>" for line in said)
            xml += f'<speech who="{words[0].upper()}">{spoken}</speech>'
        pairs.append((lines, f"<scene>{lines[0]}{xml}</scene>"))
    return pairs


def own(split="train"):
    return gym.make("TreeTransform-v1", train=scenes(15, 0), test=scenes(6, 1), split=split)


@pytest.fixture(scope="module")
def agent():
    return make_agent("pcfg-me", max_leaves=12).learn(own())


def test_it_learns_nested_documents(agent):
    assert evaluate(agent, own("test")) == {"f_structure": 100, "f_path": 100, "f_content": 100}
    (output,) = agent.predict([["Scene 3", "ALAN", "alan left oslo"]])
    assert '<speech who="ALAN">' in output.to_xml()
    assert agent.train_steps > 0 < agent.train_seconds


def test_acting_in_the_env_builds_the_prediction(agent):
    assert evaluate(agent.act, own("test"))["f_structure"] == 100


def test_a_document_over_the_limit_is_refused(agent):
    assert agent.covers(["line"] * 12)
    assert not agent.covers(["line"] * 13)
    assert len(list(agent.learned_problem().bare(agent.predict([["x"] * 12])[0]).texts())) == 12
    with pytest.raises(InputError, match="Input 1 has 13 leaves, and pcfg-me parses at most 12"):
        agent.predict([["line"], ["line"] * 13])


def test_a_saved_model_predicts_the_same(agent, tmp_path):
    agent.save(tmp_path / "model")
    inputs = [x for x, _ in scenes(5, 2)] + [["never", "SEEN", "before"]]
    assert load(tmp_path / "model").predict(inputs) == agent.predict(inputs)


@pytest.mark.parametrize("key", ["firsts", "child", "start", "follow"])
def test_a_damaged_grammar_is_refused(agent, key, tmp_path):
    agent.save(path := tmp_path / "model")
    contents = model_file.read(path)
    contents["weights"]["grammar"][key] += 50
    model_file.write(path, contents)
    with pytest.raises(InputError, match="is damaged"):
        load(path)


def test_it_neither_moves_nor_skips_a_leaf():
    env = gym.make("TreeTransform-Listings-v0", split="fit").unwrapped
    agent, x = make_agent("pcfg-me").learn(env), env.examples.inputs[0]
    texts = list(env.problem.bare(agent.predict([x])[0]).texts())
    assert texts == [leaf.text for leaf in env.problem.leaves(x)]


def test_it_refuses_a_labelling_env():
    with pytest.raises(InputError, match=r"for trees \(TreeTransform-\*\), but this env is for la"):
        make_agent("pcfg-me").learn(gym.make("SeqLabel-v1", train=tagged(5)))


@pytest.mark.full
@pytest.mark.corpus("shakespeare")
def test_it_reaches_98_on_shakespeare():
    agent = make_agent("pcfg-me").learn(gym.make("TreeTransform-Shakespeare-v0"))
    scores = evaluate(agent, gym.make("TreeTransform-Shakespeare-v0", split="test"))
    assert scores["f_structure"] >= 98
