"""Converters on pages that have changed since their examples, and on other sites' pages.

Each test page gets one kind of change from `page_changes`, in turn, around every field's value. A
change that removes a value is made to one field. Training sees no changed page. The figures are
means over five seeded draws. With --dev, the pages are the rest of those that the draws come from.

Beside the data of `shops`, SPMDP_GYM_DATA needs `courses`, with pages of FindAMasters, and for
--leaders `leaders`, with tables of Basketball-Reference. Each has `input/` and `targets.jsonl`.
"""

import argparse
import json
import logging
import os
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from . import shops
from .page_changes import CHANGES, REMOVING, changed

SITES = (*shops.SHOPS, "courses")


def listed(name):
    """The (path, record) pairs of a folder with a `targets.jsonl`."""
    folder = Path(os.environ["SPMDP_GYM_DATA"], name)
    rows = map(json.loads, (folder / "targets.jsonl").read_text("utf-8").splitlines())
    return [(folder / "input" / row.pop("file"), row) for row in rows]


def examples(site, agent):
    """A site's pairs, and the texts that its pages show. autoscraper needs those as its targets."""
    if site == "courses":
        return listed(site), listed(site)
    return shops.pages(site, whole=agent == "autoscraper"), shops.pages(site)


def changed_page(path, shown, change, folder, rng):
    """The changed file, and the field that it no longer has."""
    texts = defaultdict(set)
    for field, value in shops.values(shown):
        texts[field].add(value)
    gone = rng.choice(sorted(texts)) if change in REMOVING else None
    values = texts[gone] if gone else set().union(*texts.values())
    target = Path(folder, f"{path.stem}.html")
    target.write_text(changed(path.read_text("utf-8-sig"), values, change, rng), "utf-8-sig")
    return target, gone


def tally(output, target, gone=None):
    """A removed value may still be on the page in other words, so writing it is not wrong."""
    ours, theirs = Counter(shops.values(output)), Counter(shops.values(target))
    wanted = Counter({pair: n for pair, n in theirs.items() if pair[0] != gone})
    counts = {"written": ours, "wrong": ours - theirs, "true": wanted, "found": ours & wanted}
    return Counter({name: each.total() for name, each in counts.items()})


def measure(site, agent, count, seed, dev):
    """The counts for each kind of change, for `unchanged` pages, and for `other sites`."""
    pairs, shown = examples(site, agent)
    pool = 20 if site == "courses" else shops.POOL
    train, test = shops.draw(pairs, count, seed, dev, pool)
    predict, shown, rng = shops.learn(agent, train, seed), dict(shown), random.Random(seed)
    counts, names = defaultdict(Counter), list(CHANGES)
    for (_, target), output in zip(test, predict([path for path, _ in test]), strict=True):
        counts["unchanged"] += tally(output, target)
    changes = [names[(number + 7 * seed) % len(names)] for number in range(len(test))]
    with tempfile.TemporaryDirectory() as folder:
        pages = [
            changed_page(path, shown[path], change, folder, rng)
            for (path, _), change in zip(test, changes, strict=True)
        ]
        outputs = predict([path for path, _ in pages])
    for change, (_, target), (_, gone), output in zip(changes, test, pages, outputs, strict=True):
        counts[change] += tally(output, target, gone)
    others = [examples(other, agent)[0] for other in SITES if other != site]
    paths = [path for pairs in others for path, _ in (pairs[:20] if dev else pairs[30:])]
    empty = sum(not shops.values(output) for output in predict(paths))
    counts["other sites"] += Counter(pages=len(paths), empty=empty)
    return counts


def shares(counts):
    wrong, found = counts["wrong"] / max(counts["written"], 1), counts["found"] / counts["true"]
    return f"{wrong:.1%} wrong, {found:.1%} found"


def first_rows(rows):
    """Field F1 on the other pages of `leaders`, from the first with only some rows typed."""
    (path, target), *others = listed("leaders")
    predict = shops.learn("dagger", [(path, {"rows": target["rows"][:rows]})], 0)

    def by_player(record):
        own = record.get("rows", [])
        return {(row.get("player"), field): value for row in own for field, value in row.items()}

    outputs = predict([path for path, _ in others])
    return shops.field_f1(map(by_player, outputs), (by_player(each) for _, each in others))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="*", default=["dagger"])
    parser.add_argument("--sites", nargs="*", default=SITES)
    parser.add_argument("--pages", type=int, default=3)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--leaders", action="store_true", help="also learn from a list's start")
    arguments = parser.parse_args()
    logging.getLogger("spmdp_gym").setLevel(logging.ERROR)
    for agent in arguments.agents:
        by_change = defaultdict(Counter)
        for site in arguments.sites:
            runs = [measure(site, agent, arguments.pages, seed, arguments.dev) for seed in range(5)]
            same = [run["unchanged"] for run in runs]
            f1 = sum(200 * c["found"] / (c["written"] + c["true"]) for c in same) / len(runs)
            own, others = Counter(), sum((run["other sites"] for run in runs), Counter())
            for run, change in ((run, change) for run in runs for change in CHANGES):
                own += run[change]
                by_change[change] += run[change]
            print(
                f"{site}, {agent}: unchanged F1 {f1:.1f}; changed {shares(own)}; nothing written "
                f"for {others['empty'] / others['pages']:.1%} of other sites' pages",
                flush=True,
            )
        for change, counts in [*by_change.items(), ("all", sum(by_change.values(), Counter()))]:
            print(f"  {change}: {shares(counts)}")
    if arguments.leaders:
        print(f"leaders, three rows typed: field F1 {first_rows(3):.1f}")
