"""Folders that a child process really cannot write, even where the tests run as root."""

import contextlib
import os
import shutil
import subprocess

import pytest


def obeying_permissions():
    """What goes before a command. Root gives up its right to ignore a file's mode."""
    if not hasattr(os, "getuid"):
        pytest.skip("modes are POSIX's")
    if os.getuid():
        return []
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if not shutil.which("setpriv") or subprocess.call([*prefix, "true"]):
        pytest.skip("root cannot give up its rights here")
    return prefix


@contextlib.contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        touch = [*obeying_permissions(), "touch", folder / "probe"]
        assert subprocess.call(touch, stderr=subprocess.DEVNULL), "it can still be written"
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)
