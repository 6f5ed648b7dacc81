"""The compiled rules against their plain twin, and the oracle against brute force."""

import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.data.tokens.conllu import is_projective, projective_ranks, tree_fault
from spmdp_gym.tasks.parsing.env import DepParseEnv
from spmdp_gym.tasks.parsing.plain import PlainParsing, PlainSwapping

FORMS = ["the", "Dogs", "ran", "é", ",", "a b", "<none>", "42"]
TAGS = ["DET", "NOUN", "VERB", "PUNCT", "AUX"]
FEATS = ["_", "Case=Nom|Number=Sing", "Case=Acc|Gender=Fem|Number=Sing", "Mood=Ind|Number=Plur"]


def twin(env):
    plain = PlainParsing if env.problem.projective else PlainSwapping
    return plain(env.problem.labels, env.problem.root_labels, env.problem.lexicon)


def random_pair(rng, length, labels):
    """Any tree, projective or not."""
    order, heads = (rng.permutation(length) + 1).tolist(), {}
    for placed, word in enumerate(order):
        heads[word] = order[rng.integers(placed)] if placed else 0
    words = [tuple(str(rng.choice(each)) for each in (FORMS, TAGS, FORMS, FEATS)) for _ in order]
    return words, [(heads[k + 1], str(rng.choice(labels))) for k in range(length)]


@pytest.mark.parametrize(
    ("n_labels", "keywords"),
    [(3, {}), (90, {}), (2, {"projective": False, "reads": "upos,lemma,feats"})],
)
def test_the_compiled_rules_equal_the_plain_ones(n_labels, keywords):
    rng, labels = np.random.default_rng(n_labels), [f"l{k}" for k in range(n_labels)]
    train = [random_pair(rng, 12, labels) for _ in range(30)]
    test = [random_pair(rng, length, [*labels, "unseen"]) for length in (1, 2, 7, 20)]
    env = DepParseEnv(train=train, test=test, split="test", **keywords)
    task = twin(env)
    for index, (x, gold) in enumerate(test):
        observation, y = env.reset(options={"index": index})[0], task.initial(x)
        assert env.live_batch.loss[0] == task.loss(y, gold)
        while actions := task.actions(x, y):
            assert [task.all_actions[action] for action in observation] == actions
            costs = np.array(task.oracle_costs(x, y, gold))
            assert env.oracle_costs().tolist() == (costs - costs.min()).tolist()
            k = 0 if rng.random() < 0.45 else rng.integers(len(actions))
            k = -1 if actions[-1][0] == "swap" and rng.random() < 0.4 else k
            action = observation.actions[k]
            assert env.action_name(action) == " ".join(actions[k]).strip()
            assert env.named_features(action) == task.features(x, y, actions[k])
            summed = dict.fromkeys(observation[action], 0.0)
            for _, feature, value in env.live_batch.describe(0, action):
                summed[feature] += value
            assert summed == pytest.approx(observation[action])
            observation, reward, _, _, info = env.step(action)
            y, before = task.apply(x, y, actions[k]), y
            assert reward == task.loss(before, gold) - task.loss(y, gold)
            assert env.current()[1] == y
        assert info["prediction"] == y.arcs
        assert info["loss"] == sum(a != b for a, b in zip(y.arcs, gold, strict=True))


def trees(length):
    every = itertools.product(range(length + 1), repeat=length)
    return [heads for heads in every if heads.count(0) == 1 and not tree_fault(heads)]


def projective_trees(length):
    return list(filter(is_projective, trees(length)))


@pytest.mark.parametrize(
    ("length", "labels", "n_trees"),
    [(1, "ab", 1), (2, "ab", 2), (3, "ab", 7), (4, "ab", 30), (5, "a", 143)],
)
def test_costs_equal_brute_force_in_every_state_of_every_projective_tree(length, labels, n_trees):
    """Brute force knows only the transitions, and counts a finished parse's wrong words."""
    x = [("w", "X")] * length
    golds = [
        [(head, labels[(k + head) % len(labels)]) for k, head in enumerate(heads)]
        for heads in projective_trees(length)
    ]
    assert len(golds) == n_trees  # binomial(3n - 2, n - 1) / n
    env = DepParseEnv(train=[(x, gold) for gold in golds])
    task = twin(env)

    @functools.cache
    def least_losses(y):
        after = [least_losses(task.apply(x, y, action)) for action in task.actions(x, y)]
        final = [sum(a != b for a, b in zip(y.arcs, gold, strict=True)) for gold in golds]
        return np.min(after, axis=0) if after else np.array(final)

    batch = env.batch(n_trees)
    assert batch.oracle_is_optimal
    batch.start(range(n_trees), range(n_trees))
    waiting, seen = [(task.initial(x), batch)], {}
    while waiting:
        y, batch = waiting.pop()
        if seen.setdefault(batch.keys()[0], y) is not y:
            assert seen[batch.keys()[0]] == y
            continue
        assert batch.loss.tolist() == least_losses(y).tolist()
        costs = batch.oracle_costs().reshape(n_trees, -1)
        for k, action in enumerate(task.actions(x, y)):
            following, fork = task.apply(x, y, action), batch.fork(range(n_trees))
            assert costs[:, k].tolist() == (least_losses(following) - least_losses(y)).tolist()
            fork.step([task.all_actions.index(action)] * n_trees)
            waiting.append((following, fork))
    assert len(seen) == least_losses.cache_info().currsize
    finished = {tuple(head for head, _ in y.arcs) for y in seen.values() if all(y.arcs)}
    assert finished == set(projective_trees(length))


