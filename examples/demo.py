"""Train SARSA to read handwritten words, and show what it reads."""

import sys

import gymnasium as gym
import numpy as np
from spmdp_agents import Sarsa, evaluate

import spmdp_gym  # noqa: F401  (registers the ids)

PAPER = 75.20  # Left-to-right SARSA on this split, in Table 3 of Maes, Denoyer and Gallinari.

sys.stdout.reconfigure(errors="replace")  # Not every console has the blocks that draw a letter.
train = gym.make("SeqLabel-Handwritten-v0")
test = gym.make("SeqLabel-Handwritten-v0", split="test", render_mode="ansi")

print(f"Learning from {train.unwrapped.n_examples} handwritten words, by reward alone.")
agent = Sarsa().learn(train, passes=2 if "--small" in sys.argv else None, progress=True)
print(f"{agent.train_steps:,} decisions in {agent.train_seconds:.1f} s\n")

# The corpus leaves out each word's capital first letter.
for index in np.random.default_rng(0).choice(test.unwrapped.n_examples, 3):
    observation, _ = test.reset(options={"index": index})
    done = False
    while not done:
        observation, _, done, _, info = test.step(agent.act(observation))
    written = "".join(test.unwrapped.examples.golds[index])
    print(f"{test.render()}\nwritten: {written}, read: {''.join(info['prediction'])}\n")

accuracy = evaluate(agent, test)["accuracy"]
print(f"Letter accuracy on {test.unwrapped.n_examples:,} test words: {accuracy:.2f}%")
print(f"The paper's SARSA:                    {PAPER:.2f}%")
print("Both flatter: the test set has the same 55 words as the training set.")
