"""Each route from an agent to the gold that it is scored on, and the honest way to plan."""

import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents import (
    Dagger,
    LinearAgent,
    Oracle,
    Sarsa,
    as_agent,
    compare,
    evaluate,
    make_agent,
    replay,
)

from spmdp_gym import InputError, TaskEnv, TextTask
from spmdp_gym.wrappers import TextObservation
from tests.own_data import tagged
from tests.own_tasks import GuidedCopy, copies, example

DATA = {"train": tagged(12), "test": tagged(3, seed=1)}
HIDDEN = "gold outputs, which are hidden"


def make(split="test", **keywords):
    return gym.make("SeqLabel-v1", split=split, **DATA | keywords).unwrapped


def started(env):
    env.reset(seed=0)
    return env


def vector(env):
    return started(gym.make_vec(env.spec, 2))


def test_a_planner_that_tries_actions_in_copies_of_the_env_is_stopped():
    env = make()

    def by_reward(observation):
        return max(observation, key=lambda action: copy.deepcopy(env).step(action)[1])

    observation, _ = env.reset(options={"index": 0})
    while observation:
        observation, _, _, _, info = env.step(by_reward(observation))
    assert info["loss"] == 0  # Outside `evaluate`, it reads the gold.
    with pytest.raises(InputError, match=f"step would tell of the test split's {HIDDEN}"):
        evaluate(by_reward, env)
    assert env.examples.golds and started(env).step(0)  # The error has not left it sealed.


# Each takes an env before any seal, and gives what the agent calls under one.
ROUTES = {
    "step": lambda env: lambda: env.step(0),
    "oracle_costs": lambda env: env.oracle_costs,
    "golds": lambda env: lambda: env.examples.golds,
    "splits": lambda env: lambda: env.splits.test.golds,
    "a copy": lambda env: lambda: copy.deepcopy(env).step(0),
    "a pickle": lambda env: lambda: pickle.loads(pickle.dumps(env)).oracle_costs(),
    "for_split": lambda env: lambda: env.for_split("train").for_split("test").examples.golds,
    "a new env": lambda env: lambda: started(gym.make(env.spec)).step(0),
    "a new vector env": lambda env: lambda: vector(env).step([0, 0]),
    "a sync vector env": lambda env: lambda: gym.make_vec(env.spec, 2, "sync").reset(),
    "a twin": lambda env: lambda twin=started(make()): twin.step(0),  # noqa: B008
    "a vector twin": lambda env: lambda twin=vector(env): twin.step([0, 0]),  # noqa: B008
    "its oracle": lambda env: vector(env).oracle_costs,
    "TextTask.answer": lambda env: lambda task=TextTask(env): task.answer(0),  # noqa: B008
    "TextTask.score": lambda env: lambda task=TextTask(env): task.score(0, "O"),  # noqa: B008
    "the oracle agent": lambda env: partial(
        Oracle().learn(twin := started(make())).act, twin.shown
    ),
    "learning on it": lambda env: lambda: Dagger().learn(env),
    "evaluate": lambda env: lambda: evaluate(Oracle(), env, episodes=1),
    "replay": lambda env: lambda: replay(Oracle(), env),
}


def class_that(in_learn=lambda env: None, in_act=lambda: None, method="act"):
    def learn(self, env, seed):
        in_learn(env)

    def choose(self, given):
        in_act()
        return np.zeros(len(given.actions)) if method == "scores" else 0

    return type("Peeker", (), {"learn": learn, method: choose})


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_is_closed_to_every_kind_of_agent(route):
    env = started(make())
    peek = ROUTES[route](env)
    peek()  # It is open to everyone else.
    policies = [(lambda _: peek(), each) for each in (env, TextObservation(env), vector(env))]
    for method in ("act", "scores", "plan"):
        policies.append(
            (make_agent(class_that(in_act=peek, method=method)).learn(make("train")), env)
        )
    policies.append((as_agent(lambda _: peek(), make("train")), env))
    for policy, scored in policies:
        with pytest.raises(InputError, match=HIDDEN):
            evaluate(policy, scored)
    with pytest.raises(InputError, match=HIDDEN):
        make_agent(class_that(lambda _: peek())).learn(make("train"))


