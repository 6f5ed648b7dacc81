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
    template, style, script = (
        (resources.files(__package__) / f"replay.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    return string.Template(template).substitute(
        title=html.escape(contents["title"]),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(_rounded(contents), separators=(",", ":")).replace("<", "\\u003c"),
    )


def embedded(page: str) -> str:
    """Put a page in a sandboxed frame, so that it cannot touch the notebook that shows it."""
    return (
        f'<iframe title="Replay" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
        'style="width: 100%; height: 780px; border: 1px solid #e5e7eb"></iframe>'
    )


def data_url(picture: np.ndarray) -> str:
    """An RGB picture as a URL. The views have few colours, so a palette makes it much smaller."""
    image = Image.fromarray(picture).quantize(32, Image.Quantize.MAXCOVERAGE)
    image.save(stream := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _rounded(value: Any) -> Any:
    """Round every float to 5 digits. NaN and infinity, which JSON lacks, become null."""
    if isinstance(value, float):
        return float(f"{value:.5g}") if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _rounded(item) for key, item in value.items()}
    return list(map(_rounded, value)) if isinstance(value, list | tuple) else value
