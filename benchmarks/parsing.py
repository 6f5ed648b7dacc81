"""Parsing: the single env's step rate. With --accuracy, test scores instead.

Those take about 40 CPU minutes, of which 10 go to the encoder's vectors.
"""

import argparse
import time

import gymnasium as gym
from spmdp_agents import evaluate, make_agent

import spmdp_gym  # noqa: F401

from .timing import against_cartpole, report, step_rate

ENGLISH, LATIN, TAGS = "DepParse-English-v0", "DepParse-Latin-v0", "SeqLabel-POS-v0"
ENCODER, MORPHOLOGY = {"encoder": "FacebookAI/roberta-base"}, {"reads": "upos,lemma,feats"}
ROWS = {
    "english": [(ENGLISH, {}, name) for name in ("dagger", "recurrent")],
    "encoder": [(ENGLISH, ENCODER, name) for name in ("dagger", "recurrent")],
    "words": [(ENGLISH, ENCODER | {"reads": "form"}, name) for name in ("dagger", "recurrent")],
    "latin": [
        (LATIN, {"projective": False}, "dagger"),
        (LATIN, MORPHOLOGY, "dagger"),
        *((LATIN, MORPHOLOGY | {"projective": False}, name) for name in ("dagger", "recurrent")),
    ],
}


def shown(scores):
    return ", ".join(f"{metric} {value:.2f}" for metric, value in scores.items())


def with_our_tags(parser, test, keywords):
    """The scores of `predict TAGGER | predict PARSER`, where both have these keywords."""
    env = gym.make(TAGS, **keywords).unwrapped
    tagger = make_agent("dagger").learn(env)
    forms = [[form for form, _ in sentence] for sentence in test.inputs]
    pairs = zip(forms, tagger.predict(forms), strict=True)
    parses = parser.predict(list(zip(*pair, strict=True)) for pair in pairs)
    right = evaluate(tagger, env.for_split("test"))["accuracy"]
    return parser.problem.metrics(parses, test.golds) | {"tags": right}


def accuracy(env_id, keywords, name):
    env = gym.make(env_id, **keywords).unwrapped
    test, began = env.for_split("test"), time.process_time()
    agent = make_agent(name).learn(env)
    print(f"{env_id} {keywords} {name}, trained in {time.process_time() - began:.0f} s")
    print(f"  {shown(evaluate(agent, test))}", flush=True)
    if env_id == ENGLISH and "reads" not in keywords:
        print(f"  with our tags: {shown(with_our_tags(agent, test.examples, keywords))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", nargs="*", choices=ROWS, help="by default, all rows")
    names = parser.parse_args().accuracy
    if names is None:
        english = gym.make(ENGLISH)
        report(f"{ENGLISH} steps", *against_cartpole(lambda: step_rate(english)))
    else:
        for row in (row for name in names or ROWS for row in ROWS[name]):
            accuracy(*row)
