"""Small made-up data for the three generation ids."""

import random

import numpy as np

COLOURS = {"red": (220, 30, 30), "green": (30, 160, 60), "blue": (30, 60, 220)}
SHAPES = {"square": (16, 16), "wide bar": (8, 26), "tall bar": (26, 8)}
GLYPHS = [
    [[(0, 5), (10, 5)], [(5, 0), (5, 10)]],
    [[(0, 0), (0, 10)], [(0, 0), (10, 0), (10, 10)], [(0, 10), (10, 10)]],
    [[(1, 0), (9, 0)], [(2, 5), (8, 5)], [(0, 10), (10, 10)]],
]


def sentences(count, seed=0):
    """The verb follows from the animal, and the ending from the first word."""
    rng, verbs = random.Random(seed), {"cat": "purrs", "dog": "barks", "owl": "hoots"}
    endings = {"The": "at night.", "A": "all day!"}
    pairs = [(rng.choice([*endings]), rng.choice([*verbs])) for _ in range(count)]
    return [f"{first} {animal} {verbs[animal]} {endings[first]}" for first, animal in pairs]


def drawings(count, seed=0):
    """Three characters, some of them narrow."""
    rng = random.Random(seed)
    chosen = [(rng.choice(GLYPHS), rng.choice([0.5, 1])) for _ in range(count)]
    return [[[(x * width, y) for x, y in stroke] for stroke in glyph] for glyph, width in chosen]


def pictures(count, seed=0):
    """(pixels, caption) pairs of coloured shapes."""
    rng, pairs = random.Random(seed), []
    for _ in range(count):
        colour, shape = rng.choice([*COLOURS]), rng.choice([*SHAPES])
        top, left = ((32 - side) // 2 + rng.randint(-1, 1) for side in SHAPES[shape])
        pixels = np.full((32, 32, 3), 255, np.uint8)
        pixels[top : top + SHAPES[shape][0], left : left + SHAPES[shape][1]] = COLOURS[colour]
        pairs.append((pixels, f"{colour} {shape}"))
    return pairs


def keywords(count=24):
    """For each id, what `gym.make` needs to play these and no corpus."""
    makers = {"Generate-Text-v0": sentences, "Generate-Kanji-v0": drawings}
    return {
        env_id: {"train": make(count), "test": make(8, seed=1), "max_length": 12}
        for env_id, make in (makers | {"Caption-Emoji-v0": pictures}).items()
    }
