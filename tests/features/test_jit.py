"""The kernels' cache, through small programs that each run in a process of their own."""

import os
import subprocess
import sys

import pytest

from spmdp_gym.features import kernel_cache

CALLEE = '''
from typing import NamedTuple
from spmdp_gym.features.jit import kernel

VALUE = 1

class Pair(NamedTuple):
    first: int
    second: int

@kernel
def inner(x):
    """Adds."""
    return x + VALUE
'''
CALLER = """
from spmdp_gym.features.jit import kernel
from callee import Pair, inner

@kernel
def outer(pair):
    return inner(pair.first)

@kernel
def unrelated():
    return 7

print(outer(Pair(10, 20)), unrelated(), *(len(k.stats.cache_hits) for k in (outer, unrelated)))
"""


@pytest.fixture
def run(tmp_path):
    """Gives both results, then whether each kernel came from the cache."""

    def run(callee=CALLEE, caller=CALLER, folder="a"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "callee.py").write_text(callee)
        (tmp_path / folder / "caller.py").write_text(caller)
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        env.pop("NUMBA_BOUNDSCHECK", None)
        command = [sys.executable, "-B", "-m", "caller"]
        done = subprocess.run(
            command, cwd=tmp_path / folder, env=env, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        run.stderr = done.stderr
        return done.stdout.strip()

    return run


def test_only_the_kernels_that_a_change_reaches_are_compiled_again(run):
    assert run() == "11 7 0 0"
    assert run(CALLEE.replace("VALUE = 1", "VALUE = 2")) == "12 7 0 1"
    swapped = CALLEE.replace("first", "_").replace("second", "first").replace(" _:", " second:")
    assert run(swapped) == "21 7 0 1"
    reworded = "OTHER = 3\n" + CALLEE.replace("Adds.", "Adds VALUE.")
    assert run(reworded, "# A comment\n" + CALLER, folder="another checkout") == "11 7 1 1"
    assert run.stderr == ""


def test_damaged_files_are_compiled_again(run, tmp_path):
    def garbled(data):  # Still a valid pickle, so only a checksum can tell.
        at = data.index(b"ELF") + 64 if b"ELF" in data else len(data) // 2
        return data[:at] + b"\xcc" * 64 + data[at + 64 :]

    run()
    for damages in [
        {"caller.outer*.nbc": garbled, "caller.unrelated*.nbi": lambda data: b""},
        {"caller.outer*.nbi": garbled, "caller.unrelated*.nbc": lambda data: data[:99]},
    ]:
        for pattern, damage in damages.items():
            (file,) = tmp_path.rglob(pattern)
            file.write_bytes(damage(file.read_bytes()))
        assert run() == "11 7 0 0"
    assert run() == "11 7 1 1"


def test_kernels_run_when_their_files_cannot_be_written(run):
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))\n"
    assert run(caller=full + CALLER) == "11 7 0 0"
    assert run.stderr.count("compiled kernels cannot be kept here (File too large)") == 1
    assert run() == "11 7 0 0"


def test_other_numba_code_is_cached_where_numba_puts_it(run, tmp_path):
    own = "import numba\n@numba.njit(cache=True)\ndef mine(): return unrelated()\nmine()\n"
    run(caller=CALLER + own)
    (index,) = tmp_path.rglob("caller.mine*.nbi")
    assert index.parent.parent == tmp_path / "cache" and index.parent.name.startswith("a_")


def test_the_folders_used_longest_ago_are_deleted(run, tmp_path):
    run()
    root = tmp_path / "cache/spmdp-kernels"
    for folder in root.iterdir():
        os.utime(folder, (0, 0))
    run()
    for age in range(kernel_cache.MAX_FOLDERS):
        (root / str(age)).mkdir()
        os.utime(root / str(age), (1e9 - age, 1e9 - age))
    assert run(caller=CALLER.replace("return 7", "return 8")) == "11 8 1 0"
    names = {folder.name.partition("-")[0] for folder in root.iterdir()}
    assert names == {"outer", "unrelated", *map(str, range(kernel_cache.MAX_FOLDERS - 2))}