@given(st.integers(1, 40), st.integers(0, 1000), st.floats(0, 1), st.booleans())
def test_any_play_ends_in_a_single_rooted_tree(length, seed, shifting, projective):
    rng = np.random.default_rng(seed)
    env = DepParseEnv(train=[random_pair(rng, length, ["a", "b"])], projective=projective)
    observation, _ = env.reset(seed=0)
    for _ in range(2 * length if projective else length * (length + 1)):
        action = observation.actions[0] if rng.random() < shifting else observation.actions[-1]
        observation, _, done, _, info = env.step(action)
        if done:
            break
    heads = [head for head, _ in info["prediction"]]
    assert done and heads.count(0) == 1 and tree_fault(heads) is None


def free_endings(batch):
    """The finished batch of every path of actions that cost nothing."""
    while batch.active.any():
        candidates, free = batch.candidates(), batch.oracle_costs() == 0
        parents = np.arange(batch.size).repeat(np.diff(candidates.offsets))[free]
        done = np.flatnonzero(~batch.active)
        batch = batch.fork([*parents, *done])
        batch.step([*candidates.actions[free], *done])
    return batch


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 6])
def test_with_swaps_every_path_that_the_oracle_allows_builds_any_gold_tree(length):
    golds = [[(head, "dep") for head in heads] for heads in trees(length)]
    assert len(golds) == length ** (length - 1)  # Cayley's formula.
    env = DepParseEnv(train=[(["w"] * length, gold) for gold in golds], projective=False, bits=14)
    batch = env.batch(len(golds))
    batch.start(range(len(golds)), range(len(golds)))
    ends = free_endings(batch)
    assert not ends.loss.any()
    assert {tuple(ends.output(slot)) for slot in range(ends.size)} == set(map(tuple, golds))


@given(st.integers(1, 40), st.integers(0, 1000))
def test_the_oracle_builds_long_trees_and_swaps_only_where_arcs_cross(length, seed):
    rng = np.random.default_rng(seed)
    x, gold = random_pair(rng, length, ["a", "b"])
    ranks = [0, *projective_ranks([head for head, _ in gold])]
    untangled = [(ranks[gold[word][0]], gold[word][1]) for word in np.argsort(ranks[1:])]
    assert is_projective([head for head, _ in untangled])
    env = DepParseEnv(train=[(x, gold), (x, untangled)], projective=False, bits=14)
    for index, wanted in enumerate([gold, untangled]):
        observation, steps = env.reset(options={"index": index})[0], 0
        while observation:
            action = rng.choice(observation.actions[env.oracle_costs() == 0])
            (observation, *_, info), steps = env.step(action), steps + 1
        assert list(info["prediction"]) == wanted
    assert steps == 2 * length


def test_with_swaps_states_have_equal_keys_just_if_they_are_equal():
    x = [("w", "X")] * 4
    env = DepParseEnv(train=[(x, [(k, "a") for k in range(4)])], projective=False)
    task, batch, seen = twin(env), env.batch(1), {}
    waiting = [(task.initial(x), batch.replay(0, []))]
    while waiting:
        y, batch = waiting.pop()
        assert batch.partial(0) == y
        if seen.setdefault(batch.keys()[0], y) is not y:
            assert seen[batch.keys()[0]] == y
            continue
        for action in task.actions(x, y):
            fork, ids = batch.fork([0]), np.array([task.all_actions.index(action)])
            fork.step(ids)
            assert batch.keys_after([0], ids) == fork.keys()
            waiting.append((task.apply(x, y, action), fork))
    assert len(set(seen.values())) == len(seen)
    assert {tuple(head for head, _ in y.arcs) for y in seen.values() if all(y.arcs)} == set(
        trees(4)
    )


def test_a_non_projective_tree_is_kept_and_its_oracle_is_not_called_optimal():
    gold = [(3, "dep"), (4, "dep"), (0, "root"), (3, "dep")]
    env = DepParseEnv(train=[([("w", "X")] * 4, gold)])
    observation, _ = env.reset(seed=0)
    assert not env.live_batch.oracle_is_optimal
    while observation:
        observation, *_, info = env.step(observation.actions[env.oracle_costs().argmin()])
    assert info["loss"] == 1


@pytest.mark.parametrize(("played", "action"), [([], 1), ([0], 2), ([0], 3), ([0, 0], 0), ([], -1)])
def test_the_batch_refuses_an_illegal_action(played, action):
    batch = DepParseEnv(train=[(["a", "b"], [(2, "dep"), (0, "root")])]).batch(1)
    batch.start([0], [0])
    for each in played:
        batch.step([each])
    with pytest.raises(InputError, match="illegal"):
        batch.step([action])
