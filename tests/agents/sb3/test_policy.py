import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from spmdp_agents import evaluate
from spmdp_agents.nn.modules import FeatureBag
from spmdp_agents.sb3 import CandidatePolicy, NativeVecEnv

from spmdp_gym import InputError, TaskEnv
from spmdp_gym.wrappers import DenseObservation, PaddedCandidates
from tests.own_data import tagged


@pytest.fixture(params=["TreeTransform-Listings-v0", "SeqLabel-Handwritten-v0"])
def states(request):
    keywords = {"order": "free"} if "Label" in request.param else {}
    batch = gym.make(request.param, **keywords).unwrapped.batch(4)
    batch.start([0, 2, 3], [0, 1, 2])  # Slot 1 stays idle.
    for _ in range(2):
        batch.step([state.actions[0] if state else -1 for state in batch.candidates()])
    return batch.candidates()


@pytest.mark.parametrize("path", ["kernels", "torch", "wide and wrapped"])
def test_a_bag_and_its_gradient_equal_the_sparse_product(states, path):
    n_rows, width = (101, 3) if "wide" in path else (states.space.n_features, 1)
    torch.manual_seed(0)
    bag = FeatureBag(n_rows, width)
    torch.nn.init.normal_(bag.weight)
    sums = bag.embed(states.factors) if path == "torch" else bag(states)
    upstream = torch.randn_like(sums)
    sums.backward(upstream)
    matrix, rows = states.to_csr(), np.arange(states.space.n_features) % n_rows
    np.testing.assert_allclose(sums.detach(), matrix @ bag.weight.detach().numpy()[rows], atol=1e-3)
    gradient = np.zeros((n_rows, width))
    np.add.at(gradient, rows, matrix.T @ upstream.numpy())
    np.testing.assert_allclose(bag.weight.grad, gradient, atol=1e-3)


def learned(env, steps, **policy):
    settings = {"n_steps": 16, "batch_size": 128, "n_epochs": 4, "gamma": 0.0, "ent_coef": 0.05}
    model = MaskablePPO(
        CandidatePolicy, NativeVecEnv(env, 16), 0.02, policy_kwargs=policy, seed=0, **settings
    )
    return model.learn(steps)


class ExclusiveOr:
    """No linear score of these features is right on all four inputs."""

    def initial(self, x):
        return None

    def actions(self, x, y):
        return (0, 1) if y is None else ()

    def apply(self, x, y, action):
        return action

    def features(self, x, y, action):
        return {f"a={x[0]} -> {action}": 1, f"b={x[1]} -> {action}": 1}

    def loss(self, y, gold):
        return y != gold


@pytest.mark.parametrize("hidden", [0, 16])
def test_only_the_hidden_layer_learns_exclusive_or(hidden):
    examples = [((a, b), a ^ b) for a in (0, 1) for b in (0, 1)]
    env = PaddedCandidates(TaskEnv(ExclusiveOr(), examples, max_actions=2, bits=10))
    assert (evaluate(learned(env, 2000, hidden=hidden), env)["accuracy"] == 100) == bool(hidden)


@pytest.mark.parametrize("hidden", [0, 4])
def test_it_learns_legally_and_survives_saving(hidden, tmp_path):
    def make(split):
        data = {"train": tagged(40), "test": tagged(20, seed=1), "split": split}
        return PaddedCandidates(gym.make("SeqLabel-v1", order="free", on_illegal="raise", **data))

    model, test = learned(make("train"), 1500, hidden=hidden), make("test")
    scores = evaluate(model, test)
    assert scores["accuracy"] > 95
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    loaded = MaskablePPO.load(tmp_path / "model", NativeVecEnv(make("train"), 16))
    assert evaluate(loaded, test) == evaluate(CandidatePolicy.load(tmp_path / "policy"), test)
    assert evaluate(loaded, test) == scores
    assert evaluate(loaded.learn(256), test)["accuracy"] > 90


def test_masks_can_narrow_the_legal_actions_and_are_not_needed():
    env = PaddedCandidates(gym.make("SeqLabel-Handwritten-v0", order="free"))
    model = MaskablePPO(CandidatePolicy, env, n_steps=8, batch_size=8, seed=0)
    env.reset(seed=0)
    observation = env.step(0)[0]
    assert all(env.action_masks()[model.predict(observation)[0]] for _ in range(40))
    assert model.predict(observation, action_masks=np.arange(env.action_space.n) == 30)[0] == 30


def test_another_wrapper_is_refused():
    with pytest.raises(InputError, match="PaddedCandidates"):
        MaskablePPO(CandidatePolicy, DenseObservation(gym.make("SeqLabel-Handwritten-v0")))
