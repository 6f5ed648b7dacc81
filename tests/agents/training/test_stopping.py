import signal
import time

import pytest
from spmdp_agents.training.stopping import Interrupts, uninterrupted


@pytest.fixture(autouse=True)
def usual_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def work(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.01)


def test_a_loop_that_does_not_stop_by_itself_is_stopped():
    interrupts, done = Interrupts(patient=True), []
    with pytest.raises(KeyboardInterrupt), interrupts.watching():
        signal.raise_signal(signal.SIGINT)
        done.append(interrupts.pending)
        work(20)
        done.append("the long work")
    assert done == [True]


def test_a_ctrl_c_that_a_library_swallows_comes_again():
    done = []
    with pytest.raises(KeyboardInterrupt), Interrupts().watching():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            done.append("swallowed")
        work(20)
        done.append("the long work")
    assert done == ["swallowed"]


def test_saving_is_finished_however_often_ctrl_c_is_pressed():
    done = []
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        for number in range(3):
            signal.raise_signal(signal.SIGINT)
            done.append(number)
    assert done == [0, 1, 2]
