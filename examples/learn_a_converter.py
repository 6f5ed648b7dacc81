"""Learn to turn a shop's pages into XML from 30 examples. Needs no download.

Writes the pages and their targets under --folder (by default a temporary one), trains, and scores
the converter on pages that it has not seen.
"""

import argparse
import random
import tempfile
from html import escape
from pathlib import Path

import gymnasium as gym
from spmdp_agents import Dagger, evaluate

import spmdp_gym  # noqa: F401  (registers the environments)

NAMES = ["Ada", "Bruno", "Chen", "Dara", "Émile", "Fatima", "Goran", "Hana", "Ivo", "Jun"]
SURNAMES = ["Abbott", "Costa", "Duval", "Engel", "Haddad", "Ito", "Kovač", "Lund", "O'Neil"]
WORDS = ["salt", "river", "winter", "glass", "atlas", "ember", "orchard", "signal", "tide", "moth"]


def book(rng):
    """A page and its target. Fields are optional, repeated, and in another order."""

    def person():
        return escape(f"{rng.choice(NAMES)} {rng.choice(SURNAMES)}")

    def words(count):
        return " ".join(rng.sample(WORDS, count))

    def each(template, values):
        return "".join(template.format(*v if isinstance(v, tuple) else [v]) for v in values)

    title, link = words(3).title(), f"/books/{rng.randrange(10**6)}"
    authors = [person() for _ in range(rng.randint(1, 3))]
    price = f"{rng.randint(5, 60)}.{rng.choice(['00', '50', '99'])} €"
    series = [words(2).title()] * (rng.random() < 0.5)
    pages = [str(rng.randint(90, 900))] * (rng.random() < 0.7)
    blurb = (f"A tale of {words(2)}, in the vein of", words(2).title(), f", and of {words(1)}.")
    reviews = [(person(), f"All {words(3)}!") for _ in range(rng.randint(0, 3))]
    related = [words(3).title() for _ in range(rng.randint(1, 4))]
    page = f"""<!doctype html><meta charset=utf-8><title>Paper Moth Books</title>
<link rel=canonical href="{link}"><script>track("page")</script>
<body><nav><a href="/">Home</a> <a href="/new">New</a> <a href="/basket">Basket</a></nav>
<div class=buy><span class=price>{price}</span> <button>Add to basket</button></div>
<h1>{title}</h1>
<p class=by>by {each("<a class=author>{}</a> ", authors)}
<p class=blurb>{blurb[0]} <i>{blurb[1]}</i>{blurb[2]}
<table>{each("<tr><th>Pages<td>{}", pages)}{each("<tr><th>Series<td>{}", series)}</table>
<h2>Reviews</h2>{each("<div class=review><q>{1}</q> <b>{0}</b></div>", reviews)}
<h2>You may also like</h2><ul>{each("<li><a>{}</a>", related)}</ul>
<footer>&copy; Paper Moth Books</footer>
"""
    opinions = each("<review><reader>{}</reader><text>{}</text></review>", reviews)
    target = f"""<book url="{link}">
  <title>{title}</title>{each("<series>{}</series>", series)}
  <authors>{each("<author>{}</author>", authors)}</authors>
  <summary>{blurb[0]} <cite>{blurb[1]}</cite>{blurb[2]}</summary>
  <edition>{each("<pages>{}</pages>", pages)}<price>{price}</price></edition>
  {f"<reviews>{opinions}</reviews>" if reviews else ""}
</book>
"""
    return page, target


def write_examples(folder, count, rng):
    for side in ("input", "target"):
        (folder / side).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        page, target = book(rng)
        (folder / "input" / f"book{number:02}.html").write_text(page, "utf-8")
        (folder / "target" / f"book{number:02}.xml").write_text(target, "utf-8")


def main(folder, small):
    rng = random.Random(0)
    data = {"train": folder / "train", "test": folder / "test"}
    write_examples(data["train"], 30, rng)
    write_examples(data["test"], 5 if small else 50, rng)

    env = gym.make("TreeTransform-v1", **data)
    agent = Dagger().learn(env, passes=5 if small else None, progress=not small)
    scores = evaluate(agent, gym.make("TreeTransform-v1", split="test", **data))
    print(", ".join(f"{name} {value:.1f}" for name, value in scores.items()))
    (converted,) = agent.predict([data["test"] / "input" / "book00.html"])
    print(converted.to_xml().encode("ascii", "xmlcharrefreplace").decode())  # For any console.


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="where to keep the pages and their targets")
    parser.add_argument("--small", action="store_true", help="train and test only briefly")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.folder or Path(scratch), arguments.small)
