"""A model file is read as it was written, or refused in one line."""

import io
import json
import os
import subprocess
import sys
import zipfile
import zlib

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from spmdp_agents import Sarsa, load
from spmdp_agents.storage import model_file

from spmdp_gym import InputError
from tests.own_data import tagged

INPUTS = [tokens for tokens, _ in tagged(9, 1)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "good.spmdp"
    Sarsa().learn(gym.make("SeqLabel-v1", train=tagged(5), transitions="any"), 2).save(path)
    return path


def edited(saved, change):
    contents, path = model_file.read(saved), saved.with_name("edited.spmdp")
    change(contents)
    model_file.write(path, contents)
    return path


def forged(path, members, method=zipfile.ZIP_DEFLATED):
    """Any members, under checksums that are right. Each is bytes, or an iterable of them."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method, compresslevel=1) as archive:
        archive.comment = b"spmdp crc32 00000000"
        for name, data in members.items():
            with archive.open(name, "w") as member:
                member.writelines([data] if isinstance(data, bytes) else data)
    body = stream.getvalue()[:-8]
    path.write_bytes(body + b"%08x" % zlib.crc32(body))
    return path


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@given(
    arrays.arrays(
        st.sampled_from(["<f4", ">f4", "f8", "i2", "u8", "?"]),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_an_array_comes_back_bit_for_bit(tmp_path, array):
    model_file.write(tmp_path / "m", {"parts": [{"array": array.T}, "é\ud800", 0.1]})
    inner, *values = model_file.read(tmp_path / "m")["parts"]
    wanted = array.T.astype(array.dtype.newbyteorder("<"))
    assert (inner["array"].shape, inner["array"].dtype) == (wanted.shape, wanted.dtype)
    assert (inner["array"].tobytes(), values) == (wanted.tobytes(), ["é\ud800", 0.1])


def test_any_cut_and_any_changed_byte_is_refused(saved):
    data, path = saved.read_bytes(), saved.with_name("bad.spmdp")
    for at in [*range(0, len(data) - 300, 41), *range(len(data) - 300, len(data))]:
        for bad in (data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]):
            path.write_bytes(bad)
            with pytest.raises(InputError, match=r"bad\.spmdp: is damaged"):
                load(path)


def test_an_edit_with_a_zip_tool_is_refused(saved, tmp_path):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        new.comment = old.comment
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"B-PER", b"B-ORG"))
    with pytest.raises(InputError, match="changed since it was saved"):
        load(tmp_path / "m")


def test_a_newer_format_is_named_whatever_else_has_changed(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("model.json", '{"format": 99, "weights": {"$array": "elsewhere"}}')
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load(tmp_path / "m")


def with_theta(change):
    return lambda c: c["weights"].update(theta=change(c["weights"]["theta"]))


def from_the_future(contents):
    contents["package"], contents["settings"]["beam_norm"] = "99.0", "length"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(format=True), "no format number"),
        (lambda c: c.update(agent="os:system"), "does not know"),
        (lambda c: c.update(family="os"), "does not know"),
        (lambda c: c["settings"].update(momentum=0.9), "setting 'momentum'.*Upgrade"),
        (from_the_future, "Version '99.0' wrote it: upgrade"),
        (lambda c: c["problem"]["labels"].extend("abcdefgh"), "layout of the weights"),
        (lambda c: c["origin"]["keywords"].update(train="notes.txt"), "sets the env's 'train'"),
        (lambda c: c["origin"].update(wrapped=np.arange(3)), "wrapped must be true or false"),
        (lambda c: c["history"].append({}), "it lacks 'passes'"),
        (lambda c: c.pop("weights"), "it lacks 'weights'"),
        (with_theta(lambda theta: theta[1:]), "weights do not fit"),
        (with_theta(lambda theta: theta.tolist()), "weights do not fit"),
        (with_theta(lambda theta: theta + np.float32(3e38)), "diverged"),
        (with_theta(lambda theta: theta * np.float32("nan")), "diverged"),
    ],
)
def test_a_well_formed_file_of_nonsense_is_refused(saved, change, message):
    with pytest.raises(InputError, match=message):
        load(edited(saved, change))


def test_what_a_later_version_adds_takes_its_default_in_an_old_file(saved):
    def older(contents):
        del contents["settings"]["beam_temperature"], contents["problem"]["settings"]["order"]

    old = load(edited(saved, older))
    assert old.predict(INPUTS) == load(saved).predict(INPUTS)
    observation, _ = gym.make("SeqLabel-v1", train=tagged(5), transitions="any").reset(seed=0)
    assert old.act(observation) == load(saved).act(observation)


ARRAY = b'{"format": 1, "x": {"$array": "a"}}'
MASKED = b'{"format": 1, "x": {"$array": "a", "mask": "b", "shape": [%d]}}'
ONES = npy(np.ones(2, np.float32))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"model.json": ARRAY, "a": npy(np.array([{}], object))}, "not an array of numbers"),
        ({"model.json": ARRAY, "a": npy(np.ones(2, ">f4"))}, "not an array of numbers"),
        ({"model.json": ARRAY, "a": npy(np.ones((2, 3)).T)}, "not an array of numbers"),
        ({"model.json": ARRAY, "a": ONES.replace(b"), }", b",   ")}, "damaged"),
        ({"model.json": ARRAY, "a": ONES.replace(b"(2,), }   ", b"(-1,-2), }")}, "damaged"),
        ({"model.json": ARRAY, "a": ONES.replace(b"(2,), }   ", b"(2000,), }")}, "wrong size"),
        ({"model.json": ARRAY[:-1] + b', "y": {"$array": "a"}}', "a": ONES}, "it lacks 'a'"),
        ({"model.json": MASKED % 8, "a": ONES, "b": npy(np.uint8([7]))}, "does not fit its mask"),
        ({"model.json": MASKED % 2**40}, "unpacks to over 1024 MB"),
        ({"model.json": b"[" * 10**5}, "damaged"),
    ],
)
def test_a_forged_container_is_refused(tmp_path, members, message):
    with pytest.raises(InputError, match=message):
        model_file.read(forged(tmp_path / "m", members))


def test_a_model_is_read_from_a_pipe(saved):
    source, sink = os.pipe()
    with os.fdopen(source), os.fdopen(sink, "wb") as stream:
        stream.write(saved.read_bytes())
        stream.close()
        assert np.array_equal(load(f"/dev/fd/{source}").theta, load(saved).theta)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_bombs_are_refused_quickly_in_2_gb(tmp_path):
    forged(tmp_path / "lists", {"model.json": [b"[", *[b"[]," * 2**20] * 30, b"0]"]})
    forged(tmp_path / "bzip2", {"model.json": b" " * 2**20}, zipfile.ZIP_BZIP2)
    declared = bytearray(forged(tmp_path / "size", {"model.json": ARRAY}).read_bytes())
    at = declared.rindex(b"PK\1\2") + 24
    declared[at : at + 4] = (2**31).to_bytes(4, "little")
    (tmp_path / "size").write_bytes(declared)
    with (tmp_path / "huge").open("wb") as stream:
        stream.truncate(2**33)
    code = (
        "import resource, sys, time; resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))\n"
        "from spmdp_agents import load\n"
        "for name in sys.argv[1:]:\n"
        "    began = time.process_time()\n"
        "    try: load(name)\n"
        "    except ValueError as error: print(time.process_time() - began < 2, error)"
    )
    causes = {"lists": "too many", "bzip2": "method", "size": "256 MB", "huge": "1024 MB"}
    command = [sys.executable, "-c", code, *causes]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    for line, (name, cause) in zip(lines, causes.items(), strict=True):
        assert line.startswith(f"True {name}: is damaged") and cause in line


def test_the_weights_can_be_read_as_the_format_is_described(saved):
    with zipfile.ZipFile(saved) as archive:
        entry = json.loads(archive.read("model.json"))["weights"]["theta"]
        values, mask = (np.load(archive.open(entry[key])) for key in ("$array", "mask"))
    theta = np.zeros(entry["shape"], np.float32)
    theta[np.unpackbits(mask, count=theta.size) == 1] = values
    assert theta.any() and np.array_equal(theta, load(saved).theta)
