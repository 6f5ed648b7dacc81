"""Offline RL: record the oracle's episodes as a Minari dataset, load it, and learn from it alone.

It needs `pip install "minari[create,hdf5]"`. The learner is behaviour cloning.
"""

import os
import sys
import tempfile

import gymnasium as gym
import minari
import numpy as np
import torch
from spmdp_agents import evaluate
from spmdp_agents.nn import CandidateScorer

from spmdp_gym import CandidateBatch
from spmdp_gym.wrappers import MaskedObservation, PaddedCandidates, unpad

ENV, DATASET = "SeqLabel-Handwritten-v0", "spmdp/oracle-v0"
SMALL = "--small" in sys.argv
EPISODES, EPOCHS, EPISODES_PER_UPDATE = (8, 1, 4) if SMALL else (600, 20, 16)
ABOUT = {
    "algorithm_name": "oracle",
    "description": "The oracle's episodes, with action masks.",
    "author": "Your name",
    "author_email": "you@example.org",
    "code_permalink": "examples/minari_offline.py",
}


def record(env):
    """Minari stores arrays, and needs the same keys in every info. The wrappers see to both."""
    padded = MaskedObservation(PaddedCandidates(env), "minari")
    collector = minari.DataCollector(padded, record_infos=True)
    for index in range(min(EPISODES, env.n_examples)):
        observation, _ = collector.reset(seed=index, options={"index": index})
        terminated = False
        while not terminated:
            legal = np.flatnonzero(observation["action_mask"])
            observation, _, terminated, _, _ = collector.step(legal[env.oracle_costs().argmin()])
    collector.create_dataset(DATASET, eval_env=padded, **ABOUT)
    collector.close()


def load():
    """Each episode's states, and the place of each action that was played among the legal ones."""
    dataset = minari.load_dataset(DATASET)
    for episode in dataset:
        # The last observation follows the last action, so there is nothing to learn from it.
        arrays = {key: each[:-1] for key, each in episode.observations["observation"].items()}
        ranks = episode.infos["action_mask"].cumsum(axis=1) - 1
        places = ranks[np.arange(len(episode)), episode.actions]
        yield unpad(arrays, dataset.observation_space["observation"]), torch.tensor(places)


env = gym.make(ENV).unwrapped
with tempfile.TemporaryDirectory() as folder:  # Without it, the dataset stays in ~/.minari.
    os.environ["MINARI_DATASETS_PATH"] = folder
    record(env)
    episodes = list(load())
    del os.environ["MINARI_DATASETS_PATH"]

torch.manual_seed(0)
scorer = CandidateScorer(env.n_features)
optimizer = torch.optim.Adam(scorer.parameters(), lr=0.02)
for _ in range(EPOCHS):
    for chosen in torch.randperm(len(episodes)).split(EPISODES_PER_UPDATE):
        states, places = zip(*(episodes[k] for k in chosen), strict=True)
        logits = scorer.logits(CandidateBatch.of(states))
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, torch.cat(places)).backward()
        optimizer.step()


@torch.no_grad()
def act(observation):
    return observation.actions[scorer(observation).argmax()]


scores = evaluate(act, env.for_split("dev" if SMALL else "test"))
print(f"Letter accuracy, from {len(episodes)} recorded episodes: {scores['accuracy']:.2f}%")
