"""Small made-up data for the ids that take the user's own."""

import random

NAMES = ["Ada Byron", "Alan", "Grace Hopper", "Émile", "Rosa Luxemburg", "Niels"]
PLACES = ["Paris", "New York", "Lima", "São Paulo", "Oslo"]
VERBS = ["visited", "left", "loves", "painted"]


def tagged(count, seed=0):
    """(tokens, BIO labels) pairs."""
    rng = random.Random(seed)

    def span(text, kind):
        return [(word, f"{'I' if k else 'B'}-{kind}") for k, word in enumerate(text.split())]

    pairs = []
    for _ in range(count):
        words = [*span(rng.choice(NAMES), "PER"), (rng.choice(VERBS), "O")]
        words += [*span(rng.choice(PLACES), "LOC"), *[("today", "O")] * rng.randrange(2)]
        pairs.append(([word for word, _ in words], [label for _, label in words]))
    return pairs


def column_text(pairs):
    return "".join("".join(f"{w} {y}\n" for w, y in zip(*p, strict=True)) + "\n" for p in pairs)


def conllu_text(count, seed=0):
    lines = []
    for tokens, labels in tagged(count, seed):
        verb = labels.index("O") + 1
        for number, (word, label) in enumerate(zip(tokens, labels, strict=True), 1):
            tag, head, relation = {
                "B-PER": ("PROPN", verb, "nsubj"),
                "B-LOC": ("PROPN", verb, "obj"),
                "O": ("VERB", 0, "root") if number == verb else ("ADV", verb, "advmod"),
            }.get(label, ("PROPN", number - 1, "flat"))
            lines.append(f"{number}\t{word}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n")
        lines.append("\n")
    return "".join(lines)


def write_documents(folder, count, seed=0):
    rng = random.Random(seed)
    for part in ("input", "target"):
        (folder / part).mkdir(parents=True)
    for number in range(count):
        name, places = rng.choice(NAMES), rng.sample(PLACES, rng.randint(1, 3))
        items = "".join(f"<li>{place}</li>" for place in places)
        stops = "".join(f"<stop>{place}</stop>" for place in places)
        page = f"<meta charset=utf-8><p>Menu</p><h1>{name}</h1><ul>{items}</ul>"
        trip = f"<trip><who>{name}</who><route>{stops}</route></trip>"
        (folder / "input" / f"{number}.html").write_text(page, "utf-8")
        (folder / "target" / f"{number}.xml").write_text(trip, "utf-8")


def own_keywords(family, folder):
    """`train=` and `test=` paths for a family's own-data id."""
    paths = {}
    for seed, (split, count) in enumerate({"train": 24, "test": 8}.items()):
        path = folder / split
        if family == "trees":
            write_documents(path, count, seed)
            for page in path.glob("input/*"):  # A copy of a test page would not be learned from.
                page.write_bytes(page.read_bytes() + b"\n" * seed)
        elif family == "parsing":
            path = path.with_suffix(".conllu")
            path.write_text(conllu_text(count, seed), "utf-8")
        else:
            path.write_text(column_text(tagged(count, seed)), "utf-8")
        paths[split] = str(path)
    return paths
