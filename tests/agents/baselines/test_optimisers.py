"""Each trained model against another implementation of the same objective."""

import itertools

import gymnasium as gym
import numpy as np
import pycrfsuite
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from spmdp_agents import make_agent

import spmdp_gym  # noqa: F401

N = 3  # Labels, and features.


def noisy(count, seed=0, longest=3):
    """Sequences of rows in [-1, 1]. A label follows from its row, or repeats the one before."""
    rng, pairs = np.random.default_rng(seed), []
    for _ in range(count):
        x = rng.uniform(-1, 1, (rng.integers(1, longest + 1), N)).astype(np.float32)
        y = (x + rng.normal(0, 0.4, x.shape)).argmax(axis=1)
        y[1:] = np.where(rng.random(len(y) - 1) < 0.3, y[:-1], y[1:])
        pairs.append((x, y.tolist()))
    return pairs


def learned(name, pairs, **settings):
    return make_agent(name, **settings).learn(gym.make("SeqLabel-v1", train=pairs))


def phi(x, labels):
    features, edges = np.zeros((N, N)), np.zeros((N + 1, N + 1))
    for row, label in zip(x, labels, strict=True):
        features[:, label] += row
    for edge in itertools.pairwise([N, *labels, N]):
        edges[edge] += 1
    return np.concatenate([features.ravel(), edges.ravel()])


def labellings(x):
    return list(itertools.product(range(N), repeat=len(x)))


def flat(agent):
    return np.concatenate([each.ravel() for each in agent.chain])


@pytest.mark.parametrize("name", ["svm-struct", "m3n"])
def test_max_margin_weights_solve_the_quadratic_program_with_every_constraint_listed(name):
    pairs, c, size = noisy(8), 0.5, N * N + (N + 1) ** 2
    rows, losses = [], []
    for i, (x, gold) in enumerate(pairs):
        for y in labellings(x):
            rows.append(np.append(phi(x, gold) - phi(x, y), np.eye(len(pairs))[i]))
            losses.append(sum(np.not_equal(y, gold)))
    rows = np.array(rows)
    exact = minimize(
        lambda v: (
            v[:size] @ v[:size] / 2 + c * v[size:].sum(),
            np.append(v[:size], [c] * len(pairs)),
        ),
        np.zeros(size + len(pairs)),
        jac=True,
        constraints={"type": "ineq", "fun": lambda v: rows @ v - losses, "jac": lambda v: rows},
        options={"ftol": 1e-9},
    )
    assert exact.success
    assert np.abs(exact.x[:size]).max() > 0.5
    assert flat(learned(name, pairs, c=c, passes=600)) == pytest.approx(exact.x[:size], abs=0.03)


@pytest.mark.parametrize("average", [True, False])
def test_the_perceptron_equals_the_textbook_rule(average):
    x, gold = np.random.default_rng(3).uniform(-1, 1, (5, N)).astype("f"), [2, 1, 0, 2, 2]
    w, iterates = np.zeros(N * N + (N + 1) ** 2), []
    for _ in range(6):
        w = w + phi(x, gold) - phi(x, max(labellings(x), key=lambda y: w @ phi(x, y)))
        iterates.append(w)
    assert not np.allclose(iterates[0], iterates[-1])
    agent = learned("perceptron", [(x, gold)], passes=6, average=average)
    assert flat(agent) == pytest.approx(np.mean(iterates, axis=0) if average else w, abs=1e-4)


def test_the_exported_crf_predicts_as_crfsuite_does(tmp_path):
    def items(x):
        rows = [{f"x{k}": float(value) for k, value in enumerate(row)} | {"b": 1} for row in x]
        rows[0]["start"] = rows[-1]["end"] = 1
        return rows

    train, test = noisy(60, longest=6), [x for x, _ in noisy(100, 1, longest=6)]
    # Without minfreq, CRFsuite drops the features whose values sum to less than 0.
    settings = {"c2": 0.2, "feature.possible_transitions": True, "feature.minfreq": -1e30}
    trainer = pycrfsuite.Trainer("lbfgs", settings, False)
    for x, y in train:
        trainer.append(items(x), list(map(str, y)))
    trainer.train(str(tmp_path / "model"))
    with pycrfsuite.Tagger().open(str(tmp_path / "model")) as tagger:
        theirs = [list(map(int, tagger.tag(items(x)))) for x in test]
    assert learned("crf", train, l2=0.2, passes=500).predict(test) == theirs


@pytest.mark.parametrize(
    ("name", "settings", "reference"),
    [
        ("svm", {"passes": 1000}, SVC(kernel="linear")),
        ("maxent-l2", {}, LogisticRegression()),
        ("maxent-l2", {"solver": "saga"}, LogisticRegression()),
        ("maxent-l1", {"solver": "saga"}, LogisticRegression(C=10)),
    ],
)
def test_classifiers_agree_with_scikit_learn_used_directly(name, settings, reference):
    train, test = noisy(200), np.concatenate([x for x, _ in noisy(200, 1)])
    reference.fit(*(np.concatenate(part) for part in zip(*train, strict=True)))
    (ours,) = learned(name, train, c=1.0, **settings).predict([test])
    assert np.mean(reference.predict(test) == ours) > 0.97


@pytest.mark.parametrize("solver", ["saga", "liblinear"])
def test_only_the_l1_penalty_zeroes_the_weights_of_noise(solver):
    rng = np.random.default_rng(0)
    pairs = [(np.hstack([x, rng.uniform(-1, 1, (len(x), 40))]), y) for x, y in noisy(100)]
    kept = len(learned("maxent-l1", pairs, c=0.1, solver=solver).weights()["data"])
    assert 3 <= kept < 20
    assert len(learned("maxent-l2", pairs, c=0.1).weights()["data"]) == 43 * N
