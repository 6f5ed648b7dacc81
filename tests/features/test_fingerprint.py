import types

import numpy as np
import pytest

from spmdp_gym.features.fingerprint import fingerprint

SOURCE = """
from numba.extending import intrinsic
from spmdp_gym.features.jit import inner, kernel

TABLE, STEP = np.arange(2000), 3
other.LIMIT = 5

def helper():
    return STEP

@intrinsic
def instruction(_):
    def generate():
        return helper()

@kernel
def callee(x, scale=2):
    return callee(x - 1) * scale + TABLE[x] + other.LIMIT + instruction()

@kernel
def outer(x):
    return callee(x)
"""


def fingerprint_of(source):
    names = {"__name__": "example", "np": np, "other": types.ModuleType("other")}
    exec(source, names)
    return fingerprint(names["outer"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x - 1", "x + 1"),
        ("scale=2", "scale=4"),
        ("LIMIT = 5", "LIMIT = 5.0"),
        ("other.LIMIT = 5", "other.LIMIT = 5; TABLE[1000] = 0"),
        ("2000), 3", "2000), 4"),
        ("@kernel\ndef callee", "@inner\ndef callee"),
    ],
)
def test_a_change_to_anything_that_a_kernel_uses_changes_its_fingerprint(old, new):
    assert fingerprint_of(SOURCE) == fingerprint_of("\nUNUSED = 1" + SOURCE)
    assert fingerprint_of(SOURCE) != fingerprint_of(SOURCE.replace(old, new))
