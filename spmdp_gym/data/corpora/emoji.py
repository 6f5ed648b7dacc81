"""Emoji in the styles of Twemoji and Noto, with their Unicode CLDR names."""

import json
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..pictures import SIDE
from ..text import read_text
from .catalogue import fetch

_STYLES = ("twitter", "google")
_PITCH = SIDE + 2  # Each picture of a sheet has a border of one pixel.


class Emoji(NamedTuple):
    """One emoji in one style."""

    name: str
    pixels: np.ndarray  # [SIDE, SIDE, 3] uint8, on white.


def emoji() -> list[Emoji]:
    """Every picture that has a name, skin tones included."""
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
                Emoji(name, sheet[top : top + SIDE, left : left + SIDE].copy())
                for style, sheet in sheets.items()
                if name and entry[f"has_img_{style}"]
            ]
    return found
