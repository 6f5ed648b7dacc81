"""The package as a user installs it, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "-q"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]
SHIPPED = ["spmdp_gym", "agents", "envs_registry.py", "pyproject.toml", "README.md", "LICENSE"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
        subprocess.run([*git, *command], check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", folder, source], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_and_is_small(source, wheel):
    files = [path for name in SHIPPED[:2] for path in (source / name).rglob("*") if path.is_file()]
    wanted = {path.relative_to(source).as_posix() for path in files} | {"envs_registry.py"}
    wanted = {f"spmdp_{name}" if name.startswith("agents/") else name for name in wanted}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted
    assert wheel.stat().st_size < 2_000_000


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.full)])
def test_an_install_trains_with_no_corpus(origin, source, wheel, tmp_path):
    target, wanted = tmp_path / "site", wheel if origin == "wheel" else f"git+{source.as_uri()}"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", target, wanted], check=True)
    env = os.environ | {"PYTHONPATH": str(target), "SPMDP_GYM_DATA": str(tmp_path / "none")}
    command = [sys.executable, target / "bin/spmdp", "train", "SeqLabel-Handwritten-v0", "--json"]
    out = subprocess.check_output(command, env=env, cwd=tmp_path)
    assert json.loads(out)["test"]["accuracy"] > 80
    assert list(target.glob("spmdp_gym/features/__pycache__/*.nbi")), "it ran the installed copy"
