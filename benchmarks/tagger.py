"""Training and prediction times of a tagger, against Vowpal Wabbit and CRFsuite."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
from spmdp_agents import load

from spmdp_gym.tasks.labelling.metrics import span_f1

from . import peers
from .timing import one_core, report

TRAINING_TURNS, PREDICTION_TURNS = 3, 15


def write_columns(examples, path):
    pairs = zip(examples.inputs, examples.golds, strict=True)
    lines = ([f"{t[0]} {y}\n" for t, y in zip(*pair, strict=True)] for pair in pairs)
    path.write_text("\n".join(map("".join, lines)), "utf-8")


def seconds(*command):
    began = time.perf_counter()
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return time.perf_counter() - began


def tokens_a_second(tag, sentences):
    """The rate of prediction. Each round starts with no word's features cached."""
    peers.of_word.cache_clear()
    began = time.perf_counter()
    tag(sentences)
    return sum(map(len, sentences)) / (time.perf_counter() - began)


def main(folder):
    train, test = (gym.make("SeqLabel-NERLarge-v0", split=s).unwrapped for s in ("train", "test"))
    sentences = [[token[0] for token in x] for x in test.examples.inputs]
    write_columns(train.examples.take(range(50)), folder / "few")
    write_columns(train.examples, folder / "train")
    ours = ("-m", "spmdp_agents", "train", "SeqLabel-v1", "--out", folder / "ours", "--train")
    seconds(*ours, folder / "few")  # Warms the kernels' cache.
    commands = {"ours": (*ours, folder / "train")} | {
        name: (peers.__file__, name, folder / "train", folder / name) for name in ("crfsuite", "vw")
    }
    turns = [{name: seconds(*commands[name]) for name in commands} for _ in range(TRAINING_TURNS)]
    times = {name: statistics.median(turn[name] for turn in turns) for name in commands}
    taggers = {
        "ours": load(folder / "ours").predict,
        "crfsuite": peers.crfsuite_tagger(str(folder / "crfsuite")),
        "vw": peers.vw_tagger(folder / "vw"),
    }
    for name, tag in taggers.items():
        score = span_f1(tag(sentences), test.examples.golds)
        ratio = times[name] / times["ours"]
        print(f"{name}: {times[name]:.1f} s, {ratio:.2f} times ours, to span F1 {score:.2f}")
    compared = (taggers["ours"], taggers["crfsuite"])
    rates = [[tokens_a_second(tag, sentences) for tag in compared] for _ in range(PREDICTION_TURNS)]
    report("Tokens predicted", *map(statistics.median, zip(*rates, strict=True)), "CRFsuite")


if __name__ == "__main__":
    one_core()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
