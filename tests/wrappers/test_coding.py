import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.wrappers import TileCoding
from spmdp_gym.wrappers.coding import coder_for

UNIT = spaces.Box(0, 1, (1,))
RAM = spaces.Box(0, 255, (128,), np.uint8)
SPACES = [
    spaces.Discrete(4, start=-2),
    spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 0], [-1, 7]]),
    spaces.MultiBinary(12),
    spaces.Tuple([spaces.Discrete(32), spaces.Discrete(11), spaces.Discrete(2)]),
    spaces.Box(-np.inf, np.inf, (3,)),
    spaces.Box(0, np.inf, ()),
    spaces.Box(-5, 5, (4, 5), np.int32),
    spaces.Dict({"where": UNIT, "what": spaces.Discrete(3), "memory": RAM}),
    RAM,
]


def rows(coder, observation):
    return set(coder(observation)[0].tolist())


@pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)
def test_default_rows_are_distinct_in_range_and_tell_observations_apart(space):
    coder = coder_for(space, None)
    space.seed(0)
    found = [coder(space.sample())[0].tolist() for _ in range(50)]
    assert all(len(set(each)) == len(found[0]) for each in found)
    assert 0 <= np.min(found) <= np.max(found) < coder.n_rows
    assert len(set(map(tuple, found))) >= 4


@pytest.mark.parametrize(("other", "shared"), [(0.02, 4), (0.07, 3), (0.13, 2), (0.26, 0)])
def test_nearer_values_share_more_tiles(other, shared):
    coder = coder_for(UNIT, TileCoding(tilings=4, tiles=4))  # An edge at every sixteenth.
    assert len(rows(coder, [0.01]) & rows(coder, [other])) == shared


def test_joint_cells_tell_apart_what_single_numbers_cannot():
    coder = coder_for(spaces.Box(0, 1, (2,)), TileCoding(tilings=2))
    same, crossed = ([rows(coder, x) for x in xs] for xs in ([[0, 0], [1, 1]], [[0, 1], [1, 0]]))
    assert len(set.union(*same) ^ set.union(*crossed)) == 4 * 2


def test_given_bounds_replace_the_spaces_and_clip():
    coder = coder_for(spaces.Box(-np.inf, np.inf, (1,)), TileCoding(low=100, high=[200]))
    assert rows(coder, [-5]) == rows(coder, [100]) != rows(coder, [120])
    assert rows(coder, [np.inf]) == rows(coder, [200]) != rows(coder, [180])


@given(st.lists(st.floats(allow_nan=False, width=32), min_size=3, max_size=3))
def test_any_numbers_give_rows_that_a_kernel_can_trust(numbers):
    low, high = np.float32([-np.inf, 2, -1]), np.float32([np.inf, 2, 1])
    coder = coder_for(spaces.Box(low, high), None)
    assert rows(coder, numbers) <= set(range(coder.n_rows))


def test_a_byte_has_a_row_for_its_value_and_one_for_its_sixteen():
    coder, ram = coder_for(RAM, None), np.zeros(128, np.uint8)
    before = rows(coder, ram)
    for value, new in [(15, 1), (16, 2), (255, 2)]:
        ram[127] = value
        assert len(rows(coder, ram) - before) == new


def test_a_function_gives_names_or_numbers():
    listed = coder_for(UNIT, lambda x: [x[0], 0, 2])([0.5])
    assert [each.tolist() for each in listed] == [[0, 2], [0.5, 2]]
    named = coder_for(UNIT, lambda x: {"bias": 1, f"x={x[0]}": 3})
    assert named([0])[1].tolist() == [1, 3]
    assert len(rows(named, [0]) & rows(named, [1])) == 1


@pytest.mark.parametrize("given", [None, 3, "ab", [[1]], [np.nan], {"a": "b"}, {1: 1}, {"a"}])
def test_a_function_that_gives_anything_else_is_refused(given):
    with pytest.raises(InputError, match="features must give"):
        coder_for(UNIT, lambda _: given)([0])


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: TileCoding(tiles=0), "tiles must be at least 1"),
        (lambda: coder_for(UNIT, TileCoding(low=[0, 0])), "low must be"),
        (lambda: coder_for(UNIT, TileCoding(low=2)), "above its high"),
        (lambda: coder_for(spaces.Box(0, 255, (210, 160, 3), np.uint8), None), "obs_type='ram'"),
        (lambda: coder_for(spaces.Text(5), None), "no default features"),
        (lambda: coder_for(UNIT, None)([np.nan]), "NaN"),
        (lambda: coder_for(UNIT, None)([0, 0]), "2 numbers"),
        (lambda: coder_for(spaces.Discrete(3), None)(3), "not in Discrete"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()
