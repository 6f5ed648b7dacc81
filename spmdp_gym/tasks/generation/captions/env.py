"""The captioning environment, its corpus of emoji, and the files that it reads and writes."""

import functools
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ....core.envs.corpus import CorpusEnv, Data
from ....core.envs.vector import vector_entry_point
from ....core.problem import Examples, Problem, Splits
from ....data.corpora.catalogue import fetch
from ....data.files import source_name
from ....data.pictures import SIDE, pictures_in, read_captioned, read_picture
from ....data.text import read_text
from ....errors import InputError, printable
from ....features.ids import stable_hash
from ....task_files import Job
from .problem import CaptionProblem, captioned

_STYLES = ("twitter", "google")
_PITCH = SIDE + 2  # Each picture of a sheet has a border of one pixel.
_VARIANT = re.compile(r"\b(?:(?:wo)?m[ae]n|person|people|and|facing right)\b")
_NAMED_AFTER_COLON = ("flag", "keycap")
_MOST_HELD_OUT = 100  # A subject with more pictures would outweigh the rest of a small split.
# One figure, whose genders are different words.
_SAME_FIGURE = {
    "merman": "merperson",
    "mermaid": "merperson",
    "boy": "child",
    "girl": "child",
    "older": "old",
    "prince": "with crown",
    "princess": "with crown",
    "Santa Claus": "Mx Claus",
    "Mrs. Claus": "Mx Claus",
}


class CaptionEnv(CorpusEnv):
    """
    ## Description

    Name a picture of 32 by 32 pixels, word by word.

    ## Actions

    0 stops, and is not legal first. Action k writes the k-th most frequent training word.

    ## Observation

    `Candidates`. Each action is paired with a coarse map of the picture's colours, its commonest
    colours, the last two words and the length so far. The recurrent agent also reads the pixels.

    ## Reward

    The loss is 1 - F1 between the caption's words and the gold ones, in any order. `per-decision`:
    the drop in the loss. `per-episode`: minus the loss, at the last step.

    F1 ignores word order, so policy gradient has no reason to keep it. The oracle counts a right
    word in the wrong place as half a mistake, so imitation learns readable captions.

    ## Episode end

    At the stop action, or after `max_length` words. Both terminate the episode.

    ## Arguments

    - `max_length=16`: the most words in a caption.
    - `train`, `dev`, `test`: your own data instead of the corpus. Each is a list of (picture,
      caption) pairs, or a file whose lines hold a picture's path, a tab and its caption.
    - `encoding`: the encoding of your files, if the detected one is wrong.

    ## Data

    Emoji in two styles, with their Unicode names. Subjects are held out whole: both styles of an
    emoji, and all its skin tones, genders and directions, are in one split.

    The splits still share faces, skin tones and the style of drawing. 29% of the test captions'
    words never occur in training, and count as missed.

    A picture of yours is a PNG or JPEG file, a Pillow image or an array. It is scaled to fit 32 by
    32 pixels, on white. Paths in a file are relative to its folder, and `spmdp predict` writes such
    lines for a folder of pictures.
    """

    corpora = ("Emoji",)

    def __init__(
        self,
        corpus: str | None = None,
        *,
        encoding: str | None = None,
        max_length: int = 16,
        **options: Any,
    ) -> None:
        def own(source: Any, split: str) -> Examples:
            if isinstance(source, str | os.PathLike):
                return read(None, Path(source), encoding)
            return captioned(source, split)

        def fit(data: Data) -> CaptionProblem:
            return CaptionProblem.fit(data.fitted.golds_for_oracle(), max_length)

        super().__init__(
            corpus, lambda _: emoji_splits(), own, fit, {"encoding": encoding}, **options
        )


make_vector = vector_entry_point(CaptionEnv)


def read(problem: Problem | None, path: Path, encoding: str | None) -> Examples:
    """A file whose lines have a picture's path, a tab and its caption."""
    return captioned(read_captioned(path, encoding), source_name(path))


def convert(problem: Problem, job: Job) -> None:
    """Write a line for each picture: its file's name, a tab, and its caption."""
    names, pictures, paths = [], [], pictures_in(job.source)
    job.outputs.reads(*paths)
    job.outputs.claim(job.target)
    for path in paths:
        try:
            pictures.append(read_picture(path))
            names.append(printable(path.name))
        except InputError as error:
            job.report(error)
    if pictures:
        lines = zip(names, job.predict(pictures), strict=True)
        job.write("".join(f"{name}\t{printable(caption)}\n" for name, caption in lines))


class Emoji(NamedTuple):
    """One emoji in one style."""

    pixels: np.ndarray  # [SIDE, SIDE, 3] uint8, on white.
    name: str


def emoji() -> list[Emoji]:
    """Every picture of Twemoji and Noto that has a Unicode CLDR name, skin tones included."""
    folder, sheets = fetch("emoji"), {}
    names: dict[str, str] = {}
    for part in ("annotations", "annotationsDerived"):
        annotations = json.loads(read_text(folder / f"{part}.json"))[part]["annotations"]
        names |= {text: each["tts"][0] for text, each in annotations.items() if "tts" in each}
    for style in _STYLES:
        with Image.open(folder / f"{style}_32.png") as sheet:
            page = Image.new("RGBA", sheet.size, "white")
            sheets[style] = np.array(Image.alpha_composite(page, sheet.convert("RGBA")))[..., :3]
    found = []
    for base in json.loads(read_text(folder / "emoji.json")):
        for entry in (base, *base.get("skin_variations", {}).values()):
            text = "".join(chr(int(code, 16)) for code in entry["unified"].split("-"))
            name = names.get(text.replace("\ufe0f", ""))
            top, left = entry["sheet_y"] * _PITCH + 1, entry["sheet_x"] * _PITCH + 1
            found += [
                Emoji(sheet[top : top + SIDE, left : left + SIDE].copy(), name)
                for style, sheet in sheets.items()
                if name and entry[f"has_img_{style}"]
            ]
    return found


def subject(name: str) -> str:
    """What an emoji shows, whatever its skin tone, hair, gender and direction."""
    head = name.partition(":")[0]
    if head in _NAMED_AFTER_COLON:
        return name
    head = " ".join(_VARIANT.sub("", head).split())
    return _SAME_FIGURE.get(head, head)


@functools.cache
def emoji_splits() -> Splits:
    """An eighth of the subjects is `test` and an eighth `dev`, by a hash of the subject.

    So no held-out picture has a near copy of itself in training.
    """
    parts: dict[str, list[Emoji]] = {"train": [], "dev": [], "test": []}
    subjects: dict[str, list[Emoji]] = {}
    for each in emoji():
        subjects.setdefault(subject(each.name), []).append(each)
    for name, pictures in subjects.items():
        split = {0: "test", 1: "dev"}.get(stable_hash(name) % 8, "train")
        parts["train" if len(pictures) > _MOST_HELD_OUT else split] += pictures
    # Some territories fly another's flag.
    seen = {each.pixels.tobytes() for each in parts["train"]}
    for split in ("dev", "test"):
        parts[split] = [each for each in parts[split] if each.pixels.tobytes() not in seen]
    return Splits(**{split: captioned(each, split) for split, each in parts.items()})
