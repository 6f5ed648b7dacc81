"""Trains an agent for each family, and writes an animation of it to `docs/gallery/`.

    python -m tools.gallery [NAME ...] [--docs FOLDER]

All is seeded, and needs no download. An agent plays evenly spaced examples of the test split, from
the first on, whatever its scores. The frames are the env's own `rgb_array` pictures, without their
empty space.
"""

import argparse
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from . import gallery_data as data

SIZE = (520, 360)  # Twice the size of a tile on the front page.
_FOOTER, _MARGIN, _GAP = 44, 14, 12
_COLOURS = 15  # With one for "unchanged", a pixel takes 4 bits.
_SECONDS, _FASTEST, _SLOWEST, _HELD = 9.0, 0.1, 0.7, 3.0  # For all steps, one step, and the end.
_METRICS = {"aer": "error rate", "las": "right arcs", "f_structure": "similarity", "f1": "F1"}


class Animation(NamedTuple):
    """One file of the gallery, and how it is made."""

    file: str  # Below `docs/`.
    title: str
    caption: str
    env_id: str
    learner: str
    keywords: Callable[[Path], dict[str, Any]] = lambda folder: {}  # Those of `gym.make`.
    steps: int | None = None  # Of training. Default: the learner's preset.
    episodes: int = 1  # They are played in turn, and all stay in view.
    columns: int = 1  # How many of them stand side by side.
    # Each action has the `best` score, or is a `sample` by the scores, or comes from a `search`.
    choice: Literal["best", "sample", "search"] = "best"
    widest_gap: int = 28  # A longer run of equal rows or columns of pixels is cut to this.


def _diagnostic(name: str, level: int, learner: str, caption: str, **more: Any) -> Animation:
    file, env_id = f"gallery/diagnostic-{name.lower()}.gif", f"Diagnostic-{name}-v0"
    more = {"episodes": 3, "steps": 40_000, "widest_gap": 11} | more
    title = f"{name} diagnostic"
    return Animation(file, title, caption, env_id, learner, lambda _: {"level": level}, **more)


ANIMATIONS: dict[str, list[Animation]] = {
    "labelling": [
        Animation(
            "gallery/labelling.gif",
            "Read handwriting",
            "SARSA, trained on the bundled handwriting, reads two words that it has not seen, "
            "with some mistakes. The data leaves out each word's first letter.",
            "SeqLabel-HandwrittenUnseen-v0",
            "sarsa",
            episodes=2,
        )
    ],
    "trees": [
        Animation(
            "gallery/trees.gif",
            "Convert a document",
            "SARSA, trained on 40 generated pages and their records, places or skips each text of "
            "a new page.",
            "TreeTransform-v1",
            "sarsa",
            data.pages,
        )
    ],
    "parsing": [
        Animation(
            "gallery/parsing.gif",
            "Parse a sentence",
            "SARSA, trained on 200 sentences of a small made-up grammar, parses a new one with a "
            "stack and a buffer.",
            "DepParse-v0",
            "sarsa",
            data.parses,
        )
    ],
    "alignment": [
        Animation(
            "gallery/alignment.gif",
            "Align a translation",
            "SARSA, trained on 100 generated English and French pairs, links the words of a new "
            "pair.",
            "Align-Hansards-v0",
            "sarsa",
            data.translations,
        )
    ],
    "simplification": [
        Animation(
            "gallery/simplification.gif",
            "Shorten a sentence",
            "SARSA, trained on 200 generated sentences whose short forms have no adjectives, keeps "
            "or deletes each word of a new one.",
            "Simplify-News-v0",
            "sarsa",
            data.compressions,
        )
    ],
    "text": [
        Animation(
            "gallery/text.gif",
            "Write a sentence",
            "DAgger, trained on 400 sentences of a small made-up grammar, samples an ending for "
            "each two given words.",
            "Generate-Text-v0",
            "dagger",
            data.sentences,
            episodes=3,
            choice="sample",
        )
    ],
    "kanji": [
        Animation(
            "gallery/kanji.gif",
            "Draw a character",
            "DAgger, trained on 16 made-up characters, draws from memory, one sampled pen move at "
            "a time.",
            "Generate-Kanji-v0",
            "dagger",
            data.characters,
            episodes=2,
            columns=2,
            choice="sample",
            widest_gap=320,
        )
    ],
    "captions": [
        Animation(
            "gallery/captions.gif",
            "Caption a picture",
            "DAgger, trained on 400 generated pictures of coloured shapes, names new ones word by "
            "word.",
            "Caption-Emoji-v0",
            "dagger",
            data.pictures,
            episodes=2,
        )
    ],
    "diagnostics": [
        _diagnostic(
            "Credit",
            3,
            "vine",
            "The vine learner labels new cues at level 3, where 8 decisions shared each reward.",
        ),
        _diagnostic(
            "Actions", 5, "sarsa", "SARSA labels new cues at level 5, which has 64 labels."
        ),
        _diagnostic(
            "Exposure",
            3,
            "dagger",
            "DAgger labels new cues at level 3, where a wrong guess at a hidden cue (?) disguises "
            "the next 6 in lower case.",
            episodes=1,
        ),
        _diagnostic(
            "Lookahead",
            2,
            "incremental",
            "The incremental perceptron labels new cues at level 2. Each cue comes 2 steps after "
            "its label, so it plans with a beam search.",
            episodes=1,
            choice="search",
        ),
        _diagnostic(
            "Oracle",
            5,
            "sarsa",
            "SARSA, which learns from rewards alone, labels new cues at level 5, where the oracle "
            "is wrong about half of them.",
        ),
        _diagnostic(
            "Noise",
            2,
            "sarsa",
            "SARSA labels new cues at level 2, where each reward has noise with a standard "
            "deviation of 1.",
        ),
    ],
}


