"""A run that is stopped and resumed gives the bytes of an unbroken one."""

import signal

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import Dagger, Sarsa, load, make_agent
from spmdp_agents.storage import model_file
from spmdp_agents.training import checkpoints
from spmdp_agents.training.run import Run

from spmdp_gym import InputError, TaskEnv
from tests.fixtures import make_models
from tests.own_data import own_keywords, tagged
from tests.own_tasks import GuidedCopy, copies

pytestmark = pytest.mark.usefixtures("usual_ctrl_c")

LEARNERS = [
    ("sarsa", {"discount": 0.5}),
    ("olpomdp", {"beta": 0.9, "baseline": True, "update_every": 3}),
    ("rloo", {}),
    ("vine", {}),
    ("vine", {"roll_out": "learned"}),
    ("dagger", {}),
    ("searn", {"roll_out": "mixture"}),
    ("lols", {"deviations": 2}),
    ("incremental", {}),
    ("laso", {}),
    ("perceptron", {}),
    ("svm-struct", {}),
    ("m3n", {}),
]


class KilledError(BaseException):
    """Stands for a kill: nothing is written after it."""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


def words(count=14, **keywords):
    return gym.make("SeqLabel-v1", train=tagged(count), **keywords)


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def kill():
    raise KilledError


def stopped(agent, env, share, path, stop=ctrl_c, passes=4, **options):
    """Learn until this `share` of the run is done. A kill follows a checkpoint in every round."""
    count, stops = Run.count, [stop]

    def counting(run, steps, losses):
        count(run, steps, losses)
        if run.progress >= share and stops:
            stops.pop()()

    with pytest.MonkeyPatch.context() as patch, pytest.raises((KeyboardInterrupt, KilledError)):
        patch.setattr(Run, "count", counting)
        patch.setattr("spmdp_agents.training.stopping.PATIENCE", 60)
        if stop is kill:
            patch.setattr(checkpoints, "INTERVAL", 0)
            patch.setattr(checkpoints, "SHARE", 1e9)
        agent.learn(env, passes, checkpoint=path, **options)
    return agent


def saved(agent, path):
    agent.save(path.with_name("model"))
    return path.with_name("model").read_bytes()


def check_resuming(make, env, path, passes=4, **options):
    """Ctrl-C, then a kill, then Ctrl-C while the last episodes run out."""
    wanted, kept = saved(make().learn(env, passes, **options), path), [0]
    for share, stop in [(0.2, ctrl_c), (0.55, kill), (0.75, ctrl_c), (0.97, kill)]:
        stopped(make(), env, share, path, stop, passes, resume=True, **options)
        kept.append(model_file.read(path)["steps"])
    assert kept == sorted(kept) and len(set(kept)) >= 4
    assert saved(make().learn(env, passes, checkpoint=path, resume=True, **options), path) == wanted


@pytest.mark.parametrize(("name", "settings"), LEARNERS)
def test_every_learner_resumes_exactly(name, settings, path):
    if hasattr(make_agent(name).settings, "batch_size"):
        settings = settings | {"batch_size": 4}
    check_resuming(lambda: make_agent(name, **settings), words(), path, seed=3)


@pytest.mark.parametrize("name", ["sarsa", "olpomdp", "vine", "dagger"])
@pytest.mark.parametrize("kind", ["trees", "parsing", "free", "per-episode", "task"])
def test_episodes_under_way_come_back(name, kind, path):
    if kind == "trees":
        env = gym.make("TreeTransform-v1", **own_keywords(kind, path.parent))
    elif kind == "parsing":
        env = gym.make("DepParse-v0", bits=14, **own_keywords(kind, path.parent))
    elif kind == "task":
        env = TaskEnv(GuidedCopy(), copies("abc", "", "cabba", "bb") * 4, max_actions=3, bits=8)
    else:
        env = words(order="free") if kind == "free" else words(reward=kind)
    check_resuming(lambda: make_agent(name, batch_size=7), env, path, passes=3)


