import errno
import os

import pytest

from spmdp_gym import InputError
from spmdp_gym.data.files import as_text, check_writable, replacing, write_atomically
from spmdp_gym.data.outputs import Outputs


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(InputError, match="No space left"), replacing(path) as stream:
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("model", b"old")]


def test_a_write_keeps_a_link_and_its_files_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert (link.is_symlink(), real.read_bytes()) == (True, b"new")
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_is_not_replaced(tmp_path):
    (tmp_path / "model").touch(0o444)
    for write in (check_writable, lambda path: write_atomically(path, b"new")):
        with pytest.raises(InputError, match="it is read-only"):
            write(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == b""


def test_what_a_killed_write_left_long_ago_is_removed(tmp_path):
    old, recent, other = ".m[1].0123abcd.part", ".m[1].4567abcd.part", ".m[1].my-notes.part"
    for name in (old, recent, other):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, None if name == recent else (0, 0))
    check_writable(tmp_path / "m[1]")
    assert {path.name for path in tmp_path.iterdir()} == {recent, other}


def test_a_file_in_a_folder_of_inputs_is_an_input(tmp_path):
    (tmp_path / "input").mkdir()
    (tmp_path / "input" / "a.html").touch()
    Outputs(tmp_path).claim(tmp_path / "input" / "new.spmdp")
    with pytest.raises(InputError, match="would overwrite an input"):
        Outputs(tmp_path).claim(tmp_path / "input" / "a.html")


@pytest.mark.parametrize("cell", ["=1+1", " =A1", "+A1", "-2+3", "@SUM(A1)", "\tx", "="])
def test_a_formula_becomes_text(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["", "a=b", "B-PER", "-", "-100", "+1.5", "-1e-05"])
def test_other_cells_stay_as_they_are(cell):
    assert as_text(cell) == cell
