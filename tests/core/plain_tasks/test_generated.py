import copy
import itertools
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from spmdp_agents import Sarsa, compare, evaluate, make_agent
from spmdp_agents.training import checkpoints

from spmdp_gym import InputError, check_task, register_task
from spmdp_gym.core.plain_tasks.generated import drawn_splits
from tests.own_tasks import GuidedCopy, MatrixCopy, copies, random_word

ID = "Drawn-v0"


class Noting(MatrixCopy):
    """Keeps the input of every episode."""

    def __init__(self):
        self.met = []

    def initial(self, x):
        self.met.append(x)
        return ()


def numbered_word(rng):
    """No two draws are alike, and episodes are short."""
    return ("a", "b", str(rng.random())), None


class Short(Noting):
    def actions(self, x, y):
        return x[:2] if len(y) < 2 else ()

    def oracle_costs(self, x, y, gold):
        return [action != x[len(y)] for action in x[:2]]

    def loss(self, y, gold):
        return super().loss(y, "ab")


def register(task=None, generate=random_word, **keywords):
    keywords = {"train": 40, "dev": 10, "test": 20, "max_actions": 5} | keywords
    register_task(ID, task := task or MatrixCopy(), generate=generate, **keywords)
    return task


@pytest.fixture(autouse=True)
def unregistered():
    yield
    gym.registry.pop(ID, None)


def inputs(split):
    return list(gym.make(ID, split=split).unwrapped.examples.inputs)


def test_an_index_names_one_example_in_every_env():
    register()
    env, other = gym.make(ID).unwrapped, pickle.loads(pickle.dumps(gym.make(ID).unwrapped))
    check_env(env, skip_render_check=True)
    observation, info = env.reset(seed=3)
    assert info["index"] > env.n_examples == len(env.examples.inputs) == 40
    assert other.reset(seed=3)[1]["index"] == info["index"] != other.reset()[1]["index"]
    assert other.reset(options={"index": info["index"]})[0] == observation
    word, rewards = env.examples.inputs[info["index"]], []
    assert env.examples.golds[info["index"]] == tuple(word)
    for letter in word:
        state = env.clone_state()
        assert other.restore_state(state) == copy.deepcopy(env).shown
        rewards.append(env.step(sorted(set(word)).index(letter))[1])
    assert rewards == [1] * 5


def test_groups_share_a_fresh_example():
    register()
    envs, seen = gym.make_vec(ID, 6, group=3), set()
    first, info = envs.reset(seed=0)
    index = info["index"]
    for _ in range(60):
        groups = envs.step(envs.action_space.sample())[4]["index"].reshape(2, 3)
        assert (groups == groups[:, :1]).all()
        seen |= set(groups[:, 0])
    assert len(seen) == 2 * 11
    assert envs.reset(options={"index": index})[0] == first


LEARNERS = ["sarsa", "olpomdp", "rloo", "vine", "searn", "dagger", "lols", "incremental", "laso"]
CASES = [(name, {}) for name in LEARNERS]
CASES += [(name, {"reward": "per-episode"}) for name in LEARNERS[:4]]
CASES += [("recurrent", {}), pytest.param("ppo", {}, marks=pytest.mark.full)]


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_every_learner_learns_from_examples_that_never_repeat(name, keywords):
    task = register(Short(), numbered_word)
    env = gym.make(ID, **keywords)
    counts = []
    agent = make_agent(name)
    agent.learn(env, 12, callback=lambda _: counts.append(len(set(task.met))))
    assert len(set(task.met)) >= 12 * 40 and counts[-1] > counts[0] and len(counts) > 1
    assert agent.predict([("a", "b", "")]) == [("a", "b")]


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make(ID),
        lambda: gym.wrappers.RecordEpisodeStatistics(gym.make(ID)),
        lambda: gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(ID, 4)),
        lambda: gym.make(ID, loss=lambda y, gold: len(y) and y[0] != "a"),
    ],
)
def test_a_seed_decides_the_examples_and_a_second_call_meets_new_ones(make):
    task = register(Short(), numbered_word)
    of_probes = set(inputs("train"))

    def met(agent, seed):
        task.met.clear()
        agent.learn(make(), 2, seed=seed)
        return set(task.met) - of_probes

    first = met(agent := Sarsa(), 0)
    assert len(first) >= 80 and first == met(Sarsa(), 0)
    assert not first & (met(Sarsa(), 1) | met(agent, 0))


