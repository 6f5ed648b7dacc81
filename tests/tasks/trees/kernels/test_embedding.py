from hypothesis import given, settings
from hypothesis import strategies as st
from spmdp_agents import evaluate
from spmdp_agents.baselines.policies import GreedyStructure, Oracle

from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.env import TreeTransformEnv


def children(nodes):
    return st.lists(nodes, min_size=1, max_size=3).map(tuple)


NODES = st.recursive(
    st.just("text"),
    lambda nodes: st.builds(Tree, st.sampled_from("ab"), children(nodes)),
    max_leaves=5,
)


@settings(max_examples=40)
@given(children(NODES), st.randoms())
def test_the_oracle_rebuilds_any_tree_from_its_shuffled_leaves_and_clutter(nodes, random):
    numbers = iter(range(100))
    target = Tree("r", nodes).with_texts(lambda _: [f"<{next(numbers)}>"])
    lines = [*target.texts(), "menu", "footer"]
    random.shuffle(lines)
    env = TreeTransformEnv(train=[(lines, target)])  # The inferred bounds must be enough.
    assert evaluate(Oracle().learn(env), env)["f_structure"] == 100


def test_it_solves_listings_where_the_greedy_policy_does_not():
    env = TreeTransformEnv("Listings", oracle="embedding")
    assert evaluate(Oracle().learn(env), env)["f_structure"] > 99.5
    assert evaluate(GreedyStructure().learn(env), env)["f_structure"] < 90


def free_actions(env):
    return [env.action_name(a) for a, cost in enumerate(env.oracle_costs()) if cost == 0]


def test_a_group_that_a_mistake_opened_is_used_afterwards():
    train = [(["menu", "x", "y"], "<r><g><a>x</a><a>y</a></g></r>")]
    env = TreeTransformEnv(train=train)
    env.reset()
    assert free_actions(env) == ["Skip"]
    env.step(0)
    assert free_actions(env) == ["r[1]/g[1]/+a[2]"]


def test_either_copy_of_a_repeated_text_will_do_but_only_one():
    env = TreeTransformEnv(train=[(["x", "x"], "<r><a>x</a></r>")], align="text")
    env.reset()
    assert free_actions(env) == ["r[1]/+a[1]", "Skip"]
    env.step(1)
    assert free_actions(env) == ["r[1]/+a[1]"]
