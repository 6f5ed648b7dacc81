"""Paints scenes for the replay page: one HTML file with its style, script and data inside."""

import base64
import hashlib
import html
import io
import json
import math
import string
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import numpy as np
from PIL import Image

from ..errors import printable
from .image import as_picture
from .scenes import Line, Matrix, Outlines, Passage, Scene, Sentence, Sketch, Word, Words, shortened
from .terminal import as_text

_AROUND = 150  # How many words a step shows on each side of the current one.
_MOST_LINES = 2000  # Of a tree's outline.


def replay_page(contents: Mapping[str, Any]) -> str:
    """The page's HTML. The comment at the top of `replay.js` describes `contents`.

    Users' text is escaped, and the page's security policy blocks other scripts and all requests.
    """
    template, style, *scripts = (
        (resources.files(__package__) / name).read_text("utf-8")
        for name in ("replay.html", "replay.css", "scenes.js", "replay.js")
    )
    script = "\n".join(scripts)
    return string.Template(template).substitute(
        title=html.escape(contents["title"]),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(_as_json(contents), separators=(",", ":")).replace("<", "\\u003c"),
    )


def as_data(scene: Scene) -> dict[str, Any]:
    """The scene as `scenes.js` takes it. Long texts are cut, to keep the page small."""
    key = [(looks, printable(meaning)) for looks, meaning in getattr(scene, "key", ())]
    data: dict[str, Any] = {"text": as_text(scene), "key": key}
    match scene:
        case Words(words, focus):
            shown = words if focus is None else words[max(focus - _AROUND, 0) : focus + _AROUND]
            data["words"] = list(map(_word, shown))
        case Sentence():
            data["words"] = list(map(_word, scene.words))
            data["arcs"] = [
                (head, word, shortened(label, 20), height, word in scene.wrong)
                for head, word, label, height in scene.raised_arcs()
            ]
        case Outlines():
            data["columns"] = [_column(title, lines) for title, lines in scene.columns]
        case Matrix(rows, columns, cells, focus):
            data["matrix"] = {
                "rows": [shortened(word, 20) for word in rows],
                "columns": [shortened(word, 20) for word in columns],
                "cells": [(*cell, looks) for cell, looks in sorted(cells.items())],
                "focus": focus,
            }
        case Passage(pixels=None):
            pass  # The text alone, which wraps to the page's width.
        case Passage() | Sketch():
            data["picture"] = as_picture(scene)
    return data


def ink_rows(ink: np.ndarray) -> list[str]:
    """A bitmap as rows of "0" and "1"."""
    return ["".join(map(str, row)) for row in ink.astype(int)]


def _word(word: Word) -> tuple[Any, ...]:
    ink = None if word.ink is None else ink_rows(word.ink)
    return shortened(word.text, 30), shortened(word.note, 30), word.looks, ink


def _column(title: str, lines: Sequence[Line]) -> dict[str, Any]:
    rows = [
        (depth, shortened(label, 60), shortened(text, 200), looks)
        for depth, label, text, looks in lines[:_MOST_LINES]
    ]
    if len(lines) > _MOST_LINES:
        rows.append((0, "", f"and {len(lines) - _MOST_LINES:,} more lines", ""))
    return {"title": title, "lines": rows}


def embedded(page: str) -> str:
    """Put a page in a sandboxed frame, so that it cannot touch the notebook that shows it."""
    return (
        f'<iframe title="Replay" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
        'style="width: 100%; height: 860px; border: 1px solid #e5e7eb"></iframe>'
    )


def data_url(picture: np.ndarray) -> str:
    """An RGB picture as a URL. The views have few colours, so a palette makes it much smaller."""
    image = Image.fromarray(picture).quantize(32, Image.Quantize.MAXCOVERAGE)
    image.save(stream := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _as_json(value: Any) -> Any:
    """Pictures become URLs, and floats get 5 digits. JSON has no NaN or infinity: they are null."""
    if isinstance(value, np.ndarray):
        return data_url(value)
    if isinstance(value, float):
        return float(f"{value:.5g}") if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    return list(map(_as_json, value)) if isinstance(value, list | tuple) else value
