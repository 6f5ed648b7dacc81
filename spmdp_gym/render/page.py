"""The replay page: one HTML file with its style, its script and its data inside."""

import base64
import hashlib
import html
import io
import json
import math
import string
from collections.abc import Mapping
from importlib import resources
from typing import Any

import numpy as np
from PIL import Image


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
