import io

import gymnasium as gym
import pytest
from spmdp_agents import Oracle, state_space
from spmdp_agents.teaching.episode import Episode
from spmdp_agents.teaching.state_space import explore

from spmdp_gym import InputError, TaskEnv
from tests.own_tasks import MARKUP, Copy, GuidedCopy, copies


def tiny(order):
    return gym.make("SeqLabel-v1", train=[(["a", "b", "c"], ["X", "Y", "Y"])], order=order)


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


@pytest.mark.parametrize(
    ("order", "n_states", "n_moves"), [("left-to-right", 1 + 2 + 4 + 8, 14), ("free", 3**3, 54)]
)
def test_every_state_is_found_once(order, n_states, n_moves):
    states = explore(Episode.of(tiny(order), 0), 100)
    assert (len(states), sum(len(state.moves) for state in states)) == (n_states, n_moves)
    assert sorted(state.loss for state in states if not state.moves) == [0, 1, 1, 1, 2, 2, 2, 3]


def test_the_policys_path_is_marked_with_its_rewards():
    def marked(policy):
        return [
            text for text in texts(state_space(tiny("left-to-right"), 0, policy)) if "=" in text
        ]

    assert marked(Oracle()) == ["X  (r = 1)", "Y  (r = 1)", "Y  (r = 1)"]
    assert marked(lambda observation: 0) == ["X  (r = 1)", "X  (r = 0)", "X  (r = 0)"]
    assert marked(None) == []


def test_markup_is_drawn_as_it_is():
    figure = state_space(TaskEnv(GuidedCopy(), copies(MARKUP[-2:]), max_actions=2), 0, Oracle())
    figure.savefig(io.BytesIO())  # Read as mathematics, it would not parse.
    assert MARKUP[-1] in texts(figure)


class Waits(Copy):
    def apply(self, x, y, action):
        return y


@pytest.mark.parametrize(
    ("task", "word", "policy", "message"),
    [
        (Copy, "abcde", None, "more than 150 states"),
        (Waits, "ab", lambda observation: 0, "never end"),
        (Copy, "ab", lambda observation: 4, "not a legal action"),
        (Copy, "ab", "sarsa", "an agent or a function"),
    ],
)
def test_what_cannot_be_drawn_is_refused(task, word, policy, message):
    with pytest.raises(InputError, match=message):
        state_space(TaskEnv(task(), copies(word), max_actions=5), 0, policy)