class Frame(NamedTuple):
    """Each episode's picture, and the two texts of the footer."""

    pictures: list[np.ndarray]
    action: str
    result: str = ""


def played(animation: Animation) -> list[Frame]:
    """Train the agent, and play its test examples."""
    import gymnasium as gym
    from spmdp_agents import make_agent

    with tempfile.TemporaryDirectory() as folder:
        keywords = animation.keywords(Path(folder))
        env = gym.make(f"spmdp_gym:{animation.env_id}", render_mode="rgb_array", **keywords)
        agent = make_agent(animation.learner).learn(env, steps=animation.steps, seed=0)
        test = env.unwrapped.for_split("test").unwrapped
    indices = [k * test.n_examples // animation.episodes for k in range(animation.episodes)]
    pictures, outputs, rng = [], [], np.random.default_rng(0)
    for index in indices:
        test.reset(options={"index": index})
        pictures.append(test.render())
    frames = [Frame(pictures.copy(), "start")]
    # A sample is not meant to match the gold output, so its reward and score would mislead.
    is_scored = animation.choice != "sample"
    for number, index in enumerate(indices):
        for name, reward, info in _steps(agent, test, index, animation.choice, rng):
            pictures[number] = test.render()
            frames.append(Frame(pictures.copy(), name, f"reward {reward:.2g}" * is_scored))
            outputs += [info["prediction"]] if "prediction" in info else []
    metrics = test.problem.metrics(outputs, test.examples.take(indices).golds)
    metric, score = next(iter(metrics.items()))
    result = f"{_METRICS.get(metric, metric)} {score:.0f}%"
    return [*frames, Frame(pictures, "end", result * is_scored)]


def _steps(
    agent: Any, env: Any, index: int, choice: str, rng: np.random.Generator
) -> Iterator[tuple[str, float, dict[str, Any]]]:
    """Play one example, and give each step's action, reward and info."""
    observation, _ = env.reset(options={"index": index})
    # Only a diagnostic searches. Its output lists the actions, except the last ones, which are 0.
    plan = iter(agent.predict([env.examples.inputs[index]])[0] if choice == "search" else ())
    while observation:
        if choice == "sample":  # The largest score plus Gumbel noise is a draw from the softmax.
            scores = observation.scores(agent.theta) + rng.gumbel(size=len(observation))
            action = observation.actions[scores.argmax()]
        else:
            action = next(plan, 0) if choice == "search" else agent.act(observation)
        name = env.action_name(action)
        observation, reward, _, _, info = env.step(action)
        yield name, reward, info


def _trimmed(pictures: np.ndarray, widest_gap: int) -> np.ndarray:
    """[frames, height, width, 3] without the margins and the long gaps that all frames have."""
    for axis, others in ((1, (0, 2, 3)), (2, (0, 1, 3))):
        (used,) = (pictures < 255).any(axis=others).nonzero()
        pictures = pictures.take(range(used[0], used[-1] + 1), axis)
        places = np.arange(pictures.shape[axis])
        is_new = np.append(True, np.diff(pictures, axis=axis).any(axis=others))
        age = places - np.maximum.accumulate(places * is_new)
        pictures = pictures.compress(age < widest_gap, axis)
    return pictures


def painted(animation: Animation, frames: Sequence[Frame]) -> list[Image.Image]:
    """The episodes in a grid that fills the tile, above the footer."""
    from spmdp_gym.render.image import PAPER

    pictures = np.stack([picture for frame in frames for picture in frame.pictures])
    steps = np.split(_trimmed(pictures, animation.widest_gap), len(frames))
    height, width = np.array(steps[0].shape[1:3]) + _GAP
    rows = math.ceil(animation.episodes / animation.columns)
    whole = np.array([width * animation.columns, height * rows]) - _GAP
    room = np.array(SIZE) - [2 * _MARGIN, 2 * _MARGIN + _FOOTER]
    size = (whole * (room / whole).min()).round().astype(int)
    tiles = []
    for episodes, frame in zip(steps, frames, strict=True):
        sheet, tile = Image.new("RGB", whole.tolist(), PAPER), Image.new("RGB", SIZE, PAPER)
        for number, picture in enumerate(episodes):
            row, column = divmod(number, animation.columns)
            sheet.paste(Image.fromarray(picture), (int(column * width), int(row * height)))
        corner = _MARGIN + (room - size) // 2
        tile.paste(sheet.resize(size.tolist(), Image.Resampling.HAMMING), corner.tolist())
        _draw_footer(tile, frame.action, frame.result)
        tiles.append(tile)
    return tiles


def _draw_footer(tile: Image.Image, action: str, result: str) -> None:
    from spmdp_gym.render.image import HIGHLIGHT, INK, PAPER, fitted, font

    pen, face, (width, height) = ImageDraw.Draw(tile), font(20), SIZE
    pen.rectangle((0, height - _FOOTER, width, height), INK)
    pen.rectangle((0, 0, width - 1, height - 1), outline=INK, width=2)
    middle = height - _FOOTER // 2 - 1
    room = width - 3 * _MARGIN - face.getlength(result)
    pen.text((_MARGIN, middle), fitted(action, face, room), PAPER, face, "lm")
    pen.text((width - _MARGIN, middle), result, HIGHLIGHT, face, "rm")


def write(tiles: Sequence[Image.Image], path: Path) -> None:
    """A GIF that loops. All frames share a palette, so each stores only what has changed."""
    strip = Image.fromarray(np.vstack(tiles))
    indexed = strip.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    palette, pixels = np.reshape(indexed.getpalette(), (-1, 3)), np.array(indexed)
    palette[np.bincount(pixels.ravel()).argmax()] = 255  # Averaging has made the paper grey.
    first, *others = frames = list(map(Image.fromarray, np.split(pixels, len(tiles))))
    for frame in frames:
        frame.putpalette(palette.ravel().tolist())
    pause = min(max(_SECONDS / len(tiles), _FASTEST), _SLOWEST)
    durations = [round(1000 * each, -1) for each in (*[pause] * len(others), _HELD)]
    path.parent.mkdir(parents=True, exist_ok=True)
    first.save(path, save_all=True, append_images=others, duration=durations, loop=0, optimize=True)


def main(arguments: Sequence[str] | None = None) -> None:
    by_name = {Path(each.file).stem: each for family in ANIMATIONS.values() for each in family}
    parser = argparse.ArgumentParser(description="Write the gallery's animations.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="Only these. Default: all.")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in by_name]:
        parser.error(f"no animation is named {unknown[0]}. Choose from {', '.join(by_name)}.")
    for animation in map(by_name.__getitem__, options.names or by_name):
        frames, path = played(animation), options.docs / animation.file
        write(painted(animation, frames), path)
        size = path.stat().st_size / 1000
        print(f"{animation.file}: {size:.0f} KB. {frames[-1].result}", flush=True)


if __name__ == "__main__":
    main()
