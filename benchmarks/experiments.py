"""`spmdp reproduce`: two jobs against one, and how long `--quick` takes."""

import subprocess
import sys
import tempfile
import time


def seconds(*arguments):
    """How long the whole command takes, with no results to resume from."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "spmdp_agents", "reproduce", *arguments, "--out", folder]
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began


def main():
    print(f"--quick with two jobs: {seconds('--quick', '--jobs', '2'):.0f} s", flush=True)
    one, two = (seconds("figure6", "--jobs", jobs) for jobs in "12")
    print(
        f"Figure 6: {one:.0f} s with one job, {two:.0f} s with two, {one / two:.2f} times as fast"
    )


if __name__ == "__main__":
    main()
