"""How long a new process takes to show its help, and to make its first model of each family.

    python -m benchmarks.start_up [--against OTHER_CHECKOUT] [FAMILY...]

A first model is one whole process, with no compiled kernel on disk. It imports the library, makes
the env, trains the family's default agent briefly, and predicts five outputs. So it is mostly the
wait that a student meets in a new notebook. Times are CPU seconds.
"""

import argparse
import os
import random
import resource
import runpy
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent.parent

# How to make the env, its default agent, and the decisions to train for.
FAMILIES = {
    "labelling": ("gym.make('SeqLabel-NERSmall-v0')", "dagger", 20_000),
    "handwriting": ("gym.make('SeqLabel-Handwritten-v0')", "laso", 20_000),
    "trees": ("gym.make('TreeTransform-Listings-v0')", "sarsa", 20_000),
    "converter": ("gym.make(newest('TreeTransform'), train='pages')", "dagger", 5_000),
    "parsing": ("gym.make('DepParse-Latin-v0')", "dagger", 20_000),
    "alignment": ("gym.make('Align-Hansards-v0')", "sarsa", 1_000),
    "simplification": ("gym.make('Simplify-News-v0')", "sarsa", 2_000),
    "text": ("gym.make('Generate-Text-v0')", "recurrent", 1_000),
    "kanji": ("gym.make('Generate-Kanji-v0')", "recurrent", 1_000),
    "captions": ("gym.make('Caption-Emoji-v0')", "recurrent", 1_000),
    "task": ("runpy.run_path('word_order.py') and gym.make('WordOrder-v0')", "dagger", 2_000),
}

FIRST_MODEL = """
import runpy, gymnasium as gym, spmdp_gym
from spmdp_agents import make_agent
newest = lambda name: max(id for id in gym.registry if id.startswith(name + "-v"))
env = {}
make_agent({!r}).learn(env, steps={}).predict(env.unwrapped.examples.inputs[:5])
"""


def seconds(arguments, checkout, folder, cache):
    """The CPU seconds of a Python process that imports the library from `checkout`."""
    link = folder / "spmdp_agents"  # The name under which `agents` is installed.
    link.unlink(missing_ok=True)
    link.symlink_to(checkout / "agents")
    variables = {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": str(cache)}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | variables, capture_output=True
    )
    if done.returncode:
        sys.exit(f"{checkout}: {done.stderr.decode()}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def write_own_files(folder):
    """A user's pages with their targets, and a user's task."""
    example = runpy.run_path(str(HERE / "examples" / "learn_a_converter.py"))
    example["write_examples"](folder / "pages", 30, random.Random(0))
    (folder / "word_order.py").write_bytes((HERE / "examples" / "word_order.py").read_bytes())


def first_model(family, other, folder):
    program = ["-c", FIRST_MODEL.format(*FAMILIES[family])]
    cold, warm = (seconds(program, HERE, folder, folder / family) for _ in range(2))
    line = f"{family}: {cold:.1f} s, and {warm:.1f} s with the kernels on disk"
    if other:
        theirs = seconds(program, other.absolute(), folder, folder / f"other-{family}")
        line += f"; {cold / theirs:.2f} of the other checkout's {theirs:.1f} s"
    print(line, flush=True)


def main(families, other):
    with tempfile.TemporaryDirectory() as name:
        folder, usage = Path(name), ["-m", "spmdp_agents", "--help"]
        times = [seconds(usage, HERE, folder, folder) for _ in range(5)]
        print(f"spmdp --help: {statistics.median(times):.2f} s")
        write_own_files(folder)
        for family in families:
            first_model(family, other, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--against", type=Path, help="another release's source, to time in turn")
    arguments = parser.parse_args()
    if unknown := set(arguments.families) - set(FAMILIES):
        parser.error(f"There is no family {unknown.pop()!r}. Choose from: {', '.join(FAMILIES)}.")
    if arguments.against and not (arguments.against / "spmdp_gym").is_dir():
        parser.error(f"{arguments.against} has no folder spmdp_gym, so it is not a checkout.")
    main(arguments.families or FAMILIES, arguments.against)
