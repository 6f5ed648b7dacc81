"""The kernels' cache, through small programs that each run in a process of their own."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numba
import pytest
from numba.extending import is_jitted
from spmdp_agents import Dagger, Sarsa

from spmdp_gym.features import jit
from tests.own_data import own_keywords

FILES = {
    "__init__": "",
    "values": """
from typing import NamedTuple

VALUE = 1

class Pair(NamedTuple):
    first: int
    second: int
""",
    "limits": "LIMIT = 100\n",
    "callee": """
from spmdp_gym.features.jit import inner
from . import limits
from .values import (
    VALUE,
)

@inner
def add(x):
    return x + VALUE + limits.LIMIT
""",
    "caller": """
from spmdp_gym.features.jit import kernel
from example.callee import add

@kernel
def outer(pair):
    return add(pair.first)
""",
    "other": """
from spmdp_gym.features.jit import kernel

@kernel
def unrelated():
    return 7
""",
    "__main__": """
from .values import Pair
from .caller import outer
from .other import unrelated

print(outer(Pair(10, 20)), unrelated(), *(len(k.stats.cache_hits) for k in (outer, unrelated)))
""",
}


@pytest.fixture
def edit(tmp_path):
    """Writes the package `example`, and gives a function that replaces text in one of its files."""
    (tmp_path / "example").mkdir()
    for name, text in FILES.items():
        (tmp_path / f"example/{name}.py").write_text(text)

    def edit(name, old, new):
        file = tmp_path / f"example/{name}.py"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    return edit


@pytest.fixture
def run(tmp_path, edit):
    """Gives both results, then whether each kernel came from the cache."""

    def run(before="", after="", **variables):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-B", "-c", f"{before}\nimport example.__main__\n{after}"]
        done = subprocess.run(command, cwd=tmp_path, env=env, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        run.stderr = done.stderr
        return done.stdout.strip()

    return run


def test_only_the_kernels_that_import_a_changed_file_are_compiled_again(run, edit):
    assert run() == "111 7 0 0"
    assert run.stderr.count("Compiling kernels") == 1
    edit("values", "VALUE = 1", "VALUE = 2")
    assert run() == "112 7 0 1"
    edit("limits", "100", "200")
    assert run() == "212 7 0 1"
    edit("values", "first: int\n    second: int", "second: int\n    first: int")
    assert run() == "222 7 0 1"
    edit("__main__", "10, 20", "10, 30")
    assert (run(), run.stderr) == ("232 7 1 1", "")


def test_code_that_was_loaded_before_an_edit_is_not_kept(run):
    editing = (
        "import pathlib, time, spmdp_gym, example.limits; time.sleep(0.05)\n"
        "pathlib.Path('example/limits.py').write_text('LIMIT = 200')"
    )
    assert run(editing) == "111 7 0 0"
    assert run() == "211 7 0 1"


def test_kernels_that_check_bounds_are_kept_apart(run):
    run(NUMBA_BOUNDSCHECK="0")
    assert run(NUMBA_BOUNDSCHECK="1") == "111 7 0 0"


def test_damaged_files_are_compiled_again(run, tmp_path):
    def garbled(data):  # Still a valid pickle, so only a checksum can tell.
        at = data.index(b"ELF") + 64 if b"ELF" in data else len(data) // 2
        return data[:at] + b"\xcc" * 64 + data[at + 64 :]

    def damage(pattern, change):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(change(file.read_bytes()))

    run(after="import os; os._exit(0)")  # As if it were killed, so there is no checksum.
    damage("caller.outer*.nbc", lambda data: data[: len(data) // 2].rstrip(b"."))
    damage("other.unrelated*.nbi", lambda data: b"")
    assert run() == "111 7 0 0"
    damage("caller.outer*.nbc", garbled)
    damage("other.unrelated*.nbi", garbled)
    assert run() == "111 7 0 0"
    assert run() == "111 7 1 1"


def test_a_kernel_for_new_types_is_not_taken_for_damage(run):
    run()
    run(after="import example.caller as c, example.values as v; c.outer(v.Pair(1.5, 2.5))")
    assert run() == "111 7 1 1"


def test_the_garbage_collector_rests_while_a_kernel_compiles_and_is_then_as_before(run):
    watching = (
        "import gc, numba.core.event as e, spmdp_gym.features.jit\n"
        "class Watch(e.Listener):\n"
        "    seen = set()\n"
        "    on_start = on_end = lambda self, _: self.seen.add(gc.isenabled())\n"
        "e.register('numba:run_pass', Watch())"
    )
    after = (
        "import example.caller as c, example.values as v\n"
        "print(Watch.seen, gc.isenabled())\n"
        "try: c.outer(v.Pair('not', 'numbers'))\n"
        "except Exception: print(gc.isenabled())\n"
        "gc.disable(); c.outer(v.Pair(1.5, 2.5)); print(gc.isenabled())"
    )
    assert run(watching, after).splitlines()[1:] == ["{False} True", "True", "False"]


def test_a_run_needs_one_version_of_each_kernel_and_none_for_other_orders():
    """A run's last batch has no candidates, and so no links. That must not need a second one."""
    program = """
import gymnasium as gym, spmdp_agents
from spmdp_gym.features import kernels, selection, terms
from spmdp_gym.tasks.labelling.kernels import rules
env = gym.make("SeqLabel-v1", train=[(["Al", "ran"], ["B-PER", "O"])] * 3, transitions="valid")
spmdp_agents.Sarsa().learn(env, 2).predict([["Al"]], beam=1)
used = kernels._score_all, selection._softmax, terms._regress, rules._play_in_order
print(*(len(each.signatures) for each in (*used, rules._play_freely, kernels._add_all)))
"""
    done = subprocess.run([sys.executable, "-c", program], text=True, capture_output=True)
    assert done.stdout.split() == ["1", "1", "1", "1", "0", "0"], done.stderr


