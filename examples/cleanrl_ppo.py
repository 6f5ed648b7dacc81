"""PPO in one file, in the manner of CleanRL. Only the id changes from task to task.

On a dense/ id it has the networks and the settings of CleanRL's ppo.py. On a plain id it scores
each action from its features, which is faster, and also works on trees.

python examples/cleanrl_ppo.py --env-id dense/SeqLabel-Handwritten-v0
python examples/cleanrl_ppo.py --env-id TreeTransform-Listings-v0
"""

import argparse
import itertools
from math import inf

import gymnasium as gym
import numpy as np
import torch
from spmdp_agents import evaluate
from spmdp_agents.nn import CandidateScorer, StateValue
from torch import nn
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
option("--ent-coef", type=float, default=0.1, help="the entropy bonus at the start")
option("--final-ent-coef", type=float, default=0.0, help="the entropy bonus at the end")
option("--vf-coef", type=float, default=1.0, help="the weight of the critic's loss")
option("--value-clip", type=float, default=inf, help="how far one update may move a value")
option("--max-grad-norm", type=float, default=inf, help="a longer gradient is shortened to this")
option("--hidden", type=int, default=0, help="units of a hidden layer; 0 is a linear scorer")
option("--split", default="test", help="the split to score on; with dev, it learns on fit")
option("--small", action="store_true", help="two updates, to see that it runs")
if dense := "dense/" in parser.parse_args().env_id:
    parser.set_defaults(total_timesteps=500_000, num_envs=4, num_steps=128, update_epochs=4)
    parser.set_defaults(learning_rate=2.5e-4, gamma=0.99, gae_lambda=0.95, hidden=64)
    parser.set_defaults(ent_coef=0.01, final_ent_coef=0.01)
    parser.set_defaults(vf_coef=0.5, value_clip=0.2, max_grad_norm=0.5)
args = parser.parse_args()
if args.small:
    args.total_timesteps, args.num_envs, args.split = 8 * args.num_steps, 4, "dev"

torch.manual_seed(args.seed)
rng = np.random.default_rng(args.seed)
split = "fit" if args.split == "dev" else "train"


def network(outputs, last_gain):
    """Two tanh layers of `--hidden` units over a vector, with orthogonal weights."""
    sizes = [envs.single_observation_space.shape[0], args.hidden, args.hidden, outputs]
    layers = [nn.Linear(*pair) for pair in itertools.pairwise(sizes)]
    for layer, gain in zip(layers, [2**0.5, 2**0.5, last_gain], strict=True):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])


if dense:  # As for any Gymnasium env: no masks, and the rewards as they come.
    envs = gym.make_vec(args.env_id, args.num_envs, "sync", split=split)
    actor, critic = network(envs.single_action_space.n, 0.01), network(1, 1.0)
    logits, as_input, join = actor, torch.as_tensor, torch.cat
else:  # With same-step autoreset, every slot has a decision to make at every step.
    envs = gym.make_vec(args.env_id, args.num_envs, autoreset_mode="SameStep", split=split)
    actor, critic = CandidateScorer(envs.n_features, args.hidden), StateValue()
    logits, as_input, join = actor.logits, lambda obs: obs, CandidateBatch.of
weights = [*actor.parameters(), *critic.parameters()]
optimizer = torch.optim.Adam(weights, eps=1e-5, fused=True)


def action_ids(obs, choices):
    """A choice is a column of the logits. That of a slot whose episode has ended is ignored."""
    choices = choices.numpy()
    return choices if dense else obs.actions.take(obs.offsets[:-1] + choices, mode="clip")


shape = (args.num_steps, args.num_envs)
iterations = max(1, args.total_timesteps // (shape[0] * shape[1]))
choices = torch.zeros(shape, dtype=torch.long)
logprobs, rewards, dones, values, advantages = (torch.zeros(shape) for _ in range(5))
obs, _ = envs.reset(seed=args.seed)

for iteration in range(iterations):
    remaining = 1 - iteration / iterations
    optimizer.param_groups[0]["lr"] = args.learning_rate * remaining
    ent_coef = args.final_ent_coef + (args.ent_coef - args.final_ent_coef) * remaining

    # Play. An observation is a snapshot, so a list of them is the rollout buffer.
    observations = []
    with torch.no_grad():
        for step in range(args.num_steps):
            observations.append(states := as_input(obs))
            policy = Categorical(logits=logits(states), validate_args=False)
            choices[step] = policy.sample()
            logprobs[step], values[step] = policy.log_prob(choices[step]), critic(states).flatten()
            scale = 1 if dense else envs.reward_scale  # With it, a good decision earns about 1.
            obs, reward, terminated, _, _ = envs.step(action_ids(obs, choices[step]))
            rewards[step], dones[step] = torch.tensor(reward * scale), torch.tensor(terminated)

        # Generalised advantage estimation.
        next_value, advantage = critic(as_input(obs)).flatten(), torch.zeros(args.num_envs)
        for step in reversed(range(args.num_steps)):
            discount = args.gamma * (1 - dones[step])
            delta = rewards[step] + discount * next_value - values[step]
            advantages[step] = advantage = delta + discount * args.gae_lambda * advantage
            next_value = values[step]
        returns = advantages + values

    # Learn. A minibatch is some whole steps of all the envs.
    for _ in range(args.update_epochs):
        for steps in np.array_split(rng.permutation(args.num_steps), args.num_minibatches):
            states = join([observations[step] for step in steps])
            policy = Categorical(logits=logits(states), validate_args=False)
            ratio = (policy.log_prob(choices[steps].flatten()) - logprobs[steps].flatten()).exp()
            gain = advantages[steps].flatten()
            gain = (gain - gain.mean()) / (gain.std() + 1e-8)
            clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
            policy_loss = -torch.min(gain * ratio, gain * clipped).mean()
            new, old = critic(states).view(len(steps), -1), values[steps]
            near = new.clamp(old - args.value_clip, old + args.value_clip)
            value_loss = (
                torch.max((new - returns[steps]) ** 2, (near - returns[steps]) ** 2).mean() / 2
            )
            optimizer.zero_grad()
            (
                policy_loss + args.vf_coef * value_loss - ent_coef * policy.entropy().mean()
            ).backward()
            if args.max_grad_norm < inf:
                nn.utils.clip_grad_norm_(weights, args.max_grad_norm)
            optimizer.step()


@torch.no_grad()
def act(obs):
    """Each slot's best action."""
    return action_ids(obs, logits(as_input(obs)).argmax(1))


scores = evaluate(act, gym.make_vec(args.env_id, 256, split=split).for_split(args.split))
print(", ".join(f"{name} {value:.1f}" for name, value in scores.items()))
