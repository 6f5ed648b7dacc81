"""Small generated data for the gallery, where a family's own corpus would need a download."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

# English, and French with its gender.
_NOUNS = {
    "cat": ("chat", "m"),
    "dog": ("chien", "m"),
    "fox": ("renard", "m"),
    "cow": ("vache", "f"),
    "mouse": ("souris", "f"),
    "goat": ("chèvre", "f"),
    "hen": ("poule", "f"),
}
_ADJECTIVES = {"red": "rouge", "shy": "timide", "calm": "calme", "sad": "triste", "fast": "rapide"}
_VERBS = {"sees": "voit", "likes": "aime", "bites": "mord", "finds": "trouve", "follows": "suit"}
_ARTICLES = {"the": {"m": "le", "f": "la"}, "a": {"m": "un", "f": "une"}}


class Phrase(NamedTuple):
    """A noun phrase. It may have no adjective."""

    article: str
    adjective: str
    noun: str


class Clause(NamedTuple):
    """A sentence of a small grammar, such as "the shy fox sees a hen"."""

    subject: Phrase
    verb: str
    object: Phrase

    def parsed(self) -> list[tuple[str, str, int, str]]:
        """Each word's form, tag, head and label. Words are numbered from 1."""
        verb = 3 + bool(self.subject.adjective)

        def words(phrase: Phrase, first: int, role: str) -> list[tuple[str, str, int, str]]:
            noun = first + 1 + bool(phrase.adjective)
            adjectives = [(phrase.adjective, "ADJ", noun, "amod")] * bool(phrase.adjective)
            article = (phrase.article, "DET", noun, "det")
            return [article, *adjectives, (phrase.noun, "NOUN", verb, role)]

        before, after = words(self.subject, 1, "nsubj"), words(self.object, verb + 1, "obj")
        return [*before, (self.verb, "VERB", 0, "root"), *after]

    def translated(self) -> list[tuple[str, str]]:
        """Each French word, with the English one that it translates. Adjectives follow nouns."""

        def words(phrase: Phrase) -> list[tuple[str, str]]:
            noun, gender = _NOUNS[phrase.noun]
            adjectives = [(_ADJECTIVES[each], each) for each in [phrase.adjective] if each]
            article = _ARTICLES[phrase.article][gender]
            return [(article, phrase.article), (noun, phrase.noun), *adjectives]

        return [*words(self.subject), (_VERBS[self.verb], self.verb), *words(self.object)]


def clauses(count: int) -> list[Clause]:
    """Different sentences. Each has one adjective, and none has a word twice."""
    phrases = itertools.starmap(Phrase, itertools.product(_ARTICLES, ["", *_ADJECTIVES], _NOUNS))
    found = [
        Clause(one, verb, other)
        for one, other in itertools.permutations(phrases, 2)
        for verb in _VERBS
        if not set(one) & set(other) and not (one.adjective and other.adjective)
    ]
    return Random(0).sample(found, count)


def _split(examples: Sequence[Any], held_out: int = 20) -> dict[str, Any]:
    return {"train": examples[held_out:], "test": examples[:held_out]}


def _files(folder: Path, suffix: str, splits: dict[str, Iterable[str]]) -> dict[str, Any]:
    for name, texts in splits.items():
        (folder / f"{name}{suffix}").write_text("".join(texts), "utf-8")
    return {name: folder / f"{name}{suffix}" for name in splits}


# Each function below gives the keywords of `gym.make`. It may write files in `folder`.


def parses(folder: Path) -> dict[str, Any]:
    parsed = [clause.parsed() for clause in clauses(220)]
    return _split([([w[:2] for w in words], [w[2:] for w in words]) for words in parsed])


def compressions(folder: Path) -> dict[str, Any]:
    """The short sentence has no adjectives."""

    def conllu(clause: Clause) -> str:
        lines = []
        for k, (form, tag, head, label) in enumerate(clause.parsed(), 1):
            keep = "No" if tag == "ADJ" else "Yes"
            lines.append(f"{k}\t{form}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\tKeep={keep}\n")
        return "".join(lines) + "\n"

    return _files(folder, ".conllu", _split(list(map(conllu, clauses(220)))))


