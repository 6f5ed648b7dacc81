import os

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import signal
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from spmdp_agents.cli import main

from spmdp_gym.data.corpora import catalogue

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("corpus"):
        for name in marker.args:
            if not catalogue.is_present(name):
                pytest.skip(f"the corpus {name} is not here")


@pytest.fixture
def usual_ctrl_c():
    """A shell's background jobs start with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def spmdp(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run
