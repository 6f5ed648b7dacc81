"""How long a new process takes to show its help, and to make its first step."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIRST_STEP = """
import gymnasium as gym, spmdp_gym
env = gym.make("SeqLabel-Handwritten-v0")
env.reset(seed=0)
env.step(env.action_space.sample())
"""


def seconds(command, rounds=5, **variables):
    """The median time, and what the last run wrote to stderr."""
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        done = subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times), done.stderr.decode().strip()


def main():
    step = [sys.executable, "-c", FIRST_STEP]
    print(f"spmdp --help: {seconds([Path(sys.executable).with_name('spmdp'), '--help'])[0]:.2f} s")
    with tempfile.TemporaryDirectory() as cache:
        cold, said = seconds(step, rounds=1, NUMBA_CACHE_DIR=cache)
        print(f"To the first step, cold: {cold:.1f} s, with the notice {said!r}")
        print(f"To the first step, warm: {seconds(step, NUMBA_CACHE_DIR=cache)[0]:.2f} s")
    bare = "import gymnasium, numba; numba.core.registry.cpu_target.target_context.refresh()"
    print(f"  Gymnasium and numba alone: {seconds([sys.executable, '-c', bare])[0]:.2f} s")


if __name__ == "__main__":
    main()
