"""The Gymnasium contract, over every built-in id."""

import copy
import dataclasses
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import RecordEpisodeStatistics, RecordVideo
from hypothesis import given, settings
from hypothesis import strategies as st

from envs_registry import ENVS
from spmdp_gym import Candidates, InputError
from spmdp_gym.core.problem import Examples, rebuilt
from spmdp_gym.data.corpora.catalogue import CORPORA
from tests.own_data import own_keywords
from tests.tasks.generation import generated


def cases():
    needs = {env: name for name, corpus in CORPORA.items() for env in corpus.envs}
    for env_id in ENVS:
        marks = [pytest.mark.corpus(needs[env_id])] if env_id in needs else []
        # Reading the large corpora is slow, and their families are covered by the small ones.
        if needs.get(env_id, "ocr-letters") not in ("ocr-letters", "ud-latin-circse", "hansards"):
            marks.append(pytest.mark.full)
        keywords = {"level": 3, "reward": "per-decision"} if "Diagnostic" in env_id else {}
        yield pytest.param((env_id, keywords), id=env_id, marks=marks)
    for order in ("free", "right-to-left"):
        yield pytest.param(("SeqLabel-Handwritten-v0", {"order": order}), id=order)
    for env_id, keywords in generated.keywords().items():
        yield pytest.param((env_id, keywords), id=f"{env_id}-generated")


@pytest.fixture(scope="module", params=cases())
def case(request, tmp_path_factory):
    env_id, keywords = request.param
    if ENVS[env_id].corpus is None:
        keywords = own_keywords(ENVS[env_id].family, tmp_path_factory.mktemp("own"))
    if env_id == "Simplify-News-v0":
        from spmdp_agents.preparation import prepare

        prepare(env_id)
    return env_id, keywords


@pytest.fixture
def make(case):
    return lambda **more: gym.make(case[0], **case[1] | more)


@pytest.fixture(scope="module")
def vector_pair(case):
    envs = gym.make_vec(case[0], 4, autoreset_mode=AutoresetMode.DISABLED, **case[1])
    return envs, copy.deepcopy(envs)


def shortest(env):
    """The index of a short example, so that whole episodes are quick."""
    inputs = env.unwrapped.examples.inputs[:30]
    return min(range(len(inputs)), key=lambda index: len(pickle.dumps(inputs[index])))


def walk(env, seed=0):
    """(observation, action, reward, info) for each step of a random episode."""
    observation, _ = env.reset(seed=seed, options={"index": shortest(env)})
    env.action_space.seed(seed)
    done = False
    while not done:
        action = env.action_space.sample()
        following, reward, done, truncated, info = env.step(action)
        assert truncated is False
        assert (len(following) == 0) == done
        yield observation, action, reward, info
        observation = following


def test_check_env_passes_with_no_warning(make):
    env = make().unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)


def test_masks_actions_and_samples_agree(make):
    env = make()
    mask = None
    for observation, action, _, info in walk(env):
        assert isinstance(observation, Candidates)
        assert observation in env.observation_space
        assert action in observation
        assert not info["illegal_action"]
        assert (np.diff(observation.actions) > 0).all()
        assert mask is None or np.flatnonzero(mask).tolist() == list(observation)
        assert info["action_mask"] is not mask
        mask = info["action_mask"]
        assert mask.dtype == np.int8 and mask.any()
        assert env.unwrapped.action_masks().tolist() == mask.astype(bool).tolist()


def test_rewards_follow_the_loss(make):
    env = make()
    env.reset(options={"index": shortest(env)})
    initial = env.unwrapped.live_batch.loss[0]
    steps = list(walk(env))
    final = steps[-1][3]["loss"]
    assert sum(reward for _, _, reward, _ in steps) == pytest.approx(initial - final)
    rewards = [reward for _, _, reward, _ in walk(make(reward="per-episode"))]
    assert rewards == [0] * (len(steps) - 1) + [pytest.approx(-final)]


