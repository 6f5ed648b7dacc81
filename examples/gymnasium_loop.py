"""The plain Gymnasium loop, with random legal actions."""

import sys

import gymnasium as gym

import spmdp_gym  # noqa: F401  (registers the ids)

sys.stdout.reconfigure(errors="replace")  # Not every console has the blocks that draw a letter.
env = gym.make("SeqLabel-Handwritten-v0", render_mode="ansi")
observation, info = env.reset(seed=0)
env.action_space.seed(0)

done = False
while not done:
    action = env.action_space.sample()
    name, features = env.unwrapped.action_name(action), observation[action]
    observation, reward, done, _, info = env.step(action)
    print(f"played {name!r}, which has {len(features)} features, for reward {reward:.0f}")

print(env.render())
print(f"prediction: {''.join(info['prediction'])}, loss: {info['loss']:.0f}")