def translations(folder: Path) -> dict[str, Any]:
    def line(clause: Clause, *, linked: bool = True) -> str:
        english, french = [word[0] for word in clause.parsed()], clause.translated()
        parts = [english, [word for word, _ in french]]
        parts += [[f"{english.index(source)}-{j}" for j, (_, source) in enumerate(french)]] * linked
        return " ||| ".join(map(" ".join, parts)) + "\n"

    found = clauses(600)
    bitext = [line(clause, linked=False) for clause in found[20:]]
    return _files(folder, ".txt", _split(list(map(line, found[:120]))) | {"bitext": bitext})


def sentences(folder: Path) -> dict[str, Any]:
    texts = [" ".join(word[0] for word in clause.parsed()) + "." for clause in clauses(420)]
    return _split(texts) | {"prime_length": 2, "max_length": 12}


def pages(folder: Path) -> dict[str, Any]:
    """A page about a walk, and its record, which has the guide first and no menu."""
    rng, pairs = Random(0), []
    towns = ["Oslo", "Lima", "Rome", "Cairo", "Quito", "Kyoto", "Perth", "Cork", "Riga", "Bern"]
    for number in range(60):
        name, stops = (
            rng.choice(["Ada", "Omar", "Mei", "Ivo"]),
            rng.sample(towns, rng.randint(2, 4)),
        )
        price = f"${100 + 7 * number}"
        items = "".join(f"<li>{stop}</li>" for stop in stops)
        route = "".join(f"<stop>{stop}</stop>" for stop in stops)
        page = f"<page><nav>Menu</nav><ul>{items}</ul><p><b>{price}</b><i>{name}</i></p></page>"
        trip = f"<trip><guide>{name}</guide><route>{route}</route><cost>{price}</cost></trip>"
        pairs.append((page, trip))
    return _split(pairs)


# Parts of characters, in a square of 10 by 10.
_PARTS = [
    [[(0, 1), (0, 9)], [(0, 1), (10, 1), (10, 9)], [(0, 9), (10, 9)]],
    [[(0, 3), (10, 3)], [(5, 0), (5, 10)], [(5, 3), (0, 8)], [(5, 3), (10, 8)]],
    [[(1, 4), (9, 4)], [(5, 0), (5, 10)], [(0, 10), (10, 10)]],
    [[(1, 0), (1, 10)], [(1, 0), (9, 0), (9, 10)], [(1, 5), (9, 5)], [(1, 10), (9, 10)]],
]


def characters(folder: Path) -> dict[str, Any]:
    """Each has two parts, side by side."""
    pairs = list(itertools.product(_PARTS, repeat=2)) * 12
    drawings = [
        [
            [(left + 0.45 * x, y) for x, y in stroke]
            for left, part in zip((0, 5.5), pair, strict=True)
            for stroke in part
        ]
        for pair in pairs
    ]
    return _split(drawings) | {"max_length": 30}


def pictures(folder: Path) -> dict[str, Any]:
    """Coloured shapes, a little moved and tinted."""
    colours = {"red": (220, 40, 40), "green": (40, 170, 60), "blue": (40, 70, 220)}
    rng, pairs = Random(0), []
    for _ in range(420):
        colour, shape = rng.choice([*colours]), rng.choice(["disc", "ring", "cross", "triangle"])
        image = Image.new("RGB", (32, 32), "white")
        pen, fill = ImageDraw.Draw(image), tuple(c + rng.randint(-20, 20) for c in colours[colour])
        x, y = 16 + rng.randint(-1, 1), 16 + rng.randint(-1, 1)
        if shape == "cross":
            pen.line((x - 13, y - 13, x + 13, y + 13), fill, 6)
            pen.line((x - 13, y + 13, x + 13, y - 13), fill, 6)
        elif shape == "triangle":
            pen.polygon([(x, y - 13), (x - 14, y + 13), (x + 14, y + 13)], fill)
        else:
            pen.circle((x, y), 14, fill if shape == "disc" else None, fill, 4)
        pairs.append((np.array(image), f"{colour} {shape}"))
    return _split(pairs)
