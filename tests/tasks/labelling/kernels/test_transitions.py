"""`transitions="valid"` and `loss="span_f1"`, against regular expressions and the plain twin."""

import itertools
import re

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import load, make_agent

from spmdp_gym import InputError
from spmdp_gym.tasks.labelling.metrics import span_f1
from spmdp_gym.tasks.labelling.plain import PlainLabelling, PlainSpanLabelling

ORDERS = ["left-to-right", "right-to-left", "free"]
# Training labels, and what all valid sequences look like, with the dashes left out.
SCHEMES = {
    "bio": ("B-x I-x O B-y I-y", r"(O|B(.)(I\2)*)*"),
    "iob1": ("I-x B-x O I-y B-y", r"(O|I(.)([IB]\2)*)*"),
    "iobes": ("B-x I-x E-x O S-y B-y E-y", r"(O|Sy|Bx(Ix)*Ex|ByEy)*"),
    "bilou": ("B-x I-x L-x O U-x", r"(O|Ux|Bx(Ix)*Lx)*"),
    "bmes": ("B M E S", r"(S|BM*E)*"),
    "pairs only": ("B-x E-x", r"(Sx|BxEx)*"),
    "suffixes": ("x-B x-I O", r"(O|xB(xI)*)*"),
}


def make(labels, **keywords):
    golds = [each.split() for each in labels.split(",")]
    train = [([f"w{k % 3}" for k in range(len(gold))], gold) for gold in golds]
    return gym.make("SeqLabel-v1", train=train, **keywords).unwrapped


def is_valid(labels, pattern):
    return bool(re.fullmatch(pattern, "".join(labels).replace("-", "")))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_episodes_reach_every_valid_sequence_and_nothing_else(scheme, order):
    labels, pattern = SCHEMES[scheme]
    problem = make(labels, order=order, context=0).problem
    for length in (1, 2, 3, 5):
        batch = problem.replay(["w0"] * length, [])
        for _ in range(length):
            candidates = batch.candidates()
            counts = np.diff(candidates.offsets)
            assert counts.all(), "a dead end"
            batch = batch.fork(np.arange(batch.size).repeat(counts))
            batch.step(candidates.actions)
            batch = batch.fork(np.unique(batch.keys(), return_index=True)[1])
        every = itertools.product(problem.labels, repeat=length)
        reached = {tuple(batch.output(slot)) for slot in range(batch.size)}
        assert reached == {each for each in every if is_valid(each, pattern)}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("scheme", ["bio", "iob1", "iobes"])
@pytest.mark.parametrize(
    ("loss", "transitions"), [("hamming", "valid"), ("span_f1", "valid"), ("span_f1", "any")]
)
def test_the_plain_twin_has_the_same_actions_rewards_and_costs(scheme, order, loss, transitions):
    env = make(SCHEMES[scheme][0] + ",O O", order=order, loss=loss, transitions=transitions)
    problem, rng = env.problem, np.random.default_rng(0)
    settings = problem.labels, order, 2, True, 1, problem.scheme
    task = PlainLabelling(*settings)
    if loss == "span_f1":
        task = PlainSpanLabelling(*settings, density=problem.facts.density)
    assert not (task.oracle_is_optimal or env.live_batch.oracle_is_optimal)
    for index in [0] * 8 + [1] * 2:
        x, gold = env.examples.inputs[index], env.examples.golds[index]
        observation, y = env.reset(options={"index": index})[0], task.initial(x)
        while actions := task.actions(x, y):
            names = [f"{at}: {label}" if order == "free" else label for at, label in actions]
            assert [env.action_name(action) for action in observation] == names
            costs = env.oracle_costs()
            assert costs.tolist() == pytest.approx(task.oracle_costs(x, y, gold), abs=1e-5)
            k = costs.argmin() if rng.random() < 0.5 else rng.integers(len(actions))
            action = observation.actions[k]
            ids = {feature for _, feature, _ in env.live_batch.describe(0, action)}
            assert set(observation[action]) == ids
            observation, reward, _, _, info = env.step(action)
            y, before = task.apply(x, y, actions[k]), y
            assert reward == pytest.approx(task.loss(before, gold) - task.loss(y, gold))
        if loss == "span_f1" and index == 0:
            assert info["loss"] == pytest.approx(1 - span_f1([y], [gold]) / 100)


@pytest.mark.parametrize("order", ORDERS)
def test_the_one_call_decoder_equals_argmax_steps(order):
    env = make(SCHEMES["iobes"][0], order=order, context=1, loss="span_f1")
    for seed in range(10):
        theta = np.random.default_rng(seed).normal(size=env.n_features).astype(np.float32)
        stepped = env.batch(1).replay(0, [])
        at_once = stepped.fork([0])
        at_once.play_greedily(theta)
        while state := stepped.candidates()[0]:
            stepped.step([state.actions[state.scores(theta).argmax()]])
        assert (at_once.output(0), at_once.loss[0]) == (stepped.output(0), stepped.loss[0])


def test_an_invalid_action_is_refused():
    env = make("B-x I-x O")
    with pytest.raises(InputError, match="illegal"):
        env.batch(1).replay(0, [env.problem.labels.index("I-x")])


@pytest.mark.parametrize(
    ("labels", "learned"),
    [
        ("O I-y I-y,B-x O B-x", "O B-y I-y"),
        ("B-x O I-x,I-x O I-y", "I-x O I-x"),
        ("B-x O I-x I-x,B-x L-x", "U-x O B-x L-x"),
        ("M M O,B M E S", "B E O"),
    ],
)
def test_labels_that_break_their_scheme_are_learned_as_the_same_spans(labels, learned, caplog):
    env = make(labels)
    assert "1 of 2 training sequences break" in caplog.text
    observation, ended = env.reset(options={"index": 0})[0], False
    while not ended:
        observation, _, ended, _, info = env.step(observation.actions[env.oracle_costs().argmin()])
    assert (" ".join(info["prediction"]), info["loss"]) == (learned, 0)


def test_labels_of_no_scheme_are_unconstrained_and_have_no_span_loss():
    assert len(make("NOUN I-x O").reset()[0]) == 3
    with pytest.raises(InputError, match=r"span_f1.*'NOUN'"):
        make("NOUN I-x O", loss="span_f1")


@pytest.mark.parametrize(
    "name", ["sarsa", "olpomdp", "lols", "laso", "random", "perceptron", "maxent-l2", "svm"]
)
def test_a_saved_model_gives_valid_sequences_only(name, tmp_path):
    labels, pattern = SCHEMES["iobes"]
    make_agent(name).learn(make(labels), passes=3).save(tmp_path / "m")
    inputs = [list(x) for n in (1, 2, 4) for x in itertools.product(["w0", "w1", "w2"], repeat=n)]
    outputs = load(tmp_path / "m").predict(inputs)
    if name == "sarsa":
        outputs += load(tmp_path / "m").predict(inputs, beam=3)
    assert all(is_valid(output, pattern) for output in outputs)
