"""Parsing: the single env's step rate, and English with gold and with predicted tags.

`--all` adds SARSA and OLPOMDP, and Latin.
"""

import sys

import gymnasium as gym
from spmdp_agents import evaluate, make_agent

import spmdp_gym  # noqa: F401

from .timing import against_cartpole, report, step_rate

ENGLISH, LATIN = "DepParse-English-v0", "DepParse-Latin-v0"


def show(what, scores):
    print(f"{what}: UAS {scores['uas']:.2f}, LAS {scores['las']:.2f}", flush=True)


def trained(name, env_id):
    """An agent on its preset, with its training time and test scores printed."""
    agent, test = make_agent(name).learn(gym.make(env_id)), gym.make(env_id, split="test")
    what, beam = f"{env_id}, {name}, gold tags", agent.settings.beam
    show(f"{what}, beam {beam}, trained in {agent.train_seconds:.1f} s", evaluate(agent, test))
    if beam > 1:
        show(f"{what}, beam 1", evaluate(agent, test, beam=1))
    return agent


def with_predicted_tags(parser):
    """The test sentences as `predict TAGGER | predict PARSER` sees them."""
    tagger = make_agent("dagger").learn(gym.make("SeqLabel-POS-v0"))
    accuracy = evaluate(tagger, gym.make("SeqLabel-POS-v0", split="test"))["accuracy"]
    test = gym.make(ENGLISH, split="test").unwrapped.examples
    forms = [[form for form, _ in sentence] for sentence in test.inputs]
    pairs = zip(forms, tagger.predict(forms), strict=True)
    parses = parser.predict(list(zip(*pair, strict=True)) for pair in pairs)
    what = f"{ENGLISH}, {parser.name}, predicted tags ({accuracy:.2f}% right)"
    show(what, parser.problem.metrics(parses, test.golds))


def main(everything=False):
    env = gym.make(ENGLISH)
    report(f"{ENGLISH} steps", *against_cartpole(lambda: step_rate(env)))
    with_predicted_tags(trained("dagger", ENGLISH))
    if everything:
        trained("dagger", LATIN)
        for env_id in (LATIN, ENGLISH):
            for name in ("sarsa", "olpomdp"):
                trained(name, env_id)


if __name__ == "__main__":
    main(everything="--all" in sys.argv)