def test_observations_are_snapshots_whose_three_forms_agree(make):
    env = make()
    theta = np.random.default_rng(0).random(env.unwrapped.n_features, np.float32)
    seen = [(each, pickle.dumps(each)) for each, _, _, _ in walk(env)]
    for observation, pickled in seen[:: 1 + len(seen) // 4]:
        assert (pickle.loads(pickled) == observation) is True
        assert len(pickled) < 10_000 + 2 * sum(
            array.nbytes for array in observation.factors
        ) + 4 * len(observation)
        scores = observation.scores(theta)
        np.testing.assert_allclose(observation.to_csr() @ theta, scores, rtol=1e-4, atol=1e-4)
        last = observation[observation.actions[-1]]
        assert sum(theta[k] * v for k, v in last.items()) == pytest.approx(scores[-1], 1e-4, 1e-4)


def test_names_describe_the_observations_ids(make):
    env = make()
    observation, _ = env.reset(seed=0)
    observation = env.step(observation.actions[-1])[0] or env.reset(seed=0)[0]
    for action in list(observation)[:: 1 + len(observation) // 3]:
        summed = {}
        for _, feature, value in env.unwrapped.live_batch.describe(0, action):
            summed[feature] = summed.get(feature, 0) + value
        assert summed == pytest.approx(observation[action])
        assert env.unwrapped.action_name(action)
        assert rebuilt(observation).named_features(0, action) == env.unwrapped.named_features(
            action
        )


def test_the_gold_output_never_shows_in_an_observation(make):
    env = make()
    problem, x = env.unwrapped.problem, env.unwrapped.examples.inputs[shortest(env)]
    blind = problem.batch(problem.encode(Examples([x])), 1)
    blind.start([0], [0])
    for observation, action, _, _ in walk(env):
        assert blind.candidates()[0] == observation
        blind.step([action])


def test_splits_share_their_spaces(make):
    train = make()
    for split in ("dev", "test"):
        other = make(split=split)
        assert other.observation_space == train.observation_space
        assert other.action_space == train.action_space


def test_another_split_plays_its_own_examples_in_this_envs_vocabulary(make):
    env, test = make().unwrapped, make(split="test")
    before, _ = env.reset(seed=0)
    other = env.for_split("test")
    for ours, theirs in zip(walk(other), walk(test), strict=True):
        assert ours[:3] == theirs[:3]
    assert (other.spec.kwargs["split"], other.n_examples) == ("test", test.unwrapped.n_examples)
    assert env.restore_state(env.clone_state()) == before
    fit = make(split="fit").unwrapped
    assert all(each[0] in fit.observation_space for each in walk(fit.for_split("dev")))


def test_copies_and_restored_states_go_on_alike(make):
    env = make().unwrapped
    env.reset(seed=1)
    state = env.clone_state()
    observation = env.step(env.action_space.legal[-1])[0]
    if observation:
        state = env.clone_state()
    observation = env.restore_state(state)
    action = observation.actions[0]
    twins = [pickle.loads(pickle.dumps(env)), copy.deepcopy(env)]
    expected = env.step(action)[:3]
    assert env.restore_state(pickle.loads(pickle.dumps(state))) == observation
    for twin in [*twins, env]:
        assert twin.step(action)[:3] == expected


def test_forks_are_independent_and_keyed_by_state(make):
    batch = make().unwrapped.batch(2)
    batch.start([1], [0])
    while len(before := batch.candidates()[1]) == 1:
        batch.step([-1, before.actions[0]])
    fork = batch.fork([1, 1, 1, 0])
    assert fork.candidates()[2] == before
    fork.step([before.actions[0], before.actions[0], before.actions[-1], -1])
    first, same, other, _ = fork.keys().tolist()
    assert first == same != other
    assert batch.candidates()[1] == before


@settings(max_examples=4)
@given(
    before=st.integers(0, 8),
    sources=st.lists(st.integers(0, 3), min_size=4, max_size=4),
    seed=st.integers(0, 99),
)
def test_a_forked_slot_plays_as_its_source_would(vector_pair, before, sources, seed):
    (plain, forked), rng = vector_pair, np.random.default_rng(seed)
    index = rng.integers(min(plain.n_examples, 30), size=4)

    def at_random(states):
        return states.argmax(rng.random(len(states.actions))).actions

    states, _ = plain.reset(options={"index": index})
    forked.reset(options={"index": index})
    for _ in range(before):
        if len(states.actions):
            forked.step(actions := at_random(states))
            states = plain.step(actions)[0]
    copies = forked.fork(sources)
    for _ in range(40):
        assert list(copies) == [states[source] for source in sources]
        if not len(copies.actions):
            break
        states, *outcome, info = plain.step(actions := at_random(states))
        copies, *copied, copied_info = forked.step(actions[sources])
        assert np.array_equal(copied, np.array(outcome)[:, sources])
        assert copied_info["index"].tolist() == info["index"][sources].tolist()
    outputs = [plain.live_batch.output(source) for source in sources]
    assert repr([forked.live_batch.output(slot) for slot in range(4)]) == repr(outputs)


def test_a_step_outside_the_space_or_after_the_end_raises(make):
    env = make()
    env.reset(seed=0)
    for action in (-1, env.action_space.n, 0.5):
        with pytest.raises(InputError):
            env.step(action)
    list(walk(env))
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_native_vector_env_equals_the_single_env(case, make, mode):
    env = make()
    vector = gym.make_vec(case[0], 3, autoreset_mode=mode, **case[1])
    observations, _ = vector.reset(seed=0, options={"index": shortest(env)})
    assert observations in vector.observation_space
    for step, (observation, action, reward, info) in enumerate(walk(env)):
        assert observations[1] == observation, step
        actions = vector.action_space.sample()
        actions[1] = action
        observations, rewards, terminated, _, infos = vector.step(actions)
        assert rewards[1] == pytest.approx(reward)
        assert terminated[1] == ("loss" in info)
        assert not infos["illegal_action"].any()
    if mode is AutoresetMode.SAME_STEP:
        assert len(infos["final_obs"][1]) == 0
        assert infos["final_info"]["prediction"][1] == info["prediction"]
    else:
        assert infos["prediction"][1] == info["prediction"]
        assert len(observations[1]) == 0
        observations, rewards, _, _, infos = vector.step(vector.action_space.sample())
        assert rewards[1] == 0
    assert np.flatnonzero(infos["action_mask"][1]).tolist() == list(observations[1]) != []


def test_gymnasiums_own_vector_env_works_from_the_masks(case):
    vector = gym.make_vec(case[0], 2, vectorization_mode="sync", **case[1])
    _, info = vector.reset(seed=0)
    for _ in range(30):
        observations, _, _, _, info = vector.step(info["action_mask"].argmax(axis=1))
        assert not np.any(info.get("illegal_action", False))
    assert all(isinstance(each, Candidates) for each in observations)


def test_statistics_and_video_are_recorded(make, tmp_path):
    env = make(render_mode="rgb_array")
    env = RecordVideo(RecordEpisodeStatistics(env), str(tmp_path / "video"), video_length=4)
    steps = list(walk(env))
    env.close()
    assert steps[-1][3]["episode"]["l"] == len(steps)
    assert [path.suffix for path in (tmp_path / "video").iterdir()] == [".mp4"]


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_the_view_changes_with_the_state(make, mode):
    env = make(render_mode=mode)
    env.reset(options={"index": shortest(env)})
    first = env.render()
    list(walk(env))
    assert np.shape(first) == np.shape(env.render())
    assert not np.array_equal(first, env.render())


def test_the_spec_is_plain_data(case):
    spec = gym.spec(case[0])
    assert dataclasses.asdict(type(spec).from_json(spec.to_json())) == dataclasses.asdict(spec)
