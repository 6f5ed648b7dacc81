"""The kernels against dense matrices, on random factors with and without links."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import CandidateBatch, InputError
from spmdp_gym.features.factors import NO_ENDS, NO_LINKS, Factors, join
from spmdp_gym.features.ids import MAX_FEATURES, FeatureSpace, stable_hash
from spmdp_gym.features.word_shapes import character_types, pattern

SPACE = FeatureSpace.hashed(9, 100, "test")


def random_state(rng, linked):
    """One state's factors, and the dense matrix and the sums of squares that they stand for."""
    rows = rng.integers(SPACE.row_limit, size=12).astype(np.int32)
    values = rng.normal(size=12).astype(np.float32)
    runs, vectors, squares = [], [], []
    for _ in range(rng.integers(4)):
        start, stop = sorted(rng.integers(13, size=2))
        width = rng.choice([1, 2, 4, 5, 8, 9, 16, 17, 24, 25, 32, 33, 70])
        offset = rng.integers(100 - width)
        runs.append((start, stop, offset, width, len(vectors)))
        for k in range(width):
            ids = rows[start:stop] + offset + k
            vectors.append(np.bincount(ids, values[start:stop], SPACE.n_features))
            squares.append((values[start:stop] ** 2).sum())
    links, ends = NO_LINKS, NO_ENDS
    if linked and vectors:
        links = np.array([(rng.integers(len(vectors)), rng.integers(-1, k)) for k in range(9)])
        paths = []
        for term, parent in links:
            paths.append([term, *(paths[parent] if parent >= 0 else [])])
        ends = rng.permutation(9)[:5]
        vectors = [sum(vectors[term] for term in paths[end]) for end in ends]
        squares = [sum(squares[term] for term in paths[end]) for end in ends]
    integers = [np.reshape(runs, (-1, 5)), links, ends, [[0] * 3, [12, len(runs), len(links)]]]
    integers.append([0, len(vectors)])
    factors = Factors(rows, values, *(np.array(each, np.int32) for each in integers))
    return factors, np.reshape(vectors, (-1, SPACE.n_features)), squares


@st.composite
def cases(draw):
    rng, linked = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.booleans())
    parts, matrices, squares = zip(*(random_state(rng, linked) for _ in range(4)), strict=True)
    actions = np.concatenate([np.arange(len(matrix), dtype=np.int32) for matrix in matrices])
    theta = rng.normal(size=SPACE.n_features).astype(draw(st.sampled_from("fd")))
    return CandidateBatch(join(parts), actions, SPACE), matrices, squares, theta, rng


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


@given(cases())
def test_scores_norms_and_csr_equal_the_dense_matrix(case):
    batch, matrices, squares, theta, _ = case
    dense = np.concatenate(matrices)
    close(batch.scores(theta), dense @ theta)
    close(batch.to_csr().toarray(), dense)
    close(batch.squared_norms(), np.concatenate(squares))


@given(cases())
def test_each_state_cut_out_gives_its_own_rows(case):
    batch, matrices, _, theta, _ = case
    assert CandidateBatch.of(list(batch)) == batch
    for state, matrix in zip(batch, matrices, strict=True):
        close(state.scores(theta), matrix @ theta)
        for action, features in state.items():
            close(list(features.values()), matrix[action, list(features)])
            assert set(np.flatnonzero(matrix[action])) <= set(features)


@given(cases())
def test_add_features_is_the_transposed_product(case):
    batch, matrices, _, theta, rng = case
    weights, scales = rng.normal(size=len(batch.actions)), np.array([1.0, 0.0, -2.0, 0.5])
    expected = theta + (weights * scales.repeat(np.diff(batch.offsets))) @ np.concatenate(matrices)
    batch.add_features(theta, weights, scales)
    close(theta, expected)


@given(cases(), st.booleans())
def test_regress_is_one_least_squares_step_after_another(case, normalise):
    batch, matrices, squares, theta, rng = case
    expected, chosen, targets = theta.astype(float), [], [1.0, np.nan, -1.0, 2.0]
    for start, matrix, norms, target in zip(
        batch.offsets, matrices, squares, targets, strict=False
    ):
        k = rng.integers(len(matrix)) if len(matrix) else None
        chosen.append(-1 if k is None else start + k)
        if k is not None and norms[k] and not np.isnan(target):
            error = target - matrix[k] @ expected
            expected += 0.1 * error * matrix[k] / (norms[k] if normalise else 1)
    batch.regress(theta, chosen, targets, 0.1, normalise)
    close(theta, expected)


def test_arrays_that_a_kernel_would_overrun_are_refused():
    factors, matrix, _ = random_state(np.random.default_rng(0), linked=False)
    batch = CandidateBatch(factors, np.arange(len(matrix), dtype=np.int32), SPACE)
    theta = np.zeros(SPACE.n_features)
    for call in (
        lambda: batch.scores(theta[1:]),
        lambda: batch.add_features(theta, [1.0] * (len(matrix) + 1)),
        lambda: batch.add_features(theta.astype(int), [1.0] * len(matrix)),
        lambda: batch.regress(theta, [len(matrix)], [0.0], 0.1, True),
    ):
        with pytest.raises(InputError):
            call()


def test_ids_are_exact_while_they_fit_and_hashed_in_range_beyond():
    small = FeatureSpace.of_rows(10, 26, "")
    assert small.exact and small.place(np.arange(3)).tolist() == [0, 32, 64]
    large = FeatureSpace.of_rows(10**6, 50, "")
    placed = large.place(np.arange(10**6))
    assert not large.exact and large.n_features == MAX_FEATURES
    assert placed.min() >= 0 and placed.max() < large.row_limit
    assert len(np.unique(placed)) > 950_000


def test_the_hash_is_crc32_for_ever():
    assert stable_hash("123456789") == 0xCBF43926


def test_word_shapes():
    assert character_types("Tél-42") == "ullodd"
    assert pattern("Tél-42") == "ulod"
