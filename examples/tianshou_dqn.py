"""Tianshou's DQN reads handwriting. Its policy takes the legal actions from the key `mask`."""

import sys

import gymnasium as gym
import numpy as np
import torch
from spmdp_agents import evaluate
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from spmdp_gym.wrappers import DenseObservation, MaskedObservation

SMALL = "--small" in sys.argv
N_ENVS, EPOCHS = 16, 1 if SMALL else 10


def make(split="train"):
    env = gym.make("SeqLabel-Handwritten-v0", split=split)
    return MaskedObservation(DenseObservation(env), "tianshou")


np.random.seed(0)  # noqa: NPY002  (Tianshou explores with NumPy's global generator)
torch.manual_seed(0)
env, envs = make(), DummyVectorEnv([make] * N_ENVS)
envs.seed(0)

network = Net(
    state_shape=env.observation_space["obs"].shape,
    action_shape=env.action_space.n,
    hidden_sizes=[256],
)
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space)
algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(lr=0.001), gamma=0.0)
buffer = VectorReplayBuffer(50_000, N_ENVS)
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, buffer, exploration_noise=True),
        max_epochs=EPOCHS,
        epoch_num_steps=640 if SMALL else 8_000,
        collection_step_num_env_steps=320,
        update_step_num_gradient_steps_per_sample=1 / 32,
        batch_size=256,
        training_fn=lambda epoch, _: policy.set_eps_training(max(0.2, 1.2 - 0.2 * epoch)),
        show_progress=False,
        verbose=False,
    )
)


@torch.no_grad()
def act(observations):
    return policy(Batch(obs=Batch(observations), info=Batch())).act


test = gym.make_vec("SeqLabel-Handwritten-v0", 64, split="dev" if SMALL else "test")
scores = evaluate(act, MaskedObservation(DenseObservation(test), "tianshou"))
print(f"Letter accuracy: {scores['accuracy']:.2f}%")
