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


def input_column(document, target, steps):
    env = TreeTransformEnv(train=[(document, target)], render_mode="ansi")
    env.reset()
    for _ in range(steps):
        env.step(int(env.oracle_costs().argmin()))
    scene = env.problem.scene(*env.current())
    return [tuple(line) for line in scene.columns[0][1]], scene.key


def test_the_input_shows_its_nesting_and_wrappers_share_a_line():
    document = "<a><n>menu</n><b><c>one <i>two</i></c></b><d><e>three</e></d></a>"
    lines, key = input_column(document, "<r><p>one</p><p>two</p><p>three</p></r>", 2)
    assert lines == [
        (0, "a", "", "around"),
        (1, "n", "menu", "faint"),
        (1, "b > c", "", "around"),
        (2, "", "one", ""),
        (2, "i", "two", "focus"),
        (1, "d > e", "three", ""),
    ]
    assert key[0][1] == "The leaf is in a > b > c > i"


def test_a_deep_input_keeps_its_root_and_the_leafs_nearest_ancestors_in_view():
    document = "".join(f"<e{k}><t>text {k}</t>" for k in range(60))
    document += "".join(f"</e{k}>" for k in reversed(range(60)))
    lines, _ = input_column(document, "<r><p>text 50</p></r>", 50)
    labels = [label for _, label, _, _ in lines]
    assert len(lines) <= 20 and labels[0] == "e0" and "levels" in lines[1][2]
    assert {f"e{k}" for k in range(45, 51)} <= set(labels)
    ((depth, _, text, _),) = [line for line in lines if line[3] == "focus"]
    assert text == "text 50" and depth < 12
