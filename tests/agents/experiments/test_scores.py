import numpy as np
import pytest
from spmdp_agents.experiments import scores


def test_a_means_interval_is_students():
    # The standard error is (2.5 / 5) ** 0.5, and t at four degrees of freedom is 2.776.
    assert scores.mean([1, 2, 3, 4, 5]) == pytest.approx((3, 1.037, 4.963), abs=1e-3)
    assert scores.mean([7.0]) == (7, None, None)


def test_the_iqm_drops_a_quarter_at_each_end_and_resamples_within_envs():
    assert scores.interquartile_mean([[0, 10, 20, 30], [40, 50, 60, 1000]]).value == 35
    assert scores.interquartile_mean([[10, 10], [90, 90]]) == (50, 50, 50)


# Five seeds on four envs. The tests' figures are what rliable 1.2.0 gives for these.
X = [[44, 45, 29, 36, 42], [53, 42, 53, 51, 48], [78, 78, 71, 74, 73], [108, 89, 102, 93, 83]]
Y = [[15, 53, 47, 28, 45], [50, 33, 57, 29, 55], [67, 60, 61, 57, 57], [84, 89, 93, 91, 88]]


def test_the_iqm_and_the_mean_are_rliables():
    assert scores.interquartile_mean(X) == pytest.approx((62.4, 60.2, 64.2), abs=0.11)
    assert scores.overall_mean(X) == pytest.approx((64.6, 62.0, 67.15), abs=0.11)


def test_the_probability_of_improvement_is_rliables():
    assert scores.improvement(X, Y) == pytest.approx((0.655, 0.485, 0.825), abs=0.011)
    assert scores.improvement([[1, 2]], [[2]]) == (0.25, None, None)


def test_the_profile_is_rliables():
    wanted = [(0.9, 0.8, 1.0), (0.6, 0.5, 0.7), (0.35, 0.25, 0.45)]
    np.testing.assert_allclose(scores.profile(X, [40, 52, 75]), wanted)


@pytest.mark.parametrize(("seeds", "coverage"), [(3, 0.83), (5, 0.88)])
def test_how_often_the_intervals_cover_the_truth(seeds, coverage, monkeypatch):
    monkeypatch.setattr(scores, "_RESAMPLES", 200)
    # By symmetry, the true IQM of these eight envs is 0.
    centres = np.linspace(-7, 7, 8)[:, None]
    trials = np.random.default_rng(0).normal(centres, 1, (600, 8, seeds))
    means = [scores.mean(envs[-1]) for envs in trials]
    assert np.mean([low <= 7 <= high for _, low, high in means]) == pytest.approx(0.95, abs=0.025)
    covered = [low <= 0 <= high for _, low, high in map(scores.interquartile_mean, trials)]
    assert np.mean(covered) == pytest.approx(coverage, abs=0.02)