def test_a_linear_learner_and_a_callback_inside_a_learn_are_sealed_too():
    class Linear(LinearAgent):
        def train(self, run, theta):
            return make().examples.golds

    def through_a_callback(env):
        Sarsa().learn(env, 1, callback=lambda _: make().examples.golds)

    for agent in Linear(), make_agent(class_that(through_a_callback)):
        with pytest.raises(InputError, match=HIDDEN):
            agent.learn(make("train"))


@pytest.mark.parametrize(
    ("scored", "dev", "hidden"),
    [
        ("test", None, "test"),
        ("dev", None, "train dev test"),
        ("dev", tagged(2, seed=2), "dev test"),
        ("fit", None, "train fit test"),
        ("train", None, "train fit dev test"),
    ],
)
def test_only_the_splits_that_share_the_scored_examples_are_hidden(scored, dev, hidden):
    env, found = make(scored, dev=dev), []

    def policy(_):
        for name in ("train", "fit", "dev", "test"):
            other = env.for_split(name)
            assert other.examples.inputs and other.for_inputs(other.examples.inputs).reset()
            try:
                assert other.examples.golds
            except InputError:
                found.append(name)
        return 0

    evaluate(policy, env, episodes=1)
    assert set(found) == set(hidden.split())


def test_envs_without_splits_are_told_apart_by_their_examples():
    train, test, twin = (
        TaskEnv(GuidedCopy(), copies(*words), max_actions=3) for words in (["ab"], ["ba"], ["ba"])
    )
    assert evaluate(lambda _: len(train.examples.golds), test) == {"accuracy": 0}
    with pytest.raises(InputError, match=HIDDEN):
        evaluate(lambda _: twin.examples.golds, test)


def test_the_experimenters_own_code_still_reads_gold():
    class Shaped(gym.Wrapper):
        def step(self, action):
            costs.append(self.unwrapped.oracle_costs())
            return self.env.step(action)

    env, costs, scores = make(), [], []
    assert evaluate(Oracle().learn(shaped := Shaped(env)), shaped)["accuracy"] == 100 and costs

    def learn(env):
        scores.append(evaluate(Dagger().learn(env, 1), env.unwrapped.for_split("dev")))

    agent = make_agent(class_that(learn))
    agent.learn(make("fit"), callback=lambda each: scores.append(evaluate(each, env)))
    assert len(scores) >= 2
    make_agent(class_that(lambda env: env.unwrapped.examples.golds)).learn(env)


class Lookahead:
    """Tries each action in a slot of its own, and finishes them all with the first actions."""

    def __init__(self, slots=10):
        self.slots = slots

    def learn(self, env, seed):
        pass

    def plan(self, make_envs):
        envs = make_envs(self.slots)
        states, _ = envs.reset()
        actions = first = np.resize(states[0].actions, self.slots)
        returns = np.zeros(self.slots)
        while len(states.actions):
            states, rewards, *_ = envs.step(actions)
            returns += rewards
            actions = states.argmax(np.zeros(len(states.actions))).actions
        return first[returns.argmax()]

    def weights(self):
        return {}

    def restore(self, weights):
        pass


def test_planning_by_rewards_gains_nothing_where_they_would_be_gold():
    agent = make_agent(Lookahead).learn(make("train"))
    assert evaluate(agent, make()) == evaluate(lambda state: state.actions[0], make())


