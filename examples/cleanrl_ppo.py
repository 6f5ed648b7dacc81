"""PPO in one file, in the manner of CleanRL. It runs unchanged on labelling, trees and parsing.

python examples/cleanrl_ppo.py --env-id TreeTransform-Listings-v0
"""

import argparse

import gymnasium as gym
import numpy as np
import torch
from spmdp_agents import evaluate
from spmdp_agents.nn import CandidateScorer, StateValue
from torch.distributions import Categorical

from spmdp_gym import CandidateBatch

parser = argparse.ArgumentParser(description=__doc__)
option = parser.add_argument
option("--env-id", default="SeqLabel-Handwritten-v0")
option("--seed", type=int, default=0)
option("--total-timesteps", type=int, default=400_000, help="how many decisions to learn from")
option("--num-envs", type=int, default=128, help="how many episodes run side by side")
option("--num-steps", type=int, default=32, help="the steps that each takes between two updates")
option("--num-minibatches", type=int, default=4)
option("--update-epochs", type=int, default=2, help="how often an update reads each step")
option("--learning-rate", type=float, default=0.03, help="Adam's, at the start; it falls to 0")
option("--gamma", type=float, default=0.5, help="the discount factor")
option("--gae-lambda", type=float, default=0.9)
option("--clip-coef", type=float, default=0.2)
option("--ent-coef", type=float, default=0.1, help="the entropy bonus at the start; it falls to 0")
option("--hidden", type=int, default=0, help="units of a hidden layer; 0 is a linear policy")
option("--split", default="test", help="the split to score on; with dev, it learns on fit")
option("--small", action="store_true", help="two updates, to see that it runs")
args = parser.parse_args()
if args.small:
    args.total_timesteps, args.num_envs, args.split = 8 * args.num_steps, 4, "dev"

torch.manual_seed(args.seed)
rng = np.random.default_rng(args.seed)
split = "fit" if args.split == "dev" else "train"
# With same-step autoreset, every slot has a decision to make at every step.
envs = gym.make_vec(args.env_id, args.num_envs, autoreset_mode="SameStep", split=split)
actor, critic = CandidateScorer(envs.n_features, args.hidden), StateValue()
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], eps=1e-5, fused=True)

shape = (args.num_steps, args.num_envs)
iterations = max(1, args.total_timesteps // (shape[0] * shape[1]))
choices = torch.zeros(shape, dtype=torch.long)  # The place of each action among its candidates.
logprobs, rewards, dones, values, advantages = (torch.zeros(shape) for _ in range(5))
obs, _ = envs.reset(seed=args.seed)

for iteration in range(iterations):
    remaining = 1 - iteration / iterations
    optimizer.param_groups[0]["lr"] = args.learning_rate * remaining

    # Play. An observation is a snapshot, so a list of them is the rollout buffer.
    observations = []
    with torch.no_grad():
        for step in range(args.num_steps):
            observations.append(obs)
            policy = Categorical(logits=actor.logits(obs), validate_args=False)
            choices[step] = policy.sample()
            logprobs[step], values[step] = policy.log_prob(choices[step]), critic(obs)
            scale = envs.reward_scale  # With it, a good decision earns about 1 on every task.
            actions = obs.actions[obs.offsets[:-1] + choices[step].numpy()]
            obs, reward, terminated, _, _ = envs.step(actions)
            rewards[step], dones[step] = torch.tensor(reward * scale), torch.tensor(terminated)

        # Generalised advantage estimation.
        next_value, advantage = critic(obs), torch.zeros(args.num_envs)
        for step in reversed(range(args.num_steps)):
            discount = args.gamma * (1 - dones[step])
            delta = rewards[step] + discount * next_value - values[step]
            advantages[step] = advantage = delta + discount * args.gae_lambda * advantage
            next_value = values[step]
        returns = advantages + values

    # Learn. A minibatch is some whole steps of all the envs.
    for _ in range(args.update_epochs):
        for steps in np.array_split(rng.permutation(args.num_steps), args.num_minibatches):
            states = CandidateBatch.of([observations[step] for step in steps])
            policy = Categorical(logits=actor.logits(states), validate_args=False)
            ratio = (policy.log_prob(choices[steps].flatten()) - logprobs[steps].flatten()).exp()
            gain = advantages[steps].flatten()
            gain = (gain - gain.mean()) / (gain.std() + 1e-8)
            clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
            policy_loss = -torch.min(gain * ratio, gain * clipped).mean()
            value_loss = (critic(states) - returns[steps].flatten()).square().mean() / 2
            bonus = args.ent_coef * remaining * policy.entropy().mean()
            optimizer.zero_grad()
            (policy_loss + value_loss - bonus).backward()
            optimizer.step()


@torch.no_grad()
def act(obs):
    """Each slot's best action. That of a slot whose episode has ended is ignored."""
    return obs.actions.take(obs.offsets[:-1] + actor.logits(obs).argmax(1).numpy(), mode="clip")


scores = evaluate(act, gym.make_vec(args.env_id, 256, split=split).for_split(args.split))
print(", ".join(f"{name} {value:.1f}" for name, value in scores.items()))
