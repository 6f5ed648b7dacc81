"""The compiled rules against the plain twin, brute force and from-scratch scores."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spmdp_agents import Oracle, evaluate

from spmdp_gym import InputError
from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees import batch as batch_module
from spmdp_gym.tasks.trees.env import TreeTransformEnv
from spmdp_gym.tasks.trees.grammar import TEXT, label_of
from spmdp_gym.tasks.trees.metrics import METRICS, similarities
from spmdp_gym.tasks.trees.plain import action_name

# So few labels and texts that equal subtrees abound, at different depths too.
TEXTS = st.sampled_from(["x", "Y y", "z 1"])


def trees(root, labels):
    def element(nodes):
        return st.builds(Tree, st.sampled_from(labels), children(nodes))

    def children(nodes):
        return st.lists(nodes, min_size=1, max_size=3).map(tuple)

    return children(st.recursive(TEXTS, element, max_leaves=4)).map(lambda c: Tree(root, c))


@st.composite
def envs(draw, names=False):
    pairs = draw(st.lists(st.tuples(trees("in", "uv"), trees("a", "abc")), min_size=1, max_size=3))
    return TreeTransformEnv(
        train=[*pairs, (Tree("in", ("x",)), Tree("a", (Tree("b", ("x",)),)))],
        max_move=draw(st.sampled_from([0, 1, 2, math.inf])),
        oracle="greedy-structure",
        skip=draw(st.booleans()),
        features=draw(st.sampled_from(["paper", "rich"])),
        context=draw(st.tuples(*[st.integers(0, 3)] * 4)),
        loss=draw(st.sampled_from(["f_structure", "parts"])),
        positions=draw(st.booleans()),
        names=names,
        template=False,  # It makes some of the oracle's costs larger.
        cut=False,  # It refuses targets whose texts are not in the input.
    )


@st.composite
def shuffled_envs(draw):
    """With the defaults of `-v1`, on targets whose leaves come in another order, among clutter."""
    random, pairs = draw(st.randoms(use_true_random=True)), []
    for _ in range(draw(st.integers(1, 3))):
        rows = [
            Tree("row", (Tree("b", ("",)), Tree("c", ("",)))) for _ in range(random.randrange(7))
        ]
        head, tail = draw(trees("head", "de")), Tree("tail", ("",))
        numbers = iter(range(1000))
        target = Tree("a", (head, *rows, tail)).with_texts(lambda _, n=numbers: [f"t{next(n)}"])
        texts = [*target.texts(), *["menu"] * random.randrange(3)]
        for _ in range(random.randrange(4)):
            texts.insert(random.randrange(len(texts)), texts.pop(random.randrange(len(texts))))
        pairs.append((Tree("in", tuple(Tree("u", (text,)) for text in texts)), target))
    return TreeTransformEnv(train=pairs)


def walk(env, random):
    """Plays the first example at random in both forms. Yields (obs, x, y, gold) before a step."""
    task, problem = env.problem.task, env.problem
    x = problem.leaves(env.examples.inputs[0])
    (gold,) = problem.goals(env.examples.take([0]), [x])
    y, (obs, _) = task.initial(x), env.reset(options={"index": 0})
    while actions := task.actions(x, y):
        yield obs, x, y, gold
        choice = random.randrange(len(actions))
        after = task.apply(x, y, actions[choice])
        obs, reward, ended, _, info = env.step(choice)
        assert env.current()[1].partial == after
        assert reward == pytest.approx(task.loss(y, gold) - task.loss(after, gold), abs=1e-12)
        y = after
    assert ended
    assert info["loss"] == pytest.approx(task.loss(y, gold), abs=1e-12)
    assert problem.bare(info["prediction"]) == y.tree


def check_against_twin(env, random):
    tables, task = env.problem._tables, env.problem.task
    theta = np.random.default_rng(0).normal(size=env.n_features)
    rows = dict(zip(tables.facts, tables.features.rows.tolist(), strict=True))
    for obs, x, y, _ in walk(env, random):
        actions, scores = task.actions(x, y), obs.scores(theta)
        assert [env.action_name(a) for a in obs] == list(map(action_name, actions))
        for a in random.sample(range(len(actions)), min(3, len(actions))):
            plain = task.features(x, y, actions[a])
            parts = {name: name.split(" & ", 1) for name in plain}
            known = {name: value for name, value in plain.items() if parts[name][1] in rows}
            assert env.named_features(a) == known
            ids = {rows[parts[n][1]] + tables.kinds.index(parts[n][0]): known[n] for n in known}
            assert obs[a] == ids
            assert scores[a] == pytest.approx(sum(theta[i] * value for i, value in ids.items()))


@settings(max_examples=120, deadline=None, derandomize=True)
@given(envs() | envs(names=True) | shuffled_envs(), st.randoms(use_true_random=True))
def test_actions_features_and_rewards_equal_the_plain_twins(env, random):
    check_against_twin(env, random)


@given(shuffled_envs())
def test_learned_moves_can_build_every_training_target(env):
    assert evaluate(Oracle().learn(env), env)["f_structure"] == 100


@settings(max_examples=40, deadline=None, derandomize=True)
@given(envs(), st.randoms(use_true_random=True))
def test_incremental_gains_equal_scores_from_scratch(env, random):
    task = env.problem.task
    for _, x, y, gold in walk(env, random):
        before = similarities(y.tree, gold)
        after = [similarities(task.apply(x, y, a).tree, gold) for a in task.actions(x, y)]
        for metric in METRICS:
            expected = np.array([scores[metric] - before[metric] for scores in after])
            np.testing.assert_allclose(env.live_batch.gains(metric), expected, atol=1e-12)
        structure = np.array([scores["f_structure"] for scores in after])
        costs = (structure.max() - structure) * max(len(x) * env.problem.parts_per_leaf, 1)
        np.testing.assert_allclose(env.oracle_costs(), costs, atol=1e-9)


def insertions(node, new):
    """Every tree that has `new` as one more child of some node, with the way to it."""
    for at in range(len(node.children) + 1):
        before, after = node.children[:at], node.children[at:]
        yield Tree(node.label, (*before, new, *after)), (node.label,), before[-1:], after[:1]
        if after and isinstance(after[0], Tree):
            for child, way, left, right in insertions(after[0], new):
                yield (
                    Tree(node.label, (*before, child, *after[1:])),
                    (node.label, *way),
                    left,
                    right,
                )


def brute_force(tree, targets, max_move, ordered):
    """All ways to add the text NEW, filtered by the constraints as the paper words them."""

    def paths(node):
        if isinstance(node, str):
            return {(TEXT,)}
        return {(node.label, *path) for child in node.children for path in paths(child)}

    seen = set().union(*map(paths, targets))
    siblings = {
        pair
        for target in targets
        for element in target.elements()
        for pair in itertools.combinations(map(label_of, element.children), 2)
    }
    for length in range(max(map(len, seen)) - 1):
        for labels in itertools.product("abc", repeat=length):
            new = "NEW"
            for label in reversed(labels):
                new = Tree(label, (new,))
            for result, way, left, right in insertions(tree, new):
                row = [label_of(node) for node in (*left, new, *right)]
                if (
                    (*way, *labels, TEXT) in seen
                    and list(result.texts())[::-1].index("NEW") <= max_move
                    and (not ordered or set(itertools.pairwise(row)) <= siblings)
                ):
                    yield result


@settings(max_examples=30, deadline=None, derandomize=True)
@given(envs(), st.randoms(use_true_random=True))
def test_compiled_actions_equal_brute_force_enumeration(env, random):
    problem = env.problem
    targets = [problem.bare(gold) for gold in env.examples.golds]
    for obs, _, y, _ in walk(env, random):
        expected = list(brute_force(y.tree, targets, problem.max_move, True))
        expected += [y.tree] * problem.skip
        expected = expected or list(brute_force(y.tree, targets, problem.max_move, False))
        forks = env.live_batch.fork([0] * len(obs))
        forks.step(obs.actions)
        found = []
        for slot in range(len(obs)):
            tree, order, _ = forks.partial(slot).partial
            new = iter([leaf == y.step for leaf in order])
            found.append(tree.with_texts(lambda text, new=new: ["NEW" if next(new) else text]))
        assert sorted(map(repr, found)) == sorted(map(repr, expected))


def test_a_state_with_no_action_waives_the_order_of_siblings_and_loses_no_text():
    train = [(["one", "two"], "<r><a>one</a><b>two</b></r>")]
    env = TreeTransformEnv(train=train)
    env.reset(seed=0)
    assert env.action_name(1) == "r[1]/+b[1]"
    obs, *_ = env.step(1)  # In training, nothing ever follows b.
    names = [env.action_name(action) for action in obs]
    assert names == ["r[1]/+a[2]", "r[1]/+b[2]", "r[1]/b[1]/+#text[2]"]


def test_min_path_count_removes_rare_label_paths():
    train = [(["x", "y", "z"], "<r><a>x</a><a>y</a><b>z</b></r>")]
    assert len(TreeTransformEnv(train=train).reset()[0]) == 2
    assert len(TreeTransformEnv(train=train, min_path_count=2).reset()[0]) == 1
    with pytest.raises(InputError, match="min_path_count=3 leaves no label path"):
        TreeTransformEnv(train=train, min_path_count=3)


def test_slots_of_a_batch_match_single_episodes():
    env, rng = TreeTransformEnv("Listings", features="rich"), np.random.default_rng(0)
    many, singles = env.batch(3), [env.batch(1) for _ in range(3)]
    many.start([2, 0], [5, 7])
    singles[2].start([0], [5])
    singles[0].start([0], [7])
    while many.active.any():
        states = many.candidates()
        assert list(states) == [single.candidates()[0] for single in singles]
        assert list(many.oracle_costs()) == [c for one in singles for c in one.oracle_costs()]
        actions = [rng.integers(len(state) or 1) for state in states]
        rewards = [one.step([a])[0][0] for one, a in zip(singles, actions, strict=True)]
        assert list(many.step(actions)[0]) == rewards


def test_forks_are_independent_and_keys_tell_equal_states():
    env = TreeTransformEnv(train=[(["x", "x", "y"], "<r><a>x</a><a>y</a></r>")])
    batch = env.batch(1)
    batch.start([0], [0])
    forks = batch.fork([0, 0, 0])
    place, skip = 0, -1
    for actions in ([place, skip, place], [skip, place, place]):
        counts = np.diff(forks.candidates().offsets)
        forks.step(np.array(actions) % counts)
    first, second, third = forks.keys()
    assert first == second != third
    assert batch.output(0) == Tree("r")


def test_an_illegal_action_changes_no_slot():
    batch = TreeTransformEnv("Listings").batch(2)
    batch.start([0, 1], [0, 1])
    before = batch.candidates()
    for illegal in (-1, len(before[1])):
        with pytest.raises(InputError, match="illegal in slot 1"):
            batch.step([0, illegal])
    assert batch.candidates() == before


def test_too_many_actions_are_refused_and_never_cut(monkeypatch):
    monkeypatch.setattr(batch_module, "MAX_ACTIONS", 20)
    lines = [str(number) for number in range(30)]
    env = TreeTransformEnv(train=[(lines, Tree("r", tuple(lines)))], max_move=math.inf)
    env.reset()
    with pytest.raises(InputError, match="21 actions, and the limit is 20"):
        for _ in lines:
            env.step(0)


def test_a_long_document_outgrows_its_first_room_and_stays_exact():
    lines = [f"line {number}" for number in range(500)]
    target = Tree("r", tuple(Tree("a", (Tree("b", (line,)),)) for line in lines))
    env = TreeTransformEnv(train=[(lines, target)], max_move=3, loss="f_structure")
    obs, _ = env.reset(seed=0)
    while obs:
        obs, *_, info = env.step(env.action_space.sample())
    score = similarities(env.problem.bare(info["prediction"]), target)["f_structure"]
    assert 0 < score == pytest.approx(1 - info["loss"])
