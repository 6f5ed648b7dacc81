import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from spmdp_agents import Dagger, Sarsa, evaluate, load

from spmdp_gym import InputError, TaskEnv, check_task
from spmdp_gym.wrappers import DenseObservation, PaddedCandidates
from tests.own_tasks import GuidedCopy, MatrixCopy, copies


def variant(base=MatrixCopy, **members):
    return type("Variant", (base,), members)()


def make(task, *words):
    return TaskEnv(task, copies(*words), max_actions=4)


def codes(self, x, y, actions):
    """It ignores `actions`, and so relies on their order."""
    return [[ord(action), len(y)] for action in self.actions(x, y)]


@pytest.mark.parametrize("all_actions", [None, "abcd", "dbca"])
@pytest.mark.parametrize("listed", [list, tuple, np.array, iter, lambda each: each * 2])
def test_each_row_belongs_to_its_action(all_actions, listed):
    def actions(self, x, y):
        return listed(MatrixCopy.actions(self, x, y))

    def oracle_costs(self, x, y, gold):
        return [ord(action) for action in self.actions(x, y)]

    members = {"all_actions": all_actions, "actions": actions, "oracle_costs": oracle_costs}
    batch = make(variant(feature_matrix=codes, **members), "cab", "d", "bd").batch(4)
    batch.start([0, 1, 3], [0, 1, 2])
    batch.step(batch.candidates().argmax(batch.oracle_costs()).actions)
    states, costs = batch.candidates(), iter(batch.oracle_costs())
    assert [batch.output(slot) for slot in (0, 1, 3)] == [("c",), ("d",), ("d",)]
    for slot, (state, letters) in enumerate(zip(states, ["abc", "", "", "bd"], strict=True)):
        assert {batch.action_name(slot, action) for action in state} == set(letters)
        assert list(state) == sorted(set(state))
        for action, features in state.items():
            code = ord(batch.action_name(slot, action))
            assert features == {0: code, 1: 1} and next(costs) == code - ord(letters[0])
            assert batch.named_features(slot, action) == {"column 0": code, "column 1": 1}


def test_a_task_may_fill_one_array_again_and_again():
    room = np.zeros((4, 1))

    def feature_matrix(self, x, y, actions):
        room[:] = len(x)
        return room[: len(actions)]

    batch = make(variant(feature_matrix=feature_matrix), "a", "bb").batch(2)
    batch.start([0, 1], [0, 1])
    assert [state[0] for state in batch.candidates()] == [{0: 1}, {0: 2}]


def test_a_model_keeps_its_columns(tmp_path):
    env = make(MatrixCopy())
    Dagger().learn(env).save(tmp_path / "model")
    agent = load(tmp_path / "model", task=MatrixCopy())
    assert evaluate(agent, env) == evaluate(agent, env, beam=2) == {"accuracy": 100}
    assert "column 0" in str(agent.explain(env.reset()[0]))
    wider = variant(feature_matrix=lambda self, x, y, actions: np.ones((len(actions), 3)))
    with pytest.raises(InputError, match=r"shape \(2, 3\).* the 2 columns"):
        load(tmp_path / "model", task=wider).predict(["ab"])
    with pytest.raises(InputError, match="lacks: feature_matrix"):
        load(tmp_path / "model", task=GuidedCopy())


@pytest.mark.parametrize("wrap", [DenseObservation, PaddedCandidates])
def test_array_wrappers_tell_the_actions_apart(wrap):
    env = wrap(make(variant(all_actions="abcd"), "ab", "ba"))
    one, other = (env.reset(options={"index": index})[0] for index in (0, 1))
    assert one in env.observation_space
    assert not data_equivalence(one, other)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda m: m[1:], r"gave shape \(2, 2\). It needs a row for each of the 3 actions"),
        (lambda m: m[:1], r"gave shape \(1, 2\)"),  # Which NumPy would broadcast.
        (lambda m: m[:, :1], r"gave shape \(3, 1\).* the 2 columns"),
        (lambda m: m.T, r"gave shape \(2, 3\)"),
        (lambda m: m.ravel(), r"gave shape \(6,\)"),
        (lambda m: m * [[1], [1], [np.nan]], "gave NaN in row 2, column 0"),
        (lambda m: m + np.array([0, np.inf]), "gave an infinite or huge value in row 0, column 1"),
        (lambda m: None, "gave None, which is no array of numbers"),
        (lambda m: m.astype(str), "gave .* no array of numbers"),
        (lambda m: [[1], [1, 2], [3]], "gave .* no array of numbers"),
        (lambda m: m[7], "raised IndexError"),
    ],
)
def test_a_bad_matrix_is_named_with_the_example_and_the_step(spoil, message):
    def feature_matrix(self, x, y, actions):
        matrix = MatrixCopy.feature_matrix(self, x, y, actions)
        return spoil(matrix) if x == "cab" and len(y) == 2 else matrix

    task = variant(feature_matrix=feature_matrix)
    wanted = f"Variant, example 1, step 2: feature_matrix {message}"
    with pytest.raises(InputError, match=wanted):
        Sarsa().learn(make(task), 1)
    with pytest.raises(InputError, match=wanted):
        check_task(task, copies())


def test_bad_named_features_are_placed_too():
    def features(self, x, y, action):
        return {"a": np.nan if x == "bba" and y else 1}

    with pytest.raises(InputError, match=r"Variant, example 2, step 1: .* must be finite"):
        Sarsa().learn(make(variant(GuidedCopy, features=features)), 1)


def test_check_task_finds_rows_that_are_all_alike():
    task = variant(feature_matrix=lambda self, x, y, actions: np.ones((len(actions), 2)))
    with pytest.raises(InputError, match="the same row"):
        check_task(task, copies())