def test_kernels_run_when_their_files_cannot_be_written(run):
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    assert run(full) == "111 7 0 0"
    assert run.stderr.count("set NUMBA_CACHE_DIR to a folder with room") == 1


def test_nothing_is_kept_where_numba_could_miss_a_change(run, tmp_path):
    assert run(NUMBA_CACHE_LOCATOR_CLASSES="InTreeCacheLocator") == "111 7 0 0"
    assert not list(tmp_path.rglob("*.nbi"))


def test_other_numba_code_is_cached_where_numba_puts_it(run, tmp_path):
    (tmp_path / "own.py").write_text("import numba\n@numba.njit(cache=True)\ndef mine(): return 1")
    run(after="import own; own.mine()")
    (index,) = tmp_path.rglob("own.mine*.nbi")
    assert index.parent.parent == tmp_path / "cache"


def test_the_folders_used_longest_ago_are_deleted(run, edit, tmp_path):
    run()
    root = tmp_path / "cache/spmdp-kernels"
    for folder in root.iterdir():
        os.utime(folder, (0, 0))
    run()
    for age in range(jit.MAX_FOLDERS):
        (root / str(age)).mkdir()
        os.utime(root / str(age), (1e9 - age, 1e9 - age))
    edit("other", "return 7", "return 8")
    assert run() == "111 8 1 0"
    names = {folder.name.partition("-")[0] for folder in root.iterdir()}
    kept = {"example.caller", "example.other"}
    assert names == kept | set(map(str, range(jit.MAX_FOLDERS - 3)))


def tuple_classes(kind):
    """The `NamedTuple` classes in one of numba's types."""
    if isinstance(kind, numba.types.BaseNamedTuple):
        yield kind.instance_class
    if isinstance(kind, numba.types.BaseTuple):
        for part in kind.types:
            yield from tuple_classes(part)


def test_each_kernels_module_imports_the_tuples_that_it_is_given(tmp_path):
    """Otherwise its cache would miss a change in the order of a tuple's fields."""
    ids = {"labelling": "SeqLabel-v1", "trees": "TreeTransform-v1", "parsing": "DepParse-v0"}
    for family, env_id in ids.items():
        (tmp_path / family).mkdir()
        env = gym.make(env_id, **own_keywords(family, tmp_path / family))
        for learner in (Dagger, Sarsa):
            learner().learn(env, 1)
    modules = [module for name, module in sys.modules.items() if name.startswith("spmdp_")]
    values = [value for module in modules for value in vars(module).values()]
    for function in filter(inspect.isfunction, [*values]):  # An `unchecked` kernel is in a closure.
        values += inspect.getclosurevars(function).nonlocals.values()
    pairs = {
        (kernel.__module__, each)
        for kernel in filter(is_jitted, values)
        for signature in kernel.signatures
        for kind in signature
        for each in tuple_classes(kind)
    }
    assert len(pairs) > 10
    assert not [(m, c) for m, c in pairs if Path(inspect.getfile(c)) not in jit.source_files(m)]
