"""Plain tasks for the tests."""

import functools
import runpy
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parent.parent / "examples" / "word_order.py"

# Markup for a page, a terminal, rich, matplotlib and string templates.
MARKUP = [
    "</script><script>document.title='hacked'</script>",
    "<img src=x onerror=\"document.title='hacked'\">",
    "<!--<script>",
    "\x1b[2J\x1b]0;title\x07",
    "[bold red]x[/]",
    "$\\frac{$ $data &amp;",
]


@functools.cache
def guide():
    """The names in the guide's example. Running it registers WordOrder-v0."""
    return runpy.run_path(str(EXAMPLE))


class Copy:
    """Copies a string a letter at a time. Any letter of it may come next."""

    def initial(self, x):
        return ()

    def actions(self, x, y):
        return sorted(set(x)) if len(y) < len(x) else []

    def apply(self, x, y, action):
        return (*y, action)

    def features(self, x, y, action):
        return {f"same={x[len(y)] == action}": 1.0, f"action={action}": 0.5}

    def loss(self, y, gold):
        return len(gold) - sum(a == b for a, b in zip(y, gold, strict=False))


class GuidedCopy(Copy):
    oracle_is_optimal = True

    def oracle_costs(self, x, y, gold):
        return [action != gold[len(y)] for action in self.actions(x, y)]


def copies(*words):
    return [(word, tuple(word)) for word in words or ("abc", "cab", "bba", "ca")]


class MatrixCopy(GuidedCopy):
    """`GuidedCopy`, with its features as a matrix."""

    features = None

    def feature_matrix(self, x, y, actions):
        return np.array([[action == x[len(y)], 0.5] for action in actions], float)


def random_word(rng):
    """A generator of examples for the `Copy` tasks."""
    word = "".join(rng.choice(list("abcdefgh"), 5))
    return word, tuple(word)


@functools.cache
def example(name):
    """The names in one of the examples. Running it registers its ids."""
    return runpy.run_path(str(EXAMPLE.with_name(f"{name}.py")))
