from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.env import TreeTransformEnv


def test_a_long_document_shows_the_current_leaf_and_the_newest_with_its_ancestors():
    lines = [f"line {number} \x1b[31m" for number in range(60)]
    target = Tree("book", (Tree("part", tuple(Tree("p", (line,)) for line in lines)),))
    env = TreeTransformEnv(train=[(lines, target)], render_mode="ansi")
    env.reset()
    pictures = [env.problem.draw(*env.current())]
    for _ in range(40):
        env.step(int(env.oracle_costs().argmin()))
    text = env.render()
    assert "leaf 41 of 60" in text and "> line 40" in text and "*     p: line 39" in text
    assert "book" in text and "part" in text and "line 5 " not in text
    assert len(text.splitlines()) == 21 and "\x1b" not in text
    pictures.append(env.problem.draw(*env.current()))
    assert pictures[0].shape == pictures[1].shape and (pictures[0] != pictures[1]).any()
