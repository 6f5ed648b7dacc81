"""Where downloads and computed data are kept. Nothing is ever written under `SPMDP_GYM_DATA`."""

import contextlib
import functools
import os
import stat
import tempfile
from pathlib import Path

import platformdirs

from .errors import InputError, notice

VARIABLE = "SPMDP_GYM_CACHE"

_notice_once = functools.cache(notice)


def user_cache() -> Path:
    """The system's usual place for our cache, such as `~/.cache/spmdp-gym`."""
    return platformdirs.user_cache_path("spmdp-gym")


def cache_root() -> Path:
    """`SPMDP_GYM_CACHE`, or else `user_cache()`. It may not exist or be writable."""
    return Path(os.environ.get(VARIABLE) or user_cache()).expanduser()


def cache_folders() -> list[Path]:
    """Every folder in which an earlier run may have cached something."""
    return [cache_root(), *filter(None, [_temporary_root(create=False)])]


def writable_cache(name: str) -> Path | None:
    """The folder `name` in the cache, or in a temporary folder if the cache is read-only.

    None if neither can be written.
    """
    root = cache_root()
    if is_writable(root / name):
        return root / name
    spare = _temporary_root(create=True)
    if not (spare and is_writable(spare / name)):
        return None
    _notice_once(
        f"{root} cannot be written, so the cache is {spare}. Set {VARIABLE} to choose another."
    )
    return spare / name


def required_cache(name: str) -> Path:
    """Like `writable_cache`, but raises an error instead of returning None."""
    if folder := writable_cache(name):
        return folder
    raise InputError(f"{cache_root()}: cannot be written. Set {VARIABLE} to a folder that can.")


def is_writable(folder: Path) -> bool:
    """Create `folder` if it is missing, and test whether a file can be made in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _temporary_root(create: bool) -> Path | None:
    """This user's folder in the temporary folder, unless other users could put files in it."""
    user = os.getuid() if hasattr(os, "getuid") else None  # On Windows, it is private already.
    with contextlib.suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"spmdp-gym-{'cache' if user is None else user}")
        if create:
            folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        private = user is None or (status.st_uid == user and not status.st_mode & 0o77)
        if private and stat.S_ISDIR(status.st_mode):
            return folder
    return None
