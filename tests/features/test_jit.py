import os
import subprocess
import sys

import numpy as np

from spmdp_gym.features import kernels
from spmdp_gym.features.factors import unshared

CALLER = """
from spmdp_gym.features.jit import kernel
from callee import VALUE

@kernel
def value():
    return VALUE

print(value(), sum(value.stats.cache_hits.values()))
"""


def test_an_upgrade_that_rewrites_a_file_unchanged_compiles_it_again(tmp_path):
    def installed(value, time):
        for name, text in (("caller.py", CALLER), ("callee.py", f"VALUE = {value}")):
            (tmp_path / name).write_text(text)
            os.utime(tmp_path / name, (time, time))
        return subprocess.check_output([sys.executable, "-m", "caller"], cwd=tmp_path, text=True)

    runs = [installed(1, 1e9), installed(1, 1e9), installed(2, 1.1e9)]
    assert runs == ["1 0\n", "1 1\n", "2 0\n"]


def test_a_kernel_returns_plain_arrays_without_calling_back_into_python():
    factors, theta = unshared([0, 1], [1.0, 2.0], [[1, 1]]), np.ones(16, np.float32)
    kernels.scores(factors, theta)
    called = []
    sys.setprofile(lambda frame, event, _: called.append(frame.f_globals.get("__name__")))
    try:
        scores = kernels.scores(factors, theta)
    finally:
        sys.setprofile(None)
    assert type(scores) is np.ndarray
    assert scores.tolist() == [1, 2]
    assert "numba.core.serialize" not in called
