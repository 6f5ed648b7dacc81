"""Bibliography entries, each as a document of one line, cut into their fields: field F1.

Every fifth entry is for testing, from the first. With --dev, every fifth from the second is scored
instead, and is not trained on.
"""

import argparse
import os
from pathlib import Path

import gymnasium as gym
from spmdp_agents import Dagger

from spmdp_gym.data.documents.reading import read_document
from spmdp_gym.data.tree import Tree

from .shops import field_f1, values


def entries():
    """(input, target) pairs. An input is the fields joined with spaces."""
    (path,) = Path(os.environ["SPMDP_GYM_DATA"], "references").glob("*.xml")
    for entry in read_document(path).children:
        if isinstance(entry, Tree):
            fields = [(label, text) for label, text in values(entry) if text]
            target = Tree("entry", tuple(Tree(label, (text,)) for label, text in fields))
            yield [" ".join(text for _, text in fields)], target


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true")
    held_out = int(parser.parse_args().dev)
    pairs = list(entries())
    train = [pair for number, pair in enumerate(pairs) if number % 5 > held_out]
    inputs, targets = zip(*pairs[held_out::5], strict=True)
    agent = Dagger().learn(gym.make("TreeTransform-v1", train=train))
    print(f"field F1 {field_f1(agent.predict(inputs), targets):.1f}, {agent.train_seconds:.0f} s")
