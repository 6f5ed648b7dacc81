"""Picture files and arrays as small squares of RGB pixels, and lists of their captions."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ..errors import InputError
from .files import read_bytes, source_name
from .text import read_text, split_lines

SIDE = 32
MAX_PIXELS = 2**26

_SUFFIXES = (".png", ".jpg", ".jpeg")


def as_pixels(picture: Any) -> np.ndarray:
    """[SIDE, SIDE, 3] uint8, from a path, a Pillow image, or an array of bytes or of 0 to 1."""
    if isinstance(picture, str | os.PathLike):
        return read_picture(Path(picture))
    if isinstance(picture, np.ndarray) and picture.size and _is_shaped(picture):
        if picture.dtype.kind == "f" and 0 <= picture.min() <= picture.max() <= 1:
            picture = np.rint(picture * 255).astype(np.uint8)
        if picture.dtype == np.uint8:
            if picture.shape == (SIDE, SIDE, 3):
                return picture
            picture = Image.fromarray(picture)
    if not isinstance(picture, Image.Image):
        raise InputError(
            "A picture is a path, a Pillow image, or a grey, RGB or RGBA array of uint8 or of "
            f"floats from 0 to 1, not this {type(picture).__name__}."
        )
    return squared(picture)


def read_picture(path: Path) -> np.ndarray:
    """Read a PNG or JPEG file, rotated as its EXIF orientation says."""
    data, name = read_bytes(path), source_name(path)
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as image:
            image.draft("RGB", (8 * SIDE, 8 * SIDE))
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return squared(ImageOps.exif_transpose(image) or image)
    except Image.DecompressionBombError:
        raise InputError(f"{name}: has over {MAX_PIXELS:,} pixels. Make it smaller.") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{name}: is not a PNG or JPEG picture, or is damaged.") from None


def squared(image: Image.Image) -> np.ndarray:
    """Scale an image to fit a white square, without cropping or stretching it."""
    if image.mode.startswith("I"):  # Pillow would clip 16 bits of grey, not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    width, height = (max(1, round(side * SIDE / max(image.size))) for side in image.size)
    small = image.convert("RGBA").resize((width, height), Image.Resampling.LANCZOS)
    page = Image.new("RGB", (SIDE, SIDE), "white")
    page.paste(small, ((SIDE - width) // 2, (SIDE - height) // 2), small)
    return np.array(page)


def pictures_in(source: Path) -> list[Path]:
    """A folder's PNG and JPEG files by name, or else `source` itself."""
    if not source.is_dir():
        return [source]
    named = (path for path in source.glob("*") if path.suffix.lower() in _SUFFIXES)
    if not (paths := sorted(path for path in named if not path.name.startswith("."))):
        raise InputError(f"{source}: has no PNG or JPEG file.")
    return paths


def read_captioned(path: Path, encoding: str | None = None) -> list[tuple[np.ndarray, str]]:
    """Lines of a picture's path, a tab and its caption. Paths start from the file's folder."""
    pairs = []
    for number, line in enumerate(split_lines(read_text(path, encoding)), 1):
        name, _, caption = line.partition("\t")
        if line.strip():
            try:
                if not caption.strip():
                    raise InputError("needs a picture's path, a tab, and its caption.")
                pairs.append((read_picture(path.parent / name), caption.strip()))
            except InputError as error:
                raise InputError(f"{source_name(path)}, line {number}: {error}") from None
    return pairs


def _is_shaped(array: np.ndarray) -> bool:
    return array.ndim == 2 or array.shape[2:] in ((3,), (4,))
