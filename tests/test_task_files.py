"""The commands reach each family's files, and pass it only the flags that it takes."""

import io
import warnings

import gymnasium as gym
import pytest

from spmdp_gym import InputError, TaskEnv
from spmdp_gym.task_files import Job, convert, read_examples
from tests.own_data import own_keywords, tagged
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


def test_no_command_calls_an_earlier_version_out_of_date(spmdp, tmp_path):
    paths, model = own_keywords("trees", tmp_path), tmp_path / "model"
    learning = ["TreeTransform-v1", "--train", paths["train"], "--agent", "dagger", "--passes", 1]
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        for arguments in (
            ["train", *learning, "-o", model],
            ["tune", *learning, "--grid", "rate=1"],
            ["evaluate", model, "--test", paths["test"]],
            ["predict", model, f"{paths['test']}/input/0.html"],
        ):
            code, _, err = spmdp(*arguments)
            assert code == 0, err
    assert not [each for each in shown if "out of date" in str(each.message)]
