"""A tagger of entities in Japanese text, against CRFsuite over characters.

`python -m benchmarks.japanese [--dev] [ours|crfsuite]` needs the folder `japanese` in
SPMDP_GYM_DATA. Every fifth sentence, from the first, is for testing. With `--dev` those are not
used, and each other fifth is scored in turn. Scores are F1 of exact character spans, and times are
CPU seconds from the parsed JSON to a model.
"""

import json
import os
import sys
import tempfile
import time
import unicodedata
from pathlib import Path

import gymnasium as gym
import pycrfsuite
from spmdp_agents import make_agent
from spmdp_agents.presets import default_agent

from spmdp_gym.tasks.labelling.spans.schemes import spans


def ours(train):
    env = gym.make("SeqLabel-v1", train=train)
    return make_agent(default_agent(env.unwrapped.traits)).learn(env, seed=0).predict


def kind(character):
    script = unicodedata.name(character, "?").split()[0]
    return (
        script
        if character.isalpha() and not character.isupper()
        else unicodedata.category(character)
    )


def features(text):
    """Characters and their kinds, alone and in twos and threes, from two before to two after."""
    views = {"c": ["^"] * 2 + [*text] + ["$"] * 2, "k": ["^"] * 2 + [*map(kind, text)] + ["$"] * 2}
    grams = [(start, start + n) for n in (1, 2, 3) for start in range(6 - n)]
    return [
        ["bias"]
        + [
            f"{name}{a}{b}={'|'.join(view[at + a : at + b])}"
            for name, view in views.items()
            for a, b in grams
        ]
        for at in range(len(text))
    ]


def crfsuite(train):
    """L-BFGS for 100 iterations, with the penalties of sklearn-crfsuite's tutorial."""
    trainer, tagger = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    trainer.set_params({"c1": 0.1, "c2": 0.1, "max_iterations": 100})
    for each in train:
        labels = ["O"] * len(each["text"])
        for start, end, name in gold(each):
            labels[start:end] = [f"B-{name}"] + [f"I-{name}"] * (end - start - 1)
        trainer.append(features(each["text"]), labels)
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/model")
        tagger.open(f"{folder}/model")
    return lambda texts: [spans(tagger.tag(features(text))) for text in texts]


def gold(record):
    return [(*each["span"], each["type"]) for each in record["entities"]]


def main(learn, scored):
    records = json.loads((Path(os.environ["SPMDP_GYM_DATA"]) / "japanese/ner.json").read_bytes())
    train = [each for k, each in enumerate(records) if k % 5 not in (0, scored)]
    test = records[scored::5]
    learn(train[:50])  # Compiles our kernels.
    began = time.process_time()
    predict = learn(train)
    seconds = time.process_time() - began
    found, wanted = (
        {(k, *span) for k, each in enumerate(side) for span in each}
        for side in (predict([each["text"] for each in test]), map(gold, test))
    )
    f1 = 200 * len(found & wanted) / (len(found) + len(wanted))
    print(f"{learn.__name__}: F1 {f1:.2f}, {seconds:.1f} CPU seconds to train")


if __name__ == "__main__":
    for name in [each for each in sys.argv[1:] if each != "--dev"] or ["ours", "crfsuite"]:
        for fifth in range(1, 5) if "--dev" in sys.argv else [0]:
            main({"ours": ours, "crfsuite": crfsuite}[name], fifth)