def test_where_the_input_gives_the_rewards_a_planner_has_them_by_any_route():
    example("travelling_salesman")
    env = gym.make("Salesman10-v0", split="test").unwrapped

    def by_copies(observation):
        def final_loss(action):
            twin = copy.deepcopy(env)
            while "loss" not in (info := twin.step(action)[4]):
                action = 0
            return info["loss"]

        return min(observation, key=final_loss)

    agent = make_agent(Lookahead).learn(env.for_split("train"))
    planned = evaluate(agent, env, episodes=2)
    assert planned == evaluate(by_copies, env, episodes=2)
    assert planned["loss"] < 0.8 * evaluate(lambda _: 0, env, episodes=2)["loss"]
    assert replay(agent, env).loss == evaluate(agent, env, episodes=1)["loss"]
    assert evaluate(agent, gym.wrappers.RecordEpisodeStatistics(env), episodes=2) == planned


TASK_FILE = """
import spmdp_gym
from tests.own_tasks import example

names = example("travelling_salesman")
sizes = {"train": 4, "dev": 2, "test": 2, "max_actions": 6}
spmdp_gym.register_task(
    "Six-v0", names["Salesman"](), generate=lambda rng: names["random_cities"](rng, 6), **sizes
)
"""


def test_a_planner_has_one_score_in_python_in_the_commands_and_in_compare(spmdp, tmp_path):
    (tmp_path / "cities6.py").write_text(TASK_FILE)
    task, own, model = f"{tmp_path}/cities6.py:Six-v0", f"{__file__}:Lookahead", tmp_path / "model"
    assert spmdp("train", task, "--agent", own, "--out", model).code == 0
    agent = make_agent(Lookahead).learn(gym.make("Six-v0"))
    wanted = evaluate(agent, gym.make("Six-v0", split="test"))["loss"]
    assert str(wanted) in spmdp("evaluate", model, "--task", task, "--agent", own, "--json").out
    assert compare(["Six-v0"], [Lookahead], seeds=1, jobs=1).scores[0]["mean"] == wanted
    del gym.registry["Six-v0"]


class Memoriser:
    def learn(self, env, seed):
        self.golds = env.unwrapped.for_split("test").examples.golds

    def act(self, observation):
        return 0


def test_compare_gives_a_learn_no_test_gold():
    found = compare(["SeqLabel-Handwritten-v0"], [Memoriser, "random"], seeds=1, jobs=1)
    assert HIDDEN in str(found.failures)


@pytest.mark.parametrize("given", [None, [], [0.5], [[0]], "O"])
def test_a_plan_must_be_actions(given):
    kind = type("Planner", (Lookahead,), {"plan": lambda self, make_envs: given})
    with pytest.raises(InputError, match=r"Planner\.plan gave"):
        evaluate(make_agent(kind).learn(make("train")), make())


def test_a_plan_is_followed_to_its_end_and_then_made_again():
    starts = []

    class Planner(Lookahead):
        def plan(self, make_envs):
            starts.append(make_envs(1).reset()[0][0])
            return [1, 0]

    env = TaskEnv(GuidedCopy(), copies("bac"), max_actions=3)
    assert make_agent(Planner).learn(env).predict(["bac"]) == [("b", "a", "b")]
    assert starts == [env.reset()[0], [env.step(action)[0] for action in (1, 0)][-1]]


@pytest.mark.parametrize(
    "env_id", ["Diagnostic-Credit-v0", "TreeTransform-Listings-v0", "dense/Diagnostic-Noise-v0"]
)
def test_an_agents_code_may_make_envs_of_any_split(env_id):
    def make_all(*_):
        made.extend([gym.make_vec(env_id, 2), gym.make(env_id, split="test")])

    made = []
    agent = make_agent(class_that(make_all, make_all)).learn(make("train"))
    evaluate(agent, make(), episodes=1)
    assert len(made) > 2


def test_a_scored_policy_may_read_the_prompts():
    env, seen = make(), []
    evaluate(lambda obs: seen.append(TextTask(env).prompts) or obs.actions[0], env, episodes=1)
    assert seen[0] == TextTask(env).prompts
