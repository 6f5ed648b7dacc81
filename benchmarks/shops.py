"""Converters learned from a few real pages of a shop: field F1, and the time that learning takes.

A shop's figure is the mean of five seeded draws from its first 30 pages, tested on the other 70.
With --dev, a draw is scored on the rest of those 30 instead, for tuning.
"""

import argparse
import logging
import os
import time
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
from spmdp_agents import make_agent

from spmdp_gym.tasks.trees.corpora import shops

CAMERA = ("camera", ("model", "price", "manufacturer"))
BOOK = ("book", ("title", "author", "isbn_13", "publisher", "publication_date"), ("author",))
SHOPS = {
    "amazon": ("cameras", CAMERA),
    "beachaudio": ("cameras", CAMERA),
    "booksamillion": ("books", BOOK),
}
POOL = 30


def pages(shop):
    """No id downloads the books, so all are read from SPMDP_GYM_DATA."""
    folder, schema = SHOPS[shop]
    return list(shops.read(Path(os.environ["SPMDP_GYM_DATA"], folder), shop, *schema))


def draw(pairs, count, seed, dev=False):
    """The training pairs, and those to score."""
    order = np.random.RandomState(seed).permutation(POOL)
    return [pairs[k] for k in order[:count]], [pairs[k] for k in order[count:]] if dev else pairs[
        POOL:
    ]


def field_f1(outputs, targets):
    """Over (page, field, value) triples."""
    ours, theirs = (
        Counter(
            (page, field.label, " ".join(" ".join(field.texts()).split()))
            for page, record in enumerate(records)
            for field in list(record.elements())[1:]
        )
        for records in (outputs, targets)
    )
    return 200 * (ours & theirs).total() / (ours.total() + theirs.total())


def measure(name, train, test, seed):
    """Field F1, and the seconds from parsed pages to a model."""
    began = time.perf_counter()
    agent = make_agent(name).learn(gym.make("TreeTransform-v1", train=train), seed=seed)
    seconds = time.perf_counter() - began
    inputs, targets = zip(*test, strict=True)
    return field_f1(agent.predict(inputs), targets), seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", default=["dagger", "sarsa", "olpomdp"])
    parser.add_argument("--pages", type=int, default=10)
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("spmdp_gym").setLevel(logging.ERROR)
    for shop in SHOPS:
        pairs = pages(shop)
        for name in arguments.agents:
            draws = (draw(pairs, arguments.pages, seed, arguments.dev) for seed in range(5))
            runs = [measure(name, *data, seed) for seed, data in enumerate(draws)]
            scores, seconds = zip(*runs, strict=True)
            print(
                f"{shop}, {name}: field F1 {np.mean(scores):.1f} (lowest {min(scores):.1f}), "
                f"at most {max(seconds):.0f} s",
                flush=True,
            )
