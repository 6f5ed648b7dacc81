"""Each test starts Python anew: a process that has imported PyTorch starts workers another way."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and forks")


def start(body):
    head = "import os, time\nfrom spmdp_gym.tasks.trees.files.converter import map_in_order\n"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-uc", head + textwrap.dedent(body)]
    return subprocess.Popen(command, start_new_session=True, **pipes)


def test_results_come_in_order_and_work_keeps_only_a_little_ahead(tmp_path):
    process = start(f"""
        def work(n):
            open(f"{tmp_path}/{{n}}", "w").close()
            time.sleep(0.3 * (n == 0))
            return n
        results = map_in_order(work, range(50), 2)
        print(next(results), len(os.listdir("{tmp_path}")) <= 6, list(results) == [*range(1, 50)])
    """)
    assert process.communicate(timeout=60) == ("0 True True\n", "")


@pytest.mark.parametrize(
    ("send", "number", "out"),
    [(os.killpg, signal.SIGINT, "stopped\n"), (os.kill, signal.SIGKILL, "")],
)
def test_workers_end_quietly_with_the_command(send, number, out):
    process = start("""
        def work(n):
            os.write(1, b"working\\n")
            time.sleep(600)
        try:
            list(map_in_order(work, range(50), 2))
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert [process.stdout.readline() for _ in range(2)] == ["working\n"] * 2
    send(process.pid, number)
    assert process.communicate(timeout=30) == (out, "")  # The pipes close when all have ended.


def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    process = start("list(map_in_order(os._exit, [1, 1], 2))")
    assert "Try fewer --jobs" in process.communicate(timeout=60)[1]
