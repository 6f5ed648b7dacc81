"""Converters learned from a few real pages of a shop: field F1, and the time that learning takes.

A shop's figure is the mean of five seeded draws from its first 30 pages, tested on the other 70.
The targets are JSON with clean values: no `: ` in front, and the price as a number. With --whole
they are XML with whole runs of text. With --dev, a draw is scored on the rest of the 30.
The agent `autoscraper` is that package, which needs --whole.

The pages are SWDE's (Hao, Cai, Pang and Zhang 2011). SPMDP_GYM_DATA needs the corpus `cameras`, and
a folder `books` with every twentieth page of booksamillion in the same layout.
"""

import argparse
import logging
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gymnasium as gym
import lxml.html
import numpy as np
from spmdp_agents import make_agent

from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.corpora import swde_targets

CAMERA = ("camera", ("model", "price", "manufacturer"))
BOOK = ("book", ("title", "author", "isbn_13", "publisher", "publication_date"), ("author",))
SHOPS = {
    "amazon": ("cameras", CAMERA),
    "beachaudio": ("cameras", CAMERA),
    "booksamillion": ("books", BOOK),
}
POOL = 30


def pages(shop, whole=True):
    """(path, target) pairs. No id downloads the books, so all are read from SPMDP_GYM_DATA."""
    folder, schema = SHOPS[shop]
    found = swde_targets(Path(os.environ["SPMDP_GYM_DATA"], folder), shop, *schema)
    return [(path, target if whole else cleaned(target)) for path, target in found]


def cleaned(target):
    """The record that a user would type."""
    record = {}
    for field, value in values(target):
        value = value.removeprefix(": ")
        if field == "price" and value.startswith("$"):
            value = float(value[1:].replace(",", ""))
        record[field] = [*record.get(field, []), value] if field == "author" else value
    return record


def values(output):
    """The (field, value) pairs of a tree or a record, with single spaces."""
    if isinstance(output, Tree):
        found = [(field.label, "".join(field.texts())) for field in list(output.elements())[1:]]
    else:
        found = [(k, v) for k, x in output.items() for v in (x if isinstance(x, list) else [x])]
    return [
        (k, " ".join(v.split()) if isinstance(v, str) else v) for k, v in found if v is not None
    ]


def field_f1(outputs, targets):
    """Over the multiset of (page, field, value) triples."""
    ours, theirs = (
        Counter((page, *pair) for page, each in enumerate(some) for pair in values(each))
        for some in (outputs, targets)
    )
    return 200 * (ours & theirs).total() / (ours.total() + theirs.total())


def draw(pairs, count, seed, dev=False, pool=POOL):
    """The training pairs, and those to score."""
    order = np.random.RandomState(seed).permutation(pool)
    scored = [pairs[k] for k in order[count:]] if dev else pairs[pool:]
    return [pairs[k] for k in order[:count]], scored


def learn(name, train, seed, **keywords):
    """A function from paths to outputs."""
    if name != "autoscraper":
        env = gym.make("TreeTransform-v1", train=train, **keywords)
        return make_agent(name).learn(env, seed=seed).predict
    from autoscraper import AutoScraper

    scraper = AutoScraper()
    for path, target in train:
        wanted = {}
        for field, value in values(target):
            wanted.setdefault(field, []).append(value)
        scraper.build(html=path.read_text("utf-8-sig"), wanted_dict=wanted, update=True)

    def extract(path):
        found = scraper.get_result_exact(html=path.read_text("utf-8-sig"), group_by_alias=True)
        return {field: some if field == "author" else some[:1] for field, some in found.items()}

    return lambda paths: list(map(extract, paths))


def measure(name, train, test, seed, **keywords):
    """Field F1, the CPU seconds from files to a model, and the pages converted in one."""
    (inputs, targets), began = zip(*test, strict=True), time.process_time()
    predict = learn(name, train, seed, **keywords)
    learned = time.process_time()
    outputs = predict(inputs)
    return field_f1(outputs, targets), learned - began, len(test) / (time.process_time() - learned)


def against_lxml(shop, seed):
    """How many times as long `predict` takes as lxml's parse and walk, on pages that are new."""
    logging.getLogger("spmdp_gym").setLevel(logging.ERROR)
    pairs = pages(shop, whole=False)
    paths = [path for path, _ in pairs[POOL:]]
    predict = learn("dagger", draw(pairs, 3, seed)[0], seed)
    predict([pairs[0][0]])
    began = time.process_time()
    for path in paths:
        list(lxml.html.fromstring(path.read_bytes()).itertext())
    parsed = time.process_time()
    predict(paths)
    return (time.process_time() - parsed) / (parsed - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="*", default=["dagger"])
    parser.add_argument("--pages", type=int, nargs="+", default=[10])
    parser.add_argument("--whole", action="store_true")
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--speed", action="store_true", help="also time predict against lxml")
    parser.add_argument("--no-names", action="store_true", help="the learner finds the fields")
    arguments = parser.parse_args()
    keywords = {"names": False} if arguments.no_names else {}
    logging.getLogger("spmdp_gym").setLevel(logging.ERROR)
    for shop in SHOPS:
        pairs = pages(shop, arguments.whole)
        for name, count in ((a, n) for a in arguments.agents for n in arguments.pages):
            draws = (draw(pairs, count, seed, arguments.dev) for seed in range(5))
            runs = [measure(name, *data, seed, **keywords) for seed, data in enumerate(draws)]
            scores, seconds, rates = zip(*runs, strict=True)
            print(
                f"{shop}, {name}, {count} pages: field F1 {np.mean(scores):.1f} (lowest "
                f"{min(scores):.1f}), learned in at most {max(seconds):.0f} s, "
                f"{np.median(rates):.0f} pages a second",
                flush=True,
            )
        if arguments.speed:  # Each round has its own process, so no cache has seen its pages.
            with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
                ratio = np.median(list(pool.map(against_lxml, [shop] * 5, range(5))))
            print(f"{shop}: predict takes {ratio:.1f} times as long as lxml")
