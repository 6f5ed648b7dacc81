import io
import json
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import Sarsa, load

from spmdp_gym import InputError
from tests.own_data import tagged


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "good.spmdp"
    Sarsa().learn(gym.make("SeqLabel-v0", train=tagged(5)), 2).save(path)
    return path


def edited(saved, path, change):
    with zipfile.ZipFile(saved) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    contents = json.loads(members["model.json"])
    change(contents, members)
    members["model.json"] = json.dumps(contents)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def with_theta(theta):
    def change(contents, members):
        stream = io.BytesIO()
        np.save(stream, theta)
        members[contents["weights"]["theta"]["$array"]] = stream.getvalue()

    return change


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_cut_or_altered_file_is_refused_or_unharmed(saved, place, flip):
    data, path = bytearray(saved.read_bytes()), saved.with_name("bad.spmdp")
    at = int(place * len(data))
    data[at] ^= flip
    path.write_bytes(data if flip else data[:at])
    try:
        assert np.array_equal(load(path).theta, load(saved).theta) and flip
    except InputError as error:
        assert str(error).startswith(f"{path}: is damaged")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c, _: c.update(format=2), "format 2.*Upgrade"),
        (lambda c, _: c.update(agent="os:system"), "does not know"),
        (lambda c, _: c.update(family="os"), "does not know"),
        (lambda c, _: c["problem"]["labels"].append("X"), "fingerprint"),
        (lambda c, _: c["problem"]["content"]["starts"].reverse(), "templates"),
        (lambda c, _: c.pop("weights"), "damaged"),
        (with_theta(np.zeros(3, np.float32)), "weights do not fit"),
        (with_theta(np.array([{}], object)), "damaged"),
    ],
)
def test_a_well_formed_zip_of_nonsense_is_refused(saved, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load(edited(saved, tmp_path / "bad.spmdp", change))
