"""python -m benchmarks [NAME...]: run each in its own process. With no name, the speed ones."""

import os
import subprocess
import sys
from pathlib import Path

SPEED = ["labelling", "tagger", "parsing", "trees", "plain_task", "start_up"]
KNOWN = sorted(
    {p.stem for p in Path(__file__).parent.glob("[a-z]*.py")} - {"timing", "peers", "fuzz_samples"}
)

names = sys.argv[1:] or SPEED
if unknown := set(names) - set(KNOWN):
    sys.exit(f"Unknown benchmark {unknown.pop()!r}. Choose from: {', '.join(KNOWN)}.")
one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
failed = False
for name in names:
    print(f"\n== {name}", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    failed |= subprocess.run(command, env=one_thread, check=False).returncode != 0
sys.exit(failed)
