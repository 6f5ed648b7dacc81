"""Tests the wheel as a user installs it: in a new environment, with no extra and no checkout.

    python tools/check_wheel.py FOLDER [--lowest] [PYTEST ARGUMENTS...]

The environment has the Python that runs this. `--lowest` takes each dependency at its floor.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = ["spmdp_gym", "agents", "envs_registry.py", "pyproject.toml", "README.md", "LICENSE"]
FOR_TESTS = ["tests", "examples", "benchmarks", "pyproject.toml"]

# These need no extra, and between them they touch every family and every command.
TESTS = [
    "tests/test_tour.py",
    "tests/agents/teaching/test_state_space.py",
    "tests/data/corpora/test_catalogue.py",
    "tests/data/documents/test_reading.py",
    "tests/wrappers/test_candidate.py",
]


def floors() -> list[str]:
    """Each dependency, pinned to the lowest version that is declared."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    everywhere = (each for each in project["dependencies"] if ";" not in each)
    return [re.sub(r">=([^,]+).*", r"==\1", each) for each in everywhere]


def copy(names: list[str], folder: Path) -> Path:
    """Replace `folder` by a copy of these parts of the checkout."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in names:
        if (ROOT / name).is_dir():
            skipped = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, folder / name, ignore=skipped)
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def install(folder: Path, lowest: bool) -> Path:
    """Build the wheel and install it. Gives the environment's Python."""
    python = folder / "venv/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    source, pip = copy(SHIPPED, folder / "source"), [python, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", source / "dist", source], check=True)
    (wheel,) = (source / "dist").glob("*.whl")
    # The first install brings the dependencies, and the second replaces an earlier build.
    pins = floors() if lowest else []
    subprocess.run([*pip, "install", wheel, *pins, "pytest", "hypothesis"], check=True)
    subprocess.run([*pip, "install", "--force-reinstall", "--no-deps", wheel], check=True)
    return python


def main() -> None:
    """Exit with pytest's status."""
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lowest", action="store_true")
    given, for_pytest = parser.parse_known_args()
    folder = given.folder.resolve() / "wheel-check"
    python = install(folder, given.lowest)
    shutil.rmtree(folder / "kernels", ignore_errors=True)
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels"), "PYTHONPATH": ""}
    command = [python, "-m", "pytest", "-q", "-m", "", *TESTS, *for_pytest]
    sys.exit(subprocess.call(command, cwd=copy(FOR_TESTS, folder / "run"), env=env))


if __name__ == "__main__":
    main()
