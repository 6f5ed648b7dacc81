"""Where downloads and computed data are kept. Nothing is ever written under `SPMDP_GYM_DATA`."""

import functools
import os
import stat
import tempfile
from pathlib import Path

from .errors import InputError, notice

VARIABLE = "SPMDP_GYM_CACHE"


def cache_root() -> Path:
    """The user's cache folder, which may not exist or be writable."""
    if chosen := os.environ.get(VARIABLE):
        return Path(chosen).expanduser()
    import pooch

    return pooch.os_cache("spmdp-gym")


def cache_folders() -> list[Path]:
    """The roots to look in for what `writable_cache` gave, in any earlier run."""
    spare = _spare_root()
    return [cache_root(), *([spare] if spare and _is_private(spare) else [])]


def writable_cache(name: str) -> Path | None:
    """The folder `name` in the cache, or else in a temporary one that later runs find again.

    None if neither can be written.
    """
    root = cache_root()
    if _accepts_files(root / name):
        return root / name
    if (spare := _spare_root()) is None:
        return None
    try:
        spare.mkdir(0o700, exist_ok=True)
    except OSError:
        return None
    if not (_is_private(spare) and _accepts_files(spare / name)):
        return None
    _explain(root, spare)
    return spare / name


def required_cache(name: str) -> Path:
    """`writable_cache`, for work that cannot do without."""
    if folder := writable_cache(name):
        return folder
    raise InputError(f"{cache_root()}: cannot be written. Set {VARIABLE} to a folder that can.")


def _spare_root() -> Path | None:
    owner = os.getuid() if hasattr(os, "getuid") else "cache"  # Windows has one for each user.
    try:
        return Path(tempfile.gettempdir(), f"spmdp-gym-{owner}")
    except OSError:
        return None


def _is_private(folder: Path) -> bool:
    """Anyone can make a name in the temporary folder, and then decide what we read from it."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    ours = not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o77)
    return ours and stat.S_ISDIR(status.st_mode)


def _accepts_files(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@functools.cache
def _explain(root: Path, spare: Path) -> None:
    notice(f"{root} cannot be written, so the cache is {spare}. Set {VARIABLE} to choose another.")
