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


@pytest.mark.parametrize("seeds", [3, 5])
def test_the_intervals_cover_the_truth_with_few_seeds(seeds, monkeypatch):
    monkeypatch.setattr(scores, "_RESAMPLES", 200)
    # By symmetry, the true IQM of these two envs is 0.
    trials = np.random.default_rng(0).normal([[-9], [9]], 1, (600, 2, seeds))
    means = [scores.mean(envs[1]) for envs in trials]
    assert np.mean([low <= 9 <= high for _, low, high in means]) == pytest.approx(0.95, abs=0.025)
    iqms = [scores.interquartile_mean(envs) for envs in trials]
    assert 0.93 < np.mean([low <= 0 <= high for _, low, high in iqms]) < 1
