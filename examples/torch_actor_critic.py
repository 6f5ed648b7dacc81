"""A one-step actor-critic in plain PyTorch, on the native vector env, with masks."""

import sys

import gymnasium as gym
import torch
from gymnasium.vector import AutoresetMode
from spmdp_agents import evaluate
from torch import nn

from spmdp_gym.wrappers import DenseObservation, MaskedObservation

ENV = "SeqLabel-Handwritten-v0"
SMALL = "--small" in sys.argv
N_ENVS, UPDATES = 256, 20 if SMALL else 2_000
DISCOUNT, ENTROPY, RATE = 0.0, 0.2, 0.005


def make(**keywords):
    return MaskedObservation(DenseObservation(gym.make_vec(ENV, N_ENVS, **keywords)), "torchrl")


torch.manual_seed(0)
# By default, the step after an episode's end only resets it. With SAME_STEP, every step decides.
envs = make(autoreset_mode=AutoresetMode.SAME_STEP)
(n_inputs,) = envs.single_observation_space["observation"].shape
network = nn.Sequential(
    nn.Linear(n_inputs, 256), nn.ReLU(), nn.Linear(256, envs.single_action_space.n + 1)
)
optimizer = torch.optim.Adam(network.parameters(), lr=RATE)


def policy_and_value(observations):
    outputs = network(torch.as_tensor(observations["observation"]))
    logits = outputs[:, 1:].masked_fill(~torch.as_tensor(observations["action_mask"]), -1e8)
    return torch.distributions.Categorical(logits=logits), outputs[:, 0]


observations, _ = envs.reset(seed=0)
for update in range(UPDATES):
    policy, value = policy_and_value(observations)
    actions = policy.sample()
    observations, rewards, terminated, _, _ = envs.step(actions.numpy())
    with torch.no_grad():
        following = policy_and_value(observations)[1] * torch.as_tensor(~terminated)
    error = torch.as_tensor(rewards).float() + DISCOUNT * following - value
    bonus = ENTROPY * (1 - update / UPDATES) * policy.entropy()
    loss = -error.detach() * policy.log_prob(actions) - bonus + error**2 / 2
    optimizer.zero_grad()
    loss.mean().backward()
    optimizer.step()


@torch.no_grad()
def act(observations):
    return policy_and_value(observations)[0].mode.numpy()


scores = evaluate(act, make(split="dev" if SMALL else "test"))
print(f"Letter accuracy: {scores['accuracy']:.2f}%")
