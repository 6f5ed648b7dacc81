"""The network's fast paths, against slow ones that are plainly right."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
import torch
from spmdp_agents import Recurrent, load
from spmdp_agents.recurrent import objectives
from spmdp_agents.recurrent.encoder import (
    Bags,
    Encodings,
    SparseEmbedding,
    _BiLstm,
    _shifted,
    dropout,
)
from spmdp_agents.recurrent.network import Step, _attend

from tests.own_data import tagged


@pytest.fixture(scope="module")
def trees():
    """Two states of different sizes whose candidates are sums of terms, and an idle slot."""
    batch = gym.make("TreeTransform-Listings-v0").unwrapped.batch(3)
    batch.start([0, 2], [0, 1])
    states = batch.candidates()
    batch.step([states[0].actions[-1], -1, states[2].actions[0]])
    candidates = batch.candidates()
    assert len(candidates.factors.links) and np.diff(candidates.offsets)[[0, 2]].min() > 1
    return candidates


def test_logits_that_are_linear_in_the_features_give_the_linear_scores(trees):
    space, rng = trees.space, np.random.default_rng(0)
    theta = rng.normal(size=space.n_features).astype(np.float32)
    step = Step(trees, np.empty(0), space.stride, True)
    counts, rows, values = step.runs.features
    logits = np.zeros((len(counts), space.stride), np.float32)
    weights = theta[rows[:, None] * space.stride + np.arange(space.stride)]
    np.add.at(logits, np.arange(len(counts)).repeat(counts), weights * values[:, None])
    flat = np.append(logits, np.zeros(8, np.float32))
    assert step.scores(flat, None) == pytest.approx(trees.scores(theta), abs=1e-4)

    of_scores, of_logits = rng.normal(size=len(trees.actions)), np.zeros_like(flat)
    step.add_gradient(of_logits, of_scores)
    assert of_logits @ flat == pytest.approx(of_scores @ trees.scores(theta), abs=1e-3)

    played = np.array([1, -1, trees.offsets[2]])
    terms = step.terms(np.arange(3), played)
    sums = np.bincount(terms.cells, logits[terms.runs, terms.symbols])
    assert sums == pytest.approx(trees.scores(theta)[played] * [1, 0, 1], abs=1e-4)


def test_each_objectives_gradient_is_that_of_autograd(trees):
    offsets = trees.offsets
    scores = np.random.default_rng(0).normal(size=offsets[-1]).astype(np.float32)
    played, gains = np.array([1, -1, offsets[2]]), np.array([0.5, 9, -2], np.float32)
    free = np.arange(len(scores)) % 2 == 0
    leaf = torch.tensor(scores, requires_grad=True)
    states = [(k, slice(offsets[k], offsets[k + 1])) for k in (0, 2)]
    logs = torch.cat([leaf[span].log_softmax(0) for _, span in states])
    cases = [
        (objectives._likelihood(trees, played, scores), -logs[played[[0, 2]]].sum()),
        (
            objectives._likelihood_of_any(trees, free, scores),
            -sum(logs[span][free[span]].logsumexp(0) for _, span in states),
        ),
        (
            objectives._reinforce_loss(trees, played, gains, 0.3, scores),
            -sum(float(gains[k]) * logs[played[k]] for k, _ in states) + 0.3 * logs.exp() @ logs,
        ),
    ]
    for (gradient, _), loss in cases:
        (wanted,) = torch.autograd.grad(loss, leaf, retain_graph=True)
        assert gradient == pytest.approx(wanted.numpy(), abs=1e-5)


def test_the_padded_bilstm_reads_each_sequence_as_if_alone():
    torch.manual_seed(0)
    both, firsts = _BiLstm(5), np.cumsum([0, 3, 0, 40, 1, 2, 3])
    vectors = torch.randn(firsts[-1], 5)
    alone = [
        torch.cat([both.forwards(x)[0], both.backwards(x.flip(0))[0].flip(0)], dim=1)
        for x in vectors.split(np.diff(firsts).tolist())
        if len(x)
    ]
    assert torch.allclose(both(vectors, firsts), torch.cat(alone), atol=1e-5)


def test_a_table_moves_only_the_rows_that_were_read():
    table, squares = SparseEmbedding(5, 2), np.zeros(5, np.float32)
    table.vectors = np.ones(table.shape, np.float32)
    bags = Bags(np.array([1, 0, 4]), np.array([3, 3, 1, 1, 1]), np.array([2, 2, 1, 1, 1], "f4"))
    sums = table.embed(bags, torch.device("cpu"))
    assert sums[:, 0].tolist() == [2, 0, 2.5]
    sums.backward(torch.tensor([[1.0, -1], [7, 7], [2, -2]]))
    table.descend(squares, 0.5)
    assert squares.tolist() == [0, 9, 0, 16, 0]
    assert table.vectors == pytest.approx(1 - np.outer([0, 1, 0, 1, 0], [0.5, -0.5]), abs=1e-4)


def test_dropout_keeps_the_mean_and_can_take_whole_vectors():
    torch.manual_seed(0)
    ones = torch.ones(5000, 7)
    dropped = dropout(ones, 0.25, True)
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert set(dropout(ones, 0.5, True, whole=True).sum(dim=1).tolist()) == {0, 14}
    assert dropout(ones, 0.5, False) is ones


@pytest.mark.parametrize("window", [256, 2])
def test_whole_episodes_get_the_scores_that_single_steps_do(window, monkeypatch):
    """Learning runs all steps at once, or a window of them, and playing runs one."""
    env = gym.make("SeqLabel-v1", train=tagged(6), order="free")
    settings = {"dropout": 0, "input_dropout": 0, "embed_features": True, "layers": 2}
    agent = Recurrent(batch_size=6, rate=0.03, **settings).learn(env, 4)
    monkeypatch.setattr("spmdp_agents.recurrent.training._WINDOW", np.array([window, 9999, 99999]))
    seen, real = {}, Step.scores

    def recording(step, logits, theta):
        scores = real(step, logits, theta)
        seen.setdefault(step, []).append(scores.copy())
        return scores

    monkeypatch.setattr(Step, "scores", recording)
    agent.learn(env, 1, training="dagger", feature_rate=0)
    assert len(seen) >= 4
    for played, learned in seen.values():
        assert played.std() > 0.1 and learned == pytest.approx(played, abs=1e-4)


# The encoder-decoder: a picture in, and words that do not line up with it out.


COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}


def flag(top, bottom):
    picture = np.empty((32, 32, 3), np.uint8)
    picture[:16], picture[16:] = COLOURS[top], COLOURS[bottom]
    return picture, f"{top} over {bottom}"


def test_it_learns_captions_and_keeps_them_in_its_file(tmp_path):
    pairs = [flag(*colours) for colours in itertools.permutations(COLOURS, 2)]
    sizes = {"hidden": 24, "embedding": 24, "input_hidden": 64, "channels": 4}
    blind = {"linear": False, "embed_features": False, "bidirectional": False}
    agent = Recurrent(rate=0.02, dropout=0, shift=1, tied=True, policy_share=0, **sizes, **blind)
    agent.learn(gym.make("Caption-Emoji-v0", train=pairs), 50).save(tmp_path / "model")
    pictures, captions = zip(*pairs, strict=True)
    for beam in (1, 3):
        assert load(tmp_path / "model").predict(pictures, beam=beam) == list(captions)


def test_attention_ignores_padding():
    torch.manual_seed(0)
    vectors, queries = torch.randn(5, 4), torch.randn(2, 3, 4)
    memory = Encodings(vectors, np.array([0, 2, 2, 5]))
    found = _attend(queries, *memory.padded(np.array([2, 0, 1])))
    for slot, own in enumerate([vectors[2:], vectors[:2]]):
        wanted = (queries[:, slot] @ own.T / 2).softmax(dim=1) @ own
        assert torch.allclose(found[:, slot], wanted, atol=1e-6)
    assert not found[:, 2].any()


@pytest.mark.parametrize("most", [1, 2])
def test_shifts_reach_as_far_as_asked_both_ways(most):
    torch.manual_seed(0)
    dots = torch.zeros(300, 7, 9, 1)
    dots[:, 3, 4] = 1
    places = {(y - 3, x - 4) for _, y, x, _ in _shifted(dots, most).nonzero().tolist()}
    assert places == set(itertools.product(range(-most, most + 1), repeat=2))
