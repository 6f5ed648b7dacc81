"""Generation: the presets against a bigram model, the commonest caption and the nearest picture.

Name some of `text`, `kanji` and `captions` to run only those. `--agents NAME...` chooses the
agents, and `--dev` scores on the dev split. `--models FOLDER` keeps the models there, and uses
those that it already has.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from spmdp_agents import evaluate, load, make_agent

from spmdp_gym.core.envs.single import StructuredEnv

IDS = {"text": "Generate-Text-v0", "kanji": "Generate-Kanji-v0", "captions": "Caption-Emoji-v0"}
METRICS = {"text": "perplexity", "kanji": "perplexity", "captions": "f1"}
AGENTS = ("dagger", "recurrent")


def gold_bigrams(env):
    """(previous action, gold action) at each step that perplexity counts. 0 is start and stop."""
    problem, pairs = env.problem, []
    for gold in env.examples.golds:
        actions = [*problem.symbols(gold), 0][: problem.max_length]
        pairs += zip([0, *actions], actions, strict=False)
    return np.array(pairs).T


class Bigram:
    """Interpolated Kneser-Ney, with a discount each for counts of 1, 2 and more, and an additive
    floor on the lower order. Like an agent, it gives no probability to an illegal action."""

    def __init__(self, env):
        before, after = gold_bigrams(env)
        size, self.first_opening = env.problem.n_symbols, env.problem.first_opening
        self.counts = csr_matrix((np.ones(len(after)), (before, after)), (size, size))
        self.smoothing = np.array([0.75, 0.75, 0.75, 1.0])

    def tune(self, env):
        """Choose the smoothing with the least perplexity on this env's examples."""
        pairs, bounds = gold_bigrams(env), [(0.01, 1), (0.01, 2), (0.01, 3), (0.001, 1000)]
        found = minimize(lambda each: self.entropy(pairs, each), self.smoothing, bounds=bounds)
        self.smoothing = found.x
        return self

    def perplexity(self, env):
        return np.exp(self.entropy(gold_bigrams(env), self.smoothing))

    def entropy(self, pairs, smoothing):
        before, after = pairs
        kept = self.counts.copy()
        kept.data -= smoothing[np.minimum(kept.data, 3).astype(int) - 1]
        totals = np.maximum(self.counts.sum(axis=1).A1, 1)
        spare = 1 - kept.sum(axis=1).A1 / totals
        lower = self.counts.getnnz(axis=0) + smoothing[3]
        lower /= lower.sum()
        chances = kept[before, after].A1 / totals[before] + spare[before] * lower[after]
        chances[before == 0] /= 1 - spare[0] * lower[: self.first_opening].sum()
        return -np.log(chances).mean()


def commonest_caption(train, held_out):
    """The F1 of the most frequent training caption."""
    caption, golds = Counter(train.examples.golds).most_common(1)[0][0], held_out.examples.golds
    return train.problem.metrics([caption] * len(golds), golds)["f1"]


def best_fixed_caption(train, held_out):
    """Hardly any caption is repeated, so this is the harder test: the F1 of the list of frequent
    words that scores best in training."""

    def f1(caption, env):
        return env.problem.metrics([caption] * env.n_examples, env.examples.golds)["f1"]

    captions = (train.problem.output(range(1, 1 + count)) for count in range(1, 9))
    return f1(max(captions, key=lambda caption: f1(caption, train)), held_out)


def nearest_neighbour(train, held_out):
    """The F1 of the caption of the training picture at the least Euclidean distance."""
    known, new = (
        np.array(env.examples.inputs, np.float64).reshape(env.n_examples, -1)
        for env in (train, held_out)
    )
    nearest = ((known**2).sum(axis=1) - 2 * new @ known.T).argmin(axis=1)
    captions = [train.examples.golds[k] for k in nearest]
    return train.problem.metrics(captions, held_out.examples.golds)["f1"]


def baselines(family, train, held_out):
    """Each baseline's score, by name."""
    if family == "captions":
        methods = (commonest_caption, best_fixed_caption, nearest_neighbour)
        return {each.__name__.replace("_", " "): each(train, held_out) for each in methods}
    dev = gym.make(IDS[family], split="dev").unwrapped
    return {"bigram": Bigram(train).tune(dev).perplexity(held_out)}


def trained(name, env, folder):
    """The preset's model, from `folder` if it is there. One that ends with policy gradient is
    also kept as it was before that, and both are given."""
    path = folder / f"{env.problem.family}-{name}.spmdp"
    imitated = path.with_suffix(".imitated")

    def keep(agent):
        share = getattr(agent.settings, "policy_share", 0)
        if share and len(agent.history) == round(agent.settings.passes * (1 - share)):
            agent.save(imitated)

    if not path.exists():
        began = time.process_time()
        make_agent(name).learn(env, callback=keep).save(path)
        print(f"{path.stem}: trained in {time.process_time() - began:.0f} CPU seconds", flush=True)
    models = {f"{name} before policy gradient": imitated, name: path}
    return {label: load(each) for label, each in models.items() if each.exists()}


def without_twins(train, held_out):
    """KanjiVG has several forms of many characters. This leaves out those with a training form of
    as many strokes, whose ends are on average within 4 units (3% of the box) of theirs."""

    def ends(drawing):
        return np.array([point for stroke in drawing for point in (stroke[0], stroke[-1])])

    grouped = defaultdict(list)
    for drawing in train.examples.golds:
        grouped[len(drawing)].append(ends(drawing))
    known = {count: np.array(each) for count, each in grouped.items()}
    kept = [
        index
        for index, each in enumerate(held_out.examples.golds)
        if len(each) not in known
        or np.linalg.norm(known[len(each)] - ends(each), axis=2).mean(axis=1).min() > 4
    ]
    examples = held_out.examples.take(kept)
    return StructuredEnv(
        held_out.problem, examples, held_out.corpus, max_actions=held_out.max_actions
    )


def compare(family, split, folder, names=AGENTS):
    """For each set of held-out examples, the score of each baseline and of these agents."""
    train, held_out = (gym.make(IDS[family], split=each).unwrapped for each in ("train", split))
    agents = {label: a for name in names for label, a in trained(name, train, folder).items()}
    envs = {split: held_out}
    if family == "kanji":
        novel = without_twins(train, held_out)
        envs[f"{split} with no twin ({novel.n_examples} of {held_out.n_examples})"] = novel
    return {
        part: baselines(family, train, env)
        | {label: evaluate(agent, env)[METRICS[family]] for label, agent in agents.items()}
        for part, env in envs.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(IDS))
    parser.add_argument("--agents", nargs="*", default=AGENTS)
    parser.add_argument("--dev", dest="split", action="store_const", const="dev", default="test")
    parser.add_argument("--models", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.models or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for family in given.families:
            for part, scores in compare(family, given.split, folder, given.agents).items():
                for name, score in scores.items():
                    print(
                        f"{IDS[family]}, {part}, {name}: {METRICS[family]} {score:.2f}", flush=True
                    )


if __name__ == "__main__":
    main()
