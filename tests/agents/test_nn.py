"""The PyTorch modules that read candidates."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from spmdp_agents.nn import CandidateScorer, StateValue

from spmdp_gym import CandidateBatch, InputError, TaskEnv
from tests.agents.sb3.test_policy import ExclusiveOr
from tests.own_data import own_keywords

IDS = {"labelling": "SeqLabel-v1", "trees": "TreeTransform-v1", "parsing": "DepParse-v0"}


@pytest.fixture(params=IDS)
def states(request, tmp_path):
    """Four states, of which the second has no action."""
    batch = gym.make(IDS[request.param], **own_keywords(request.param, tmp_path)).batch(4)
    batch.start([0, 2, 3], [0, 1, 2])
    for _ in range(2):
        batch.step([state.actions[0] if state else -1 for state in batch.candidates()])
    return batch.candidates()


def scorer(states, hidden):
    torch.manual_seed(0)
    module = CandidateScorer(states.space.n_features, hidden, buckets=101)
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter)
    return module


def test_linear_scores_and_gradients_equal_the_sparse_product(states):
    module, matrix = scorer(states, 0), states.to_csr()
    (theta,) = module.parameters()
    scores = module(states)
    scores.backward(upstream := torch.randn_like(scores))
    np.testing.assert_allclose(scores.detach(), matrix @ theta.detach().numpy()[:, 0], atol=1e-3)
    np.testing.assert_allclose(theta.grad[:, 0], matrix.T @ upstream.numpy(), atol=1e-3)


@pytest.mark.parametrize("hidden", [0, 3])
def test_a_state_scores_the_same_alone_and_no_feature_vector_is_built(states, hidden, monkeypatch):
    monkeypatch.setattr("spmdp_agents.nn.modules.expand", None)
    module = scorer(states, hidden)
    with torch.no_grad():
        for state, row in zip(states, module.logits(states), strict=True):
            np.testing.assert_allclose(row[: len(state)], module(state), rtol=1e-4, atol=1e-3)
            assert (row[len(state) :] == -1e8).all()


def test_the_hidden_layer_learns_what_no_linear_score_can():
    pairs = [((a, b), a != b) for a in (0, 1) for b in (0, 1)]
    env = TaskEnv(ExclusiveOr(), pairs, max_actions=2, bits=10)
    states = CandidateBatch.of([env.reset(options={"index": k})[0] for k in range(4)])
    wanted, right = torch.tensor([0, 1, 1, 0]), []
    for hidden in (0, 16):
        torch.manual_seed(0)
        module = CandidateScorer(env.n_features, hidden)
        optimizer = torch.optim.Adam(module.parameters(), 0.03)
        for _ in range(60):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(module.logits(states), wanted).backward()
            optimizer.step()
        right.append(bool((module.logits(states).argmax(1) == wanted).all()))
    assert right == [False, True]


def test_a_state_value_is_the_mean_over_the_states_features(states):
    critic = StateValue()
    torch.nn.init.ones_(critic.weight)
    expected = [state.factors.values.mean() if state else 0 for state in states]
    np.testing.assert_allclose(critic(states).detach(), expected, rtol=1e-4)


def test_other_observations_are_refused(states):
    with pytest.raises(InputError, match="was made for 99"):
        CandidateScorer(99)(states)
    with pytest.raises(InputError, match=r"not tuple\. CandidateBatch\.of"):
        scorer(states, 0)(tuple(states))
