import numpy as np
import pytest

from spmdp_gym import CandidateBatch, InputError, TaskEnv
from tests.own_tasks import Copy, copies

SCORES = [1.0, 3.0, 3.0, 0.0, np.log(3)]


@pytest.fixture
def states():
    """States with three, no and two candidates."""
    env = TaskEnv(Copy(), copies("abc", "a", "ab"), max_actions=3)
    first, _, last = (env.reset(options={"index": index})[0] for index in range(3))
    env.reset(options={"index": 1})
    return CandidateBatch.of([first, env.step(0)[0], last])


def test_argmax_takes_the_first_best_and_skips_an_empty_state(states):
    choice = states.argmax(SCORES)
    assert (choice.indices.tolist(), choice.actions.tolist()) == ([1, -1, 4], [1, -1, 1])
    assert choice.values.tolist() == [3, 0, np.log(3)]
    assert states.argmax([-np.inf, 0, 1, 0, -np.inf]).actions.tolist() == [2, -1, 0]


def test_softmax_and_totals_work_within_each_state(states):
    assert states.softmax(SCORES)[3:] == pytest.approx([0.25, 0.75], abs=1e-6)
    assert states.softmax(SCORES, 0.5)[3:] == pytest.approx([0.1, 0.9], abs=1e-6)
    assert states.totals(np.arange(5)).tolist() == [3, 0, 7]


def test_samples_follow_the_softmax_or_the_given_probabilities(states):
    rng = np.random.default_rng(0)
    drawn = np.array([states.sample(SCORES, rng, 0.5).actions for _ in range(2000)])
    assert drawn[:, 2].mean() == pytest.approx(0.9, abs=0.02)
    assert set(drawn[:, 1]) == {-1}
    choice = states.sample(SCORES, rng, probabilities=[1, 0, 0, 1, 0])
    assert (choice.actions.tolist(), choice.values.tolist()) == ([0, -1, 0], [1, 0, 0])


@pytest.mark.parametrize("method", ["argmax", "softmax", "sample"])
@pytest.mark.parametrize(
    ("scores", "message"),
    [(np.zeros(4), r"\(5,\) is needed"), (np.zeros((5, 1)), "shape"), (np.full(5, np.nan), "NaN")],
)
def test_bad_scores_never_reach_a_kernel(states, method, scores, message):
    rest = [np.random.default_rng(0)] if method == "sample" else []
    with pytest.raises(InputError, match=message):
        getattr(states, method)(scores, *rest)