@pytest.mark.parametrize("case", ["alignment", "simplification", "text", "kanji", "captions"])
def test_the_other_families_resume_with_their_data_read_again(case, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    data = make_models.CASES[case][0]
    wanted = saved(Dagger(batch_size=4).learn(data()[0], 2), path)
    stopped(Dagger(batch_size=4), data()[0], 0.6, path, passes=2)
    assert model_file.read(path)["state"]["actions"]["reached"]
    agent = Dagger(batch_size=4).learn(data()[0], 2, checkpoint=path, resume=True)
    assert saved(agent, path) == wanted


def test_the_recurrent_agent_resumes_exactly(path):
    settings = make_models.SMALL_NETWORK | {"training": "dagger", "dropout": 0.3}
    check_resuming(lambda: make_agent("recurrent", **settings), words(), path, passes=3)


def test_a_long_episode_beside_many_short_ones_resumes(path):
    long = (["Alan", "left"] * 400, ["B-PER", "O"] * 400)
    env = gym.make("SeqLabel-v1", train=[long, *tagged(150)])
    wanted = saved(Sarsa(batch_size=2).learn(env, 2), path)
    stopped(Sarsa(batch_size=2), env, 0.45, path, passes=2)
    assert 256 < model_file.read(path)["state"]["actions"]["counts"].max() <= 800
    assert saved(Sarsa(batch_size=2).learn(env, 2, checkpoint=path, resume=True), path) == wanted


def test_a_run_counted_in_steps_resumes(path):
    check_resuming(lambda: Sarsa(batch_size=4), words(), path, passes=None, steps=200)


def test_a_second_run_resumes_and_so_does_the_agent_that_was_stopped(path):
    wanted = saved(Sarsa(batch_size=4).learn(words(), 1).learn(words(), 4), path)
    agent = stopped(Sarsa(batch_size=4).learn(words(), 1), words(), 0.4, path)
    assert agent.history[-1]["passes"] < 5
    assert saved(agent.learn(words(), 4, checkpoint=path, resume=True), path) == wanted


OTHER_LABELS = [(tokens, labels[::-1]) for tokens, labels in tagged(14)]


@pytest.mark.parametrize(
    ("agent", "env", "options", "message"),
    [
        (Dagger, words, {}, "the agent was 'sarsa', not 'dagger'"),
        (lambda: Sarsa(discount=0.25), words, {}, "discount was 0.0, not 0.25"),
        (Sarsa, words, {"seed": 1}, "the seed was 0, not 1"),
        (Sarsa, words, {"passes": 5}, "passes was 4, not 5"),
        (Sarsa, lambda: words(context=1), {}, "the features changed"),
        (Sarsa, lambda: words(reward="per-episode"), {}, "reward was 'per-decision'"),
        (Sarsa, lambda: gym.make("SeqLabel-v1", train=OTHER_LABELS), {}, "the data changed"),
        (lambda: Sarsa().learn(words(), 1), words, {}, "the starting model changed"),
    ],
)
def test_another_run_is_refused_and_the_checkpoint_stays(agent, env, options, message, path):
    stopped(Sarsa(), words(), 0.5, path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"by another run: .*{message}"):
        agent().learn(env(), **{"passes": 4} | options, checkpoint=path, resume=True)
    assert path.read_bytes() == before


def test_a_task_whose_code_has_changed_is_refused(path, monkeypatch):
    def env():
        return TaskEnv(GuidedCopy(), copies() * 3, max_actions=3, bits=8)

    stopped(Sarsa(), env(), 0.5, path)
    monkeypatch.setattr(GuidedCopy, "features", lambda self, x, y, action: {action: 1.0})
    with pytest.raises(InputError, match="has the task changed"):
        Sarsa().learn(env(), 4, checkpoint=path, resume=True)


def test_forgetting_to_resume_loses_nothing(path, caplog):
    stopped(Sarsa(), words(), 0.8, path)
    before = path.read_bytes()
    stopped(Sarsa(), words(), 0.2, path)
    assert path.read_bytes() == before and "stop and resume" in caplog.text


@pytest.mark.parametrize("resume", [False, True])
def test_a_file_that_is_no_checkpoint_is_never_replaced(resume, path):
    Sarsa().learn(words(), 1).save(path)
    with pytest.raises(InputError, match=r"not a spmdp checkpoint.*Move it away"):
        Sarsa().learn(words(), 1, checkpoint=path, resume=resume)
    assert load(path).theta.any()


def test_a_checkpoint_is_not_taken_for_a_model(path):
    stopped(Sarsa(), words(), 0.5, path)
    with pytest.raises(InputError, match="is a checkpoint, not a model"):
        load(path)


def test_what_cannot_resume_says_so_before_it_learns(path):
    for name in ("ppo", "crf", "svm", "random"):
        with pytest.raises(InputError, match=f"{name} keeps no checkpoints"):
            make_agent(name).learn(words(), checkpoint=path)
    with pytest.raises(InputError, match="state of a wrapper"):
        Sarsa().learn(gym.wrappers.TimeLimit(words(), 2), checkpoint=path)
    with pytest.raises(InputError, match="needs the checkpoint"):
        Sarsa().learn(words(), resume=True)
    with pytest.raises(InputError, match="cannot be written"):
        Sarsa().learn(words(), checkpoint=path / "missing" / "run")


def test_a_full_disk_does_not_end_the_run(path, monkeypatch, caplog):
    def fsync(descriptor):
        raise OSError(28, "No space left on device")

    stopped(Sarsa(), words(), 0.3, path)
    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", fsync)
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "SHARE", 1e9)
    agent = Sarsa().learn(words(), 4, checkpoint=path, resume=True)
    assert np.array_equal(agent.theta, Sarsa().learn(words(), 4).theta)
    assert caplog.text.count("No space left") == 1
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)
