"""TorchRL's PPO reads handwriting. Its distribution takes the legal actions from `action_mask`."""

import sys

import gymnasium as gym
import torch
from spmdp_agents import evaluate
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from spmdp_gym.wrappers import DenseObservation, MaskedObservation

SMALL = "--small" in sys.argv
ROLLOUT, MINIBATCH, EPOCHS = 256 if SMALL else 1024, 256, 4


def wrapped(env):
    return MaskedObservation(DenseObservation(env), "torchrl")


torch.manual_seed(0)
single = wrapped(gym.make("SeqLabel-Handwritten-v0"))
env = GymWrapper(single, categorical_action_encoding=True)
env.set_seed(0)

(n_inputs,), n_actions = single.observation_space["observation"].shape, int(single.action_space.n)
network = MLP(n_inputs, n_actions, num_cells=[256])
actor = ProbabilisticActor(
    TensorDictModule(network, ["observation"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(n_inputs, 1, num_cells=[64]), ["observation"])
advantage = GAE(gamma=0.0, lmbda=0.0, value_network=critic)
objective = ClipPPOLoss(actor, critic, entropy_coeff=0.1, normalize_advantage=True)
optimizer = torch.optim.Adam(objective.parameters(), lr=0.002)

collector = Collector(
    env,
    actor,
    frames_per_batch=ROLLOUT,
    total_frames=ROLLOUT * (1 if SMALL else 60),
    auto_register_policy_transforms=False,
)
for rollout in collector:
    with torch.no_grad():
        advantage(rollout)
    for _ in range(EPOCHS):
        for chosen in torch.randperm(ROLLOUT).split(MINIBATCH):
            losses = objective(rollout[chosen])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()
collector.shutdown()


@torch.no_grad()
def act(observations):
    logits = network(torch.as_tensor(observations["observation"]))
    return MaskedCategorical(logits, mask=torch.as_tensor(observations["action_mask"])).mode.numpy()


test = gym.make_vec("SeqLabel-Handwritten-v0", 64, split="dev" if SMALL else "test")
scores = evaluate(act, wrapped(test))
print(f"Letter accuracy: {scores['accuracy']:.2f}%")
