"""The commands reach each family's files, and pass it only the flags that it takes."""

import io

import gymnasium as gym
import pytest

from spmdp_gym import InputError, TaskEnv
from spmdp_gym.task_files import Job, convert, read_examples
from tests.own_data import tagged
from tests.own_tasks import Copy, copies
from tests.tasks.generation import generated


def test_a_flag_that_the_family_lacks_is_refused_only_if_it_is_given(tmp_path):
    problem = gym.make("SeqLabel-v1", train=tagged(4)).unwrapped.problem
    (tmp_path / "in").write_text("Ada\n")
    job = Job(lambda inputs: [["O"]], tmp_path / "in", None, io.StringIO(), pytest.fail)
    with pytest.raises(InputError, match="labelling takes no --line-width"):
        convert(problem, job, line_width=0)
    convert(problem, job, line_width=None, format="columns")
    assert job.stdout.getvalue().split() == ["Ada", "O"]


def test_a_task_with_no_file_format_says_so(tmp_path):
    kanji = gym.make("Generate-Kanji-v0", train=generated.drawings(4)).unwrapped
    for env in (kanji, TaskEnv(Copy(), copies(), max_actions=3)):
        with pytest.raises(InputError, match="no file format"):
            read_examples(env.problem, tmp_path)
        with pytest.raises(InputError, match="no file format"):
            convert(env.problem, Job(list, tmp_path, None, io.StringIO(), pytest.fail))
