"""What valid transitions and the `span_f1` loss do to span F1, on Spanish named entities."""

import statistics
import sys

import gymnasium as gym
from spmdp_agents import make_agent

from spmdp_gym.tasks.labelling.corpora import load
from spmdp_gym.tasks.labelling.metrics import span_f1
from spmdp_gym.tasks.labelling.spans.schemes import Scheme

SEEDS = 3
# (agent, training sentences, transitions, loss)
RUNS = [("dagger", size, each, "hamming") for size in (300, 8323) for each in ("any", "valid")]
RUNS += [("sarsa", 2000, "valid", loss) for loss in ("hamming", "span_f1")]


def words_only(examples):
    return [[token[0] for token in x] for x in examples.inputs], list(examples.golds)


def main(split):
    corpus = load("NERLarge")
    train, (inputs, golds) = words_only(corpus.train), words_only(corpus.examples(split))
    for name, size, transitions, loss in RUNS:
        data = train[0][:size], train[1][:size]
        env = gym.make("SeqLabel-v1", train=data, transitions=transitions, loss=loss)
        bio = Scheme("bio", env.unwrapped.problem.labels)
        runs = [make_agent(name).learn(env, seed=seed).predict(inputs) for seed in range(SEEDS)]
        scores = [span_f1(outputs, golds) for outputs in runs]
        broken = statistics.mean(sum(bio.respelled(y) != y for y in outputs) for outputs in runs)
        print(
            f"{name}, {size} sentences, {transitions}, {loss}: "
            f"span F1 {statistics.mean(scores):.2f} ({min(scores):.2f} to {max(scores):.2f}), "
            f"{broken:.0f} of {len(golds)} sequences impossible",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "test")
