"""Where things are kept when the usual places cannot be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spmdp_gym
from spmdp_gym import InputError, cache
from tests.read_only import obeying_permissions, read_only


@pytest.fixture
def spare(tmp_path, monkeypatch):
    """The cache cannot be made, since a file has its name."""
    (tmp_path / "cache").write_text("a file")
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return tmp_path / f"spmdp-gym-{os.getuid()}"


def test_the_cache_is_used_where_it_can_be(spare, tmp_path):
    (tmp_path / "cache").unlink()
    assert cache.writable_cache("a/b") == tmp_path / "cache/a/b"
    assert cache.cache_folders() == [tmp_path / "cache"] and not spare.exists()


def test_a_private_temporary_folder_stands_in_with_one_notice(spare, tmp_path, caplog):
    assert [cache.writable_cache(name) for name in "ab"] == [spare / "a", spare / "b"]
    assert spare.stat().st_mode & 0o777 == 0o700
    assert cache.cache_folders() == [tmp_path / "cache", spare]
    assert len(caplog.records) == 1


@pytest.mark.parametrize("fault", ["open to all", "a link"])
def test_a_temporary_folder_that_others_could_fill_is_not_used(spare, tmp_path, fault):
    if fault == "a link":
        (tmp_path / "elsewhere").mkdir(0o700)
        spare.symlink_to(tmp_path / "elsewhere")
    else:
        spare.mkdir()
        spare.chmod(0o777)
    assert cache.writable_cache("a") is None and spare not in cache.cache_folders()
    with pytest.raises(InputError, match="Set SPMDP_GYM_CACHE"):
        cache.required_cache("a")


def test_a_read_only_install_and_home_compile_kernels_once(tmp_path):
    install, home, temporary = tmp_path / "site", tmp_path / "site/home", tmp_path / "tmp"
    source, no_caches = Path(spmdp_gym.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, install / "spmdp_gym", ignore=no_caches)
    (install / "doubling.py").write_text(
        "from spmdp_gym.features import jit\n"
        "@jit.kernel\n"
        "def double(x): return 2 * x\n"
        "print(jit.__file__, double(21), sum(double.stats.cache_hits.values()))"
    )
    home.mkdir()
    temporary.mkdir()
    variables = {"HOME": str(home), "TMPDIR": str(temporary), "PATH": os.environ["PATH"]}
    command = [*obeying_permissions(), sys.executable, "-m", "doubling"]
    with read_only(install):
        runs = [
            subprocess.check_output(command, cwd=install, env=variables, text=True) for _ in "12"
        ]
    assert runs == [f"{install}/spmdp_gym/features/jit.py 42 {hits}\n" for hits in (0, 1)]
