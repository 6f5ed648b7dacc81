"""Time and memory at ten times the usual size, and over a million steps of an env.

Each figure comes from a forked process, so this needs Linux or macOS. Time is processor time, and
memory is how far the process's peak rose during the work. Exits with 1 if a bound is missed.
"""

import argparse
import datetime
import functools
import gc
import gzip
import json
import logging
import multiprocessing
import os
import random
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
from spmdp_agents import Dagger, Sarsa

from spmdp_gym.data.tree import Tree
from spmdp_gym.task_files import Job, convert
from tests.tasks.trees.tables import digit, table, unique

from .timing import peak_megabytes, step_rate

USUAL_TOKENS, USUAL_SEQUENCE, USUAL_LEAVES = 260_000, 2_000, 4_000
MOST_GROWTH = 12
FLAT = 1.25  # Memory that grows by less than this factor counts as constant.
NOISE_MEGABYTES = 4  # Over a million steps, 4 bytes a step.
STEPPED_ENVS = ("SeqLabel-Handwritten-v0", "TreeTransform-Listings-v0", "DepParse-v0")


def forked(work):
    """What `work()` returns in a copy of this process."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=lambda: results.put(work()))
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"A measurement ended with status {process.exitcode}.")
    return results.get()


def costs(prepare, size):
    """Seconds and megabytes of the work that `prepare(size)` gives."""
    work = prepare(size)
    gc.collect()
    before, began = peak_megabytes(), time.process_time()
    work()
    return time.process_time() - began, peak_megabytes() - before


def allocated_megabytes(prepare, size):
    """The peak of what is allocated. The process's own peak misses small work, which reuses freed
    memory, and moves by tens of MB with what the allocator holds on to."""
    work = prepare(size)
    tracemalloc.start()
    work()
    return tracemalloc.get_traced_memory()[1] / 1e6


def compare(name, prepare, usual, *, is_small=False, memory_bound=MOST_GROWTH):
    """Prints a line, and says whether it is within bounds. Sizes take turns, as speed drifts."""
    sizes = [usual, usual, 10 * usual] * (3 if is_small else 1) + [usual, usual]
    found = np.array([forked(functools.partial(costs, prepare, size)) for size in sizes])
    small, large = (np.median(found[np.equal(sizes, n)], axis=0) for n in (usual, 10 * usual))
    if is_small or memory_bound == FLAT:
        for row, size in (small, usual), (large, 10 * usual):
            row[1] = forked(functools.partial(allocated_megabytes, prepare, size))
    seconds, memory = large / small
    met = seconds <= MOST_GROWTH and memory <= memory_bound
    print(
        f"{name}, {10 * usual:,} against {usual:,}: {large[0]:.2f} s ({seconds:.1f} times), "
        f"{large[1]:,.1f} MB ({memory:.1f} times){'' if met else '  MISSED'}",
        flush=True,
    )
    return met


def sentences(tokens, length=26):
    """Words with Zipf's frequencies, so that the vocabulary grows with the text."""
    rng = np.random.default_rng(tokens)
    for _ in range(tokens // length):
        ranks = rng.zipf(1.25, length).clip(max=10**12).tolist()
        words = [f"{'W' if rank % 7 == 0 else 'w'}{rank:x}" for rank in ranks]
        yield words, ["O" if rank % 7 else f"B-{rank % 4}" for rank in ranks]


def parsed(words, tags):
    arcs = [(k, f"after-{tag}" if k else "root") for k, tag in enumerate(tags)]
    return list(zip(words, tags, strict=True)), arcs


WRITERS = {
    "columns": lambda words, tags: "".join(map("{}\t{}\n".format, words, tags)) + "\n",
    "conllu": lambda words, tags: (
        "".join(f"{k}\t{word}" + "\t_" * 8 + "\n" for k, word in enumerate(words, 1)) + "\n"
    ),
    "jsonl": lambda words, tags: json.dumps({"tokens": words}) + "\n",
    "text.gz": lambda words, tags: " ".join(words) + ".\n",
}


def written(folder, form, tokens):
    path = folder / f"{tokens}.{form}"
    if not path.exists():
        with (gzip.open if form.endswith(".gz") else open)(path, "wt", encoding="utf-8") as file:
            file.writelines(WRITERS[form](*pair) for pair in sentences(tokens))
    return path


def trained(env_id, train, learner=Sarsa, **keywords):
    return learner().learn(gym.make(env_id, train=train, **keywords), passes=1)


def tagger(**keywords):
    """A trained tagger. Making it also loads every kernel that the forks will run."""
    agent = trained("SeqLabel-v1", list(sentences(26_000)), **keywords)
    agent.predict([["w1"]])
    return agent


def corpus(folder):
    def training(tokens):
        return functools.partial(trained, "SeqLabel-v1", written(folder, "columns", tokens))

    tagger()
    yield compare("Training from a column file, tokens", training, USUAL_TOKENS)


def streaming(folder):
    agent = tagger()

    def prediction(form, tokens):
        path = written(folder, form, tokens)
        if form.endswith(".gz"):
            sys.stdin, path = path.open(), Path("-")
        return lambda: convert(
            agent.problem, Job(agent.predict, path, Path(os.devnull), sys.stdout, print)
        )

    for form in WRITERS:
        name = f"Prediction from {form}{' on standard input' * form.endswith('.gz')}, tokens"
        yield compare(name, functools.partial(prediction, form), USUAL_TOKENS, memory_bound=FLAT)


def sequence(folder):
    def training(length):
        return functools.partial(trained, "SeqLabel-v1", list(sentences(length, length)))

    def prediction(agent, make_input, length):
        return functools.partial(agent.predict, [make_input(*next(sentences(length, length)))])

    parser = trained("DepParse-v0", [parsed(*pair) for pair in sentences(2600)], Dagger)
    parser.predict([[("w1", "O")] * 3], beam=1)
    models = {
        "left-to-right": (tagger(), lambda words, _: words),
        "order-free": (tagger(order="free"), lambda words, _: words),
        "greedy parser's": (parser.decoding(beam=1), lambda *pair: parsed(*pair)[0]),
    }
    yield compare("Training on one sequence, tokens", training, USUAL_SEQUENCE, is_small=True)
    for name, model in models.items():
        prepare = functools.partial(prediction, *model)
        yield compare(
            f"The {name} prediction of one, tokens", prepare, USUAL_SEQUENCE, is_small=True
        )


def document(leaves):
    """Lines of headings and items, and their target."""
    sections = []
    for number in range(leaves // 10):
        items = (Tree("item", (f"item {k} of part {number}.",)) for k in range(9))
        sections.append(Tree("section", (Tree("head", (f"PART {number}",)), *items)))
    target = Tree("list", tuple(sections))
    return list(target.texts()), target


def beams(folder):
    """One long input. Where it repeats itself, hypotheses tie and replace each other most often."""

    def words(length):
        return next(sentences(length, length))[0]

    def tagged(length):
        return parsed(*next(sentences(length, length)))[0]

    def chain(length):
        return [(*word, k, "dep") for k, word in enumerate(tagged(length))]

    def repeated(make_input):
        return lambda length: make_input(5) * (length // 5)

    def prediction(agent, make_input, length):
        return functools.partial(agent.predict, [make_input(length)], beam=8)

    treebank = [parsed(*pair) for pair in sentences(2600)]
    parser = trained("DepParse-v0", treebank, Dagger)
    swapper = trained("DepParse-v0", treebank, Dagger, projective=False)
    kept = folder / "kept.conllu"
    line = "{0}\t{2}\t_\t{3}\t_\t_\t{1}\tdep\t_\tKeep={4}\n".format
    rows = enumerate(tagged(500))
    kept.write_text("".join(line(k + 1, k, *w, "Yes" if w[1] == "O" else "No") for k, w in rows))
    converter = trained("TreeTransform-v1", [document(400)], max_move=10, features="paper")
    cases = {
        "labelling": (tagger(), words),
        "labelling of a repeated phrase": (tagger(), repeated(words)),
        "parsing": (parser, tagged),
        "parsing of a repeated phrase": (parser, repeated(tagged)),
        "parsing with swaps": (swapper, tagged),
        "simplification": (trained("Simplify-News-v0", kept), chain),
        "conversion": (converter, lambda leaves: document(leaves)[0]),
    }
    for name, case in cases.items():
        prediction(*case, 50)()
        prepare = functools.partial(prediction, *case)
        yield compare(f"A beam of 8, {name}", prepare, USUAL_SEQUENCE, is_small=True)


def documents(folder):
    def training(max_move, leaves):
        keywords = {"max_move": max_move, "features": "paper"}
        return functools.partial(trained, "TreeTransform-v1", [document(leaves)], **keywords)

    def prediction(agent, leaves):
        lines, _ = document(leaves)
        return lambda: agent.predict([lines])[0].to_xml()

    def with_footer(rows):
        pages = [table(random.Random(0), rows, [unique, digit], [0, 1], footer=True)]
        return functools.partial(trained, "TreeTransform-v1", pages)

    with_footer(20)()
    yield compare("Tree training with a footer that goes to the front, rows", with_footer, 500)
    for max_move in (0, 10):
        agent = training(max_move, 400)()
        prediction(agent, 20)()
        jobs = {"training": (training, max_move), "prediction": (prediction, agent)}
        for name, job in jobs.items():
            name = f"Tree {name} with max_move={max_move}, leaves"
            yield compare(name, functools.partial(*job), USUAL_LEAVES)


def converters(folder):
    """Each learns from three pages with DAgger, and converts a fourth."""

    def fields(size, page):
        values = {f"key{n}": f"value {page} {n}" for n in range(size)}
        rows = "".join(f"<tr><th>{key}<td>{value}" for key, value in values.items())
        return f"<html><table>{rows}", values

    def dates(size, page):
        days = [
            datetime.date(2001, 1, 1) + datetime.timedelta(4000 * page + n) for n in range(size)
        ]
        rows = "".join(f"<tr><td>{day:%d %B %Y}" for day in days)
        return f"<html><table>{rows}", {"days": list(map(str, days))}

    def pieces(size, page):
        words = [f"word {page} {n}" for n in range(size)]
        return f"<html><p>{', '.join(words)}", {"words": words}

    def work(example, size):
        *pairs, (page, _) = (example(size, page) for page in range(4))
        return lambda: Dagger().learn(gym.make("TreeTransform-v1", train=pairs)).predict([page])

    for example, usual in ((fields, 20), (dates, 100), (pieces, 1000)):
        work(example, 3)()
        prepare = functools.partial(work, example)
        yield compare(f"A converter, {example.__name__}", prepare, usual, memory_bound=np.inf)


def leaks(folder, steps=1_000_000):
    def growth(env_id):
        own = {"train": [parsed(*pair) for pair in sentences(2600)]} if "Dep" in env_id else {}
        env = gym.make(env_id, **own)
        step_rate(env, steps // 10)
        gc.collect()
        before, blocks = resident_megabytes(), sys.getallocatedblocks()
        step_rate(env, steps)
        gc.collect()
        return resident_megabytes() - before, sys.getallocatedblocks() - blocks

    for env_id in STEPPED_ENVS:
        megabytes, blocks = forked(functools.partial(growth, env_id))
        met = megabytes < NOISE_MEGABYTES and blocks < 1000
        print(
            f"{steps:,} steps of {env_id}: {megabytes:+.1f} MB, {blocks:+,} of Python's blocks"
            f"{'' if met else '  MISSED'}",
            flush=True,
        )
        yield met


def resident_megabytes():
    """Current memory on Linux, and else the peak. A peak from loading could hide a leak."""
    status = Path("/proc/self/statm")
    if not status.exists():
        return peak_megabytes()
    return int(status.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


PARTS = {
    each.__name__: each
    for each in (corpus, streaming, sequence, beams, documents, converters, leaks)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    names = parser.parse_args().only
    logging.getLogger("spmdp_gym").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as root:
        results = [forked(lambda name=name: list(PARTS[name](Path(root)))) for name in names]
    sys.exit(not all(map(all, results)))
