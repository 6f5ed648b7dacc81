"""How much faster `spmdp predict --jobs N` converts a large folder, start-up included.

The folder holds copies of a shop's pages. The runs take turns, and each figure is a median.
"""

import argparse
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
from spmdp_agents import make_agent

from .shops import SHOPS, draw, pages


def fill(folder, shop, count):
    files = sorted(Path(os.environ["SPMDP_GYM_DATA"], SHOPS[shop][0], shop).glob("*.htm*"))
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:05}.html").write_bytes(files[number % len(files)].read_bytes())


def run(model, folder, jobs):
    """The seconds that the command takes, and all that it prints."""
    command = [sys.executable, "-m", "spmdp_agents", "predict", model, folder, "--to", "jsonl"]
    began = time.perf_counter()
    done = subprocess.run([*command, "--jobs", str(jobs)], capture_output=True, check=True)
    return time.perf_counter() - began, (done.stdout, done.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shop", choices=SHOPS, default="beachaudio")
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    logging.getLogger("spmdp_gym").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        model, folder = Path(scratch, "model.spmdp"), Path(scratch, "pages")
        train, _ = draw(pages(given.shop), 10, seed=0)
        make_agent("dagger").learn(gym.make("TreeTransform-v1", train=train)).save(model)
        fill(folder, given.shop, given.files)
        runs = [run(model, folder, jobs) for jobs in [1, given.jobs] * given.rounds]
    seconds, printed = zip(*runs, strict=True)
    assert len(set(printed)) == 1, "the runs printed different things"
    one, many = statistics.median(seconds[::2]), statistics.median(seconds[1::2])
    print(
        f"{given.files:,} pages of {given.shop}: {one:.1f} s with one job, {many:.1f} s with "
        f"{given.jobs}, which is {one / many:.2f} times as fast"
    )
