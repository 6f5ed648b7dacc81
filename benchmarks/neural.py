"""Networks and encoders: `python -m benchmarks.neural [NAME]... [--out FOLDER]`.

Each agent trains on its preset with seed 0, and is scored on the test split. Times are CPU
seconds, so set OMP_NUM_THREADS=1.
"""

import argparse
import time
from pathlib import Path

import gymnasium as gym
from spmdp_agents import evaluate, make_agent

import spmdp_gym  # noqa: F401

UNSEEN = "SeqLabel-HandwrittenUnseen-v0"

# A larger memory learns the 33 training words by heart, and then reads every word as one of them.
SMALL_MEMORY = {"bidirectional": False, "hidden": 16, "state_dropout": 0.75, "passes": 16}

# The env, its keywords and the agent of each row.
FIGURES = {
    "large": [("SeqLabel-HandwrittenLarge-v0", {}, "recurrent")],
    "unseen": [(UNSEEN, {}, "recurrent")],
    "unseen-linear": [
        *(
            (UNSEEN, keywords, agent)
            for agent in ("sarsa", "olpomdp", "dagger")
            for keywords in ({"context": 0}, {"order": "free"})
        ),
        *((UNSEEN, {}, agent) for agent in ("maxent-l2", "svm")),
    ],
    "ner": [
        ("SeqLabel-NERLarge-v0", {"encoder": f"FacebookAI/xlm-roberta-{size}"}, agent)
        for size in ("base", "large")
        for agent in ("dagger", "recurrent")
    ],
}


def measure(name, out=None):
    """Print a figure's rows, and keep its recurrent model in the folder `out`."""
    for env_id, keywords, agent_name in FIGURES[name]:
        env = gym.make(env_id, **keywords)
        env.reset(seed=0)  # Encodes the examples, which is not training.
        began = time.process_time()
        settings = SMALL_MEMORY if name == "unseen" else {}
        agent = make_agent(agent_name, **settings).learn(env, seed=0)
        seconds = time.process_time() - began
        if out and agent_name == "recurrent":
            agent.save(out / f"recurrent-{name}.spmdp")
        metrics = evaluate(agent, gym.make(env_id, split="test", **keywords))
        scores = ", ".join(f"{metric} {value:.2f}" for metric, value in metrics.items())
        print(f"{env_id} {keywords or ''} {agent_name}: {scores}; {seconds:.0f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(FIGURES)}; default: all")
    parser.add_argument("--out", type=Path, help="a folder for the models")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(FIGURES):
        parser.error(f"there is no figure {min(unknown)}")
    for name in arguments.names or FIGURES:
        measure(name, arguments.out)


if __name__ == "__main__":
    main()