@pytest.mark.parametrize("name", ["sarsa", "rloo", "dagger"])
def test_a_resumed_run_is_the_unbroken_one(name, tmp_path, monkeypatch):
    register(GuidedCopy(), bits=10, reward="per-episode")
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "SHARE", np.inf)
    whole, path = make_agent(name).learn(gym.make(ID), 4), tmp_path / "run"

    def stop(agent):
        if len(agent.history) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make_agent(name).learn(gym.make(ID), 4, checkpoint=path, callback=stop)
    kept = path.read_bytes()
    resumed = make_agent(name).learn(gym.make(ID), 4, checkpoint=path, resume=True)
    assert resumed.theta.tobytes() == whole.theta.tobytes()
    path.write_bytes(kept)
    register(GuidedCopy(), lambda rng: random_word(rng.spawn(1)[0]), bits=10, reward="per-episode")
    with pytest.raises(InputError, match="the data changed"):
        make_agent(name).learn(gym.make(ID), 4, checkpoint=path, resume=True)


def short_word(rng):
    word = "".join(rng.choice(list("abcde"), 3))
    return word, tuple(word)


def test_training_never_meets_dev_or_test_even_among_few_examples(caplog):
    register(generate=short_word, train=1000)
    train, dev, test = (set(inputs(split)) for split in ("train", "dev", "test"))
    assert not (train & dev or train & test or dev & test) and not caplog.text
    assert len(train | dev | test) == 5**3
    register(generate=short_word, test=copies("abc", "cab"), train=1000)
    assert inputs("test") == ["abc", "cab"] and "abc" not in inputs("train")
    register(generate=short_word, test=500)
    assert "so few distinct examples" in caplog.text


def test_memory_stays_bounded():
    register()
    env = gym.make(ID).unwrapped
    for _ in range(600):
        env.reset()
        env.clone_state()
    assert len(env.examples.stream._recent) <= 256 and len(env._states._checksums) <= 41


def test_a_generator_that_fails_in_training_is_named_with_the_example_and_the_step():
    calls = itertools.count()

    def frail(rng):
        if next(calls) > 300:
            raise KeyError("gone")
        return random_word(rng)

    register(generate=frail)
    wanted = r"step [\d,]+: The generator frail raised KeyError\('gone'\) on train example \d"
    with pytest.raises(InputError, match=wanted) as raised:
        Sarsa().learn(gym.make(ID), 20)
    assert isinstance(raised.value.__cause__, KeyError)


def shuffled_in_place(rng, letters=list("abcde")):  # noqa: B006
    letters.sort()
    rng.shuffle(letters)
    return letters, letters


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"generate": lambda rng: 1 / 0}, "raised ZeroDivisionError.* on test example 0"),
        ({"generate": lambda: 0}, "raised TypeError"),
        ({"generate": lambda rng: "abc"}, r"gave 'abc' on test example 0.*\(input, None\)"),
        ({"generate": lambda rng: (str(random.random()), None)}, "from rng alone"),
        ({"generate": shuffled_in_place}, "changed an earlier one"),
        ({"generate": copies()}, "must be a function"),
        ({"train": copies()}, "train= is a number"),
        ({"test": 0}, "test must be at least 1"),
        ({"generate": None}, "train must be .* pairs"),
        ({"generate": None, "train": None}, "or generate="),
    ],
)
def test_mistakes_show_at_registration(keywords, message):
    with pytest.raises(InputError, match=message):
        register(**keywords)


def test_check_task_takes_a_generator():
    assert check_task(MatrixCopy(), generate=random_word)[:2] == (20, 5)
    with pytest.raises(InputError, match="either examples or generate"):
        check_task(MatrixCopy())


def test_workers_play_the_same_examples(tmp_path):
    register(GuidedCopy(), bits=10)
    agent = make_agent("olpomdp").learn(gym.make(ID), steps=100)
    wanted = evaluate(agent, gym.make(ID, split="test"))["accuracy"]
    found = compare([ID], ["olpomdp"], seeds=1, steps=100, jobs=2, out=tmp_path)
    assert 0 < found.scores[0]["mean"] == wanted


class Box:
    def __init__(self, inside, layers):
        self.inside = Box(inside, layers - 1) if layers else inside


@pytest.mark.parametrize("form", ["frame", "tensor", "closure", "ragged", "deep"])
def test_any_kind_of_input_is_drawn_without_bias(form, caplog):
    """With two gold outputs, keys that missed the input would take every draw for a test one."""
    wrap = {
        "frame": lambda x: pytest.importorskip("pandas").DataFrame({"v": x}),
        "tensor": lambda x: pytest.importorskip("torch").tensor(x),
        "closure": lambda x: lambda: x,
        "ragged": lambda x: {"rows": np.array([x[:1].tolist(), x.tolist()], object)},
        "deep": lambda x: Box(x, 12),
    }[form]

    def generate(rng):
        return wrap(rng.random(3)), int(rng.random() < 0.3)

    train = drawn_splits(generate, MatrixCopy(), train=200, dev=10, test=10).train
    assert np.mean(list(train.golds)) == pytest.approx(0.3, abs=0.1)
    assert "few distinct" not in caplog.text
