"""The package as a user installs it, away from the checkout."""

import ast
import graphlib
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from email import message_from_bytes
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import spmdp_gym
from tools.check_wheel import SHIPPED, copy, floors

ROOT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "-q"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that building leaves nothing in the checkout."""
    folder = copy(SHIPPED, tmp_path_factory.mktemp("source"))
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
    assert {"spmdp_gym/py.typed", "spmdp_agents/py.typed"} <= wanted


def test_the_base_install_requires_no_torch_even_through_a_dependency(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        pending = message_from_bytes(archive.read(name)).get_all("Requires-Dist")
    needed = set()
    while pending:
        each = Requirement(pending.pop())
        if each.name not in needed and (not each.marker or each.marker.evaluate({"extra": ""})):
            needed.add(each.name)
            pending += importlib.metadata.requires(each.name) or []
    assert {"numba", "llvmlite"} <= needed
    assert not needed & {"torch", "transformers", "scikit-learn", "ale-py"}


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [each for listed in project["optional-dependencies"].values() for each in listed]
    declared = {canonicalize_name(Requirement(r).name) for r in project["dependencies"] + extras}
    sources = (
        path.read_text("utf-8") for name in SHIPPED[:2] for path in (ROOT / name).rglob("*.py")
    )
    imported = set()
    for node in (node for text in sources for node in ast.walk(ast.parse(text))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module.partition(".")[0])
    imported -= {*sys.stdlib_module_names, "spmdp_gym", "spmdp_agents", "envs_registry"}
    packages = importlib.metadata.packages_distributions()
    assert {canonicalize_name(packages.get(m, [m])[0]) for m in imported} <= declared


def test_every_dependency_has_a_floor():
    assert floors()
    assert all(re.fullmatch(r"[\w-]+==[\d.]+", pin) for pin in floors())


def test_the_version_is_the_same_everywhere():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["version"] == spmdp_gym.__version__
    assert f"\nversion: {spmdp_gym.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.full)])
def test_an_install_trains_with_no_corpus_and_no_torch(origin, source, wheel, tmp_path):
    target, wanted = tmp_path / "site", wheel if origin == "wheel" else f"git+{source.as_uri()}"
    install = [*PIP, "install", *OFFLINE, "--no-compile", "--target", target, wanted]
    subprocess.run(install, check=True)
    (target / "torch.py").write_text("raise SystemExit('The base install imported torch.')")
    env = os.environ | {"PYTHONPATH": str(target), "SPMDP_GYM_DATA": str(tmp_path / "none")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # The bytecode then shows which copy ran.
    command = [sys.executable, target / "bin/spmdp", "train", "SeqLabel-Handwritten-v0", "--json"]
    out = subprocess.check_output(command, env=env, cwd=tmp_path)
    assert json.loads(out)["test"]["accuracy"] > 87
    assert list(target.glob("spmdp_gym/features/__pycache__/jit.*")), "it ran the installed copy"


def test_no_module_is_in_an_import_circle():
    """Imports inside functions and under TYPE_CHECKING count, and so do packages' own modules."""
    graph = grimp.build_graph("spmdp_gym", "spmdp_agents", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "spmdp_gym.core.candidates" in imports["spmdp_gym.core.batch"]
    graphlib.TopologicalSorter(imports).prepare()  # Its error lists a circle.


# The versions that Google Colab ships, by its own list (googlecolab/backend-info, 003ff57).
COLAB = """ale-py==0.12.1 babel==2.18.0 chardet==5.2.0 dask==2026.1.1 gymnasium==1.4.0
ipython==7.34.0 ipywidgets==7.7.1 joblib==1.6.0 lazy-loader==0.6 llvmlite==0.44.0 lxml==6.1.3
markdown-it-py==4.2.0 matplotlib==3.10.0 numba==0.61.2 numpy==2.1.3 pillow==11.3.0
platformdirs==4.13.6 requests==2.32.4 rich==13.9.4 scikit-learn==1.6.1 scipy==1.16.3
tensorboard==2.21.0 threadpoolctl==3.7.0 torch==2.11.0 transformers==5.21.0 typer==0.27.3
urllib3==2.5.0"""


def allows(name, version, **platform):
    """Whether the base install and every extra for users accept this version on this platform."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    lines = [line for key in extras.keys() - {"dev", "benchmarks"} for line in extras[key]]
    return all(
        version in each.specifier
        for each in map(Requirement, project["dependencies"] + lines)
        if canonicalize_name(each.name) == name
        and (not each.marker or each.marker.evaluate(platform))
    )


@pytest.mark.parametrize("pin", COLAB.split())
def test_a_hosted_notebook_keeps_its_own_libraries(pin):
    """Upgrading one that the notebook has imported makes it restart."""
    assert allows(*pin.split("=="), sys_platform="linux", platform_machine="x86_64")


@pytest.mark.parametrize(
    ("name", "last_wheel", "next_release"),
    [
        ("numba", "0.62.1", "0.63.0"),
        ("llvmlite", "0.45.1", "0.46.0"),
        ("ale-py", "0.11.2", "0.12.0"),
        ("python-crfsuite", "0.9.10", "0.9.11"),
    ],
)
def test_an_intel_mac_gets_releases_that_have_wheels(name, last_wheel, next_release):
    intel = {"sys_platform": "darwin", "platform_machine": "x86_64", "python_version": "3.12"}
    assert allows(name, last_wheel, **intel) and not allows(name, next_release, **intel)
    assert allows(name, next_release, **intel | {"platform_machine": "arm64"})


def test_the_commands_help_loads_neither_gymnasium_nor_numba():
    code = "import sys, spmdp_agents.cli; print(sys.modules.keys() & {'gymnasium', 'numba'})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
