"""A small env of the user's own data, for each text form."""

import csv
import json
import random

import gymnasium as gym

from spmdp_gym.data.corpora.compression import as_conllu
from tests.own_data import NAMES, PLACES, VERBS, own_keywords, tagged

FAMILIES = ("tokens", "texts", "parsing", "xml", "json", "csv", "alignment", "simplification")


def make(family, folder, split="test", **keywords):
    folder.mkdir(exist_ok=True)
    env_id, data = _data(family, folder / split)
    return gym.make(env_id, split=split, **data, **keywords)


def _data(family, folder):
    folder.mkdir()
    if family in ("tokens", "parsing", "xml"):
        env_id = {"tokens": "SeqLabel-v1", "parsing": "DepParse-v0", "xml": "TreeTransform-v1"}
        kind = {"tokens": "labelling", "xml": "trees"}.get(family, family)
        return env_id[family], own_keywords(kind, folder)
    env_id, write = {
        "texts": ("SeqLabel-v1", _texts),
        "json": ("TreeTransform-v1", _json),
        "csv": ("TreeTransform-v1", _csv),
        "alignment": ("Align-Hansards-v0", _bitext),
        "simplification": ("Simplify-News-v0", _compressions),
    }[family]
    data = {
        name: write(folder / name, n, random.Random(n)) for name, n in (("train", 12), ("test", 6))
    }
    return env_id, data | ({"bitext": data["train"]} if family == "alignment" else {})


def _texts(path, count, rng):
    pairs = []
    for _ in range(count):
        name, place = rng.choice(NAMES), rng.choice(PLACES)
        text = f"{name} {rng.choice(VERBS)}  {place}, today."
        start = text.index(place)
        pairs.append((text, [(0, len(name), "PER"), (start, start + len(place), "LOC")]))
    return pairs


def _pages(path, count, rng):
    (path / "input").mkdir(parents=True)
    for number in range(count):
        who, stops, days = rng.choice(NAMES), rng.sample(PLACES, 2), rng.randint(2, 30)
        items = "".join(f"<li>{stop}</li>" for stop in stops)
        page = f"<meta charset=utf-8><h1>{who}</h1><p>Days: {days}</p><ul>{items}</ul>"
        (path / "input" / f"{number}.html").write_text(page, "utf-8")
        yield number, {"who": who, "days": days, "route": {"all stops": stops}}


def _json(path, count, rng):
    (path / "target").mkdir(parents=True)
    for number, record in _pages(path, count, rng):
        (path / "target" / f"{number}.json").write_text(json.dumps(record))
    return path


def _csv(path, count, rng):
    rows = [[f"{k}.html", each["who"], each["days"]] for k, each in _pages(path, count, rng)]
    with (path / "targets.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["file", "who", "days"], *rows])
    return path


def _bitext(path, count, rng):
    nouns = [rng.choice(["dog chien", "bed lit", "fire feu"]).split() for _ in range(count)]
    lines = (f"the red {a} ||| le {b} rouge ||| 0?0 1-2 2-1\n" for a, b in nouns)
    path.write_text("".join(lines))
    return path


def _compressions(path, count, rng):
    sentences = []
    for words, labels in tagged(count, count):
        verb = labels.index("O") + 1
        arcs = [(0, "root") if k == verb else (verb, "dep") for k in range(1, len(words) + 1)]
        kept = [
            word != "today" and not y.startswith("I") for word, y in zip(words, labels, strict=True)
        ]
        sentences.append(as_conllu((words, kept), ["X"] * len(words), arcs))
    path.write_text("".join(sentences), "utf-8")
    return path
