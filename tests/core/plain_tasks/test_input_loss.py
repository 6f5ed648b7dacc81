"""A plain task whose outputs are judged by the input."""

import random

import gymnasium as gym
import pytest
from spmdp_agents import Dagger, Sarsa, evaluate, load, replay

from spmdp_gym import InputError, TaskEnv, check_task, register_task


class Colouring:
    """x lists each node's earlier neighbours. The loss counts the edges within one colour."""

    all_actions = "rgb"

    def initial(self, x):
        return ""

    def actions(self, x, y):
        return self.all_actions if len(y) < len(x) else []

    def apply(self, x, y, colour):
        return y + colour

    def features(self, x, y, colour):
        return {"clashes": sum(y[node] == colour for node in x[len(y)])}

    def input_loss(self, x, y):
        return sum(y[node] == colour for k, colour in enumerate(y) for node in x[k])


def graphs(count, seed=0):
    """Each node has at most two earlier neighbours, so three colours always do."""
    rng = random.Random(seed)
    return [([rng.sample(range(k), min(k, 2)) for k in range(6)], None) for _ in range(count)]


def test_it_is_checked_learned_and_scored_by_its_mean_loss(spmdp, tmp_path, caplog):
    assert check_task(Colouring(), graphs(5)).longest_episode == 6
    assert not caplog.messages
    register_task("Colouring-v0", Colouring(), train=graphs(20), test=graphs(10, seed=1))
    env = gym.make("Colouring-v0")
    test = env.unwrapped.for_split("test")
    assert evaluate(lambda _: 0, test) == {"loss": 9}  # One colour makes every edge clash.
    Sarsa().learn(env, 5).save(tmp_path / "model")
    agent = load(tmp_path / "model", task=Colouring())
    assert evaluate(agent, test) == evaluate(agent, test, beam=2) == {"loss": 0}
    assert agent.predict([[[], [0], [0, 1]]]) == ["rgb"]
    assert replay(agent, test).loss == 0
    code, out, _ = spmdp("train", "Colouring-v0", "--agent", "sarsa", "--json")
    assert code == 0 and '"loss": 0' in out


def test_rewards_are_the_drop_in_the_input_loss_of_the_output():
    class Wrapped(Colouring):
        def initial(self, x):
            return [""]

        def actions(self, x, y):
            return super().actions(x, y[0])

        def apply(self, x, y, colour):
            return [y[0] + colour]

        def features(self, x, y, colour):
            return super().features(x, y[0], colour)

        def output(self, x, y):
            return y[0]

    for task in (Colouring(), Wrapped()):
        check_task(task, graphs(2))
        env = TaskEnv(task, graphs(1))
        env.reset()
        assert [env.step(0)[1] for _ in range(6)] == [0, -1, -2, -2, -2, -2]
        assert evaluate(lambda _: 0, env) == {"loss": 9}


def test_an_oracle_and_metrics_get_the_gold_that_was_given():
    class Hinted(Colouring):
        oracle_is_optimal = False

        def oracle_costs(self, x, y, gold):
            return [colour != gold[len(y)] for colour in self.all_actions]

        def metrics(self, outputs, golds):
            return {"as_hinted": 100 * (outputs == golds)}

    env = TaskEnv(Hinted(), [([[], [0], [0, 1]], "rgb")])
    assert evaluate(Dagger().learn(env), env) == {"as_hinted": 100, "loss": 0}


@pytest.mark.parametrize(
    ("loss", "cause"), [(lambda *_: None, "gave None"), (lambda _, x, y: y[0], "raised IndexError")]
)
def test_an_input_loss_that_fails_is_named(loss, cause):
    task = type("Broken", (Colouring,), {"input_loss": loss})()
    for use in (check_task, lambda *arguments: TaskEnv(*arguments).reset()):
        with pytest.raises(InputError, match=f"Broken.*input_loss.*{cause}"):
            use(task, graphs(2))


def test_bare_inputs_are_told_to_be_pairs():
    with pytest.raises(InputError, match=r"write \(input, None\)"):
        TaskEnv(Colouring(), [x for x, _ in graphs(2)])
