"""Runs the lessons with their exercises. At full size, what their text says must hold."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from tools import lesson_pages, lessons, surface
from tools.lessons import LESSONS

# Each is true of a lesson's variables, once its solutions have run too.
CLAIMS = {
    "1": """
assert accuracy['random'] < 6 and accuracy['SARSA'] > 75 and known == tested and len(known) == 55
assert ''.join(test.unwrapped.examples.golds[index]) == 'ormalization'""",
    "2": """
assert evaluate(greedy(weights[0.0]), dev)['accuracy'] > max(75, accuracy + 5)
assert evaluate(greedy(theta), dev)['accuracy'] > 40 and 1 < first_value < 1.5
# The pictures are the weights, if they explain how Q differs between two first letters.
q = [env.reset(options={'index': k})[0].scores(weights[0.0]) for k in (0, 2)]
ink = [np.array(env.unwrapped.examples.inputs[k][0], float) for k in (0, 2)]
assert np.allclose(pictures @ (ink[0] - ink[1]), q[0] - q[1], atol=1e-4)""",
    "3": """
assert abs((policy(theta + 1e-6 * direction) - pi) @ reward / 1e-6 - pi @ (reward * g)) < 1e-4
assert accuracy['per-decision', 0] > accuracy['per-decision', 1] + 3
assert accuracy['per-episode', 1] > accuracy['per-episode', 0] + 30
assert evaluate(no_baseline, dev)['accuracy'] < 30 and n_letters < 12""",
    "4": """
assert min(scores[2]) > max(scores[0] + scores[1]) + 2
assert context_gain < -2 and by_step[:3].mean() > by_step[-3:].mean() + 0.03""",
    "5": """
assert min(losses['reference', each] for each in ROLL_OUTS) >= 8
assert [losses['learned', each] for each in ROLL_OUTS] == [7, 1, 1]
assert min(mended_losses['reference', each] for each in ROLL_OUTS) >= 8
assert [mended_losses['learned', each] for each in ROLL_OUTS] == [1, 1, 1]
assert 0.5 <= low < high <= 0.7
for taught in ('dagger', 'searn'):
    for rewarded in ('sarsa', 'olpomdp'):
        assert curves[taught][1] > curves[rewarded][1] + 10
        assert curves[taught][-1] < curves[rewarded][-1] + 8""",
    "6": """
greedy = scores['greedy-structure (reads gold)'], scores['DAgger, imitating greedy-structure']
assert scores['SARSA'] > max(greedy) + 5 and max(ties) > 3 and max(found) > found[0]
assert evaluate(myopic, dev)['f_structure'] > greedy[0] - 1
assert min(teacher_score, pupil_score) > 97""",
    "7": """
assert scores['f_structure'][0].min() == 100 and scores['f_structure'][3:].max() < 10
assert max(tuned.values()) < 50 and silent < 10 and heard == 1000
assert repairs['missing'] < 10 and all(output.children == () for output in outputs)
assert scores['parts'].min() > 95 and my_score > 95""",
    "8": """
assert best == 0.003 and max(map(min, spread.values())) < min(map(max, spread.values()))
bandit, sarsa, dagger = found.scores
assert 30 < bandit['mean'] < min(sarsa['mean'], dagger['mean']) and bandit['mean'] < 55""",
}

# Each spoils a solution's answers with a mistake that a student could make.
MISTAKES = {
    "1.1": ["left_to_right=lambda n, k: 2 ** (n + 1) - 1", "any_order=lambda n, k: n**3"],
    "1.2": ["rewards=[0] * 8 + [8]", "rewards=[-1]", "same_best_policy=False"],
    "1.3": ["game=play(test, 1)", "game=(g := play(env), [g.step('a') for _ in range(9)])[0]"],
    "2.1": ["cold=hot", "hot=cold", "cold=(theta, cold)", "why='a'"],
    "2.2": ["target=sarsa_target", "same_at=1"],
    "2.3": ["first_value=0.03", "curve=cold", "why='a'"],
    "3.1": ["true_gradient=lambda k: 1 / k", "mean_estimate=lambda b, n, k: b**n * (k - 1) / k**2"],
    "3.2": ["agent=agent", "agent=Olpomdp(baseline=False)", "why='b'"],
    "3.3": ["agent=no_baseline", "n_letters=27"],
    "4.1": ["agents=agents", "context_gain=context_gain + 1", "free_gain=free_gain + 1"],
    "4.2": ["by_step=by_step[::-1]", "agent=agents['left-to-right', 10]"],
    "4.3": ["fixed_order=lambda n: 26**n", "free_order=lambda n: 26 * n * n"],
    "5.1": ["predicted=0.5", "toll_driver=free_driver", "free_driver=Lols()"],
    "5.2": ["task=Drive()", "still_fails='learned'"],
    "5.3": ["seconds={cell: 1 / time for cell, time in seconds.items()}", "why='b'"],
    "6.1": ["step=2", "reward=-1", "spoiled={'city'}", "episode=None"],
    "6.2": ["agent=sarsa", "choose=lambda c, s: s.argmax()", "choose=lambda c, s: c.argmin()"],
    "6.3": ["pupil=policies['DAgger, imitating greedy-structure']", "teacher_score=76"],
    "7.1": ["right_first=[2 / 3, 0]", "wrong_first=[-1 / 3, 1 / 3]"],
    "7.2": ["loss=missing", "loss=wrong", "loss=lambda *both: missing(*both) + wrong(*both)"],
    "7.3": ["threshold=lambda gain, cost: gain / (gain + cost)"],
    "8.1": ["learner=Explorer()"],
    "8.2": ["learner=Explorer"],
    "8.3": ["overlap=not overlap", "found=both"],
}
SPOIL = "spoil = lambda changes, number, **answers: check_exercise(number, **answers | changes)"

each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def run(path, claims=""):
    """Each exercise is run untouched, then solved, and then with each of its mistakes."""
    notebook, solutions = lessons.read(path), lessons.solutions(path)
    lesson, tried = notebook.cells, []
    notebook.cells = [new_code_cell(SPOIL)]
    for cell in lesson:
        notebook.cells.append(cell)
        if number := lessons.exercise_of(cell):
            solution = new_code_cell(solutions[number][0])
            call = solution.source.rpartition("check_exercise(")[2]
            wrong = [new_code_cell(f"spoil(dict({each}), {call}") for each in MISTAKES[number]]
            notebook.cells += [solution, *wrong]
            tried += [(solution, "correct"), *((each, "not yet") for each in [cell, *wrong])]
    notebook.cells.append(new_code_cell(claims))
    lesson_pages.run(notebook)
    for cell, wanted in tried:
        verdict = cell.outputs[-1].data["text/plain"]
        assert re.match(rf"Exercise {path.name[0]}\.\d: {wanted}\. ", verdict), cell.source
    outputs = [output for cell in lesson for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]
    assert lesson[0].outputs == [], "The package is there, so the first cell does nothing."
    notebook.cells = lesson
    assert lesson_pages.page(notebook, path).parts


@each_lesson
def test_a_lesson_runs_at_small_size_and_only_solutions_pass_its_checks(path, monkeypatch):
    monkeypatch.setenv("SPMDP_SMALL_LESSONS", "1")
    run(path)


@pytest.mark.full
@each_lesson
def test_a_whole_lesson_shows_what_it_says(path, monkeypatch):
    monkeypatch.delenv("SPMDP_SMALL_LESSONS", raising=False)
    run(path, CLAIMS[path.name[0]])


def test_each_lesson_has_the_same_first_cell_three_exercises_and_no_stored_output():
    assert [path.name[0] for path in LESSONS] == list(CLAIMS)
    for path in LESSONS:
        cells, numbers = lessons.read(path).cells, [f"{path.name[0]}.{k}" for k in (1, 2, 3)]
        assert cells[0].source == lessons.read(LESSONS[0]).cells[0].source
        assert list(filter(None, map(lessons.exercise_of, cells))) == numbers
        assert list(lessons.solutions(path)) == numbers
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@each_lesson
def test_a_lesson_uses_only_the_public_members_of_an_env(path):
    code = "\n".join(c.source for c in lessons.solved(path).cells if c.cell_type == "code")
    used = set(re.findall(r"\.unwrapped\.(\w+)", code))
    assert used and used <= set(surface.MEMBERS["spmdp_gym.TaskEnv"].split())


def test_the_handout_sets_the_source_everywhere_and_keeps_the_solutions_apart(tmp_path):
    source = 'git+file:///courses/"RL" \\1'
    lessons.write_handout(tmp_path, source)
    for path in LESSONS:
        given, solved = (
            nbformat.read(tmp_path / d / path.name, 4) for d in ("students", "solutions")
        )
        for notebook in (given, solved):
            nbformat.validate(notebook)
            assert ast.parse(notebook.cells[0].source).body[0].value.value == source
        for code, _ in lessons.solutions(path).values():
            assert code in [cell.source for cell in solved.cells]
            assert code not in [cell.source for cell in given.cells]


@pytest.fixture
def first_cell(tmp_path, monkeypatch):
    """Runs it as if the package were missing, and gives what it asked pip to install."""
    monkeypatch.chdir(tmp_path)

    def run(source="", status=0):
        asked = []

        def pip(command, **_):
            asked.append(list(map(str, command)))
            return subprocess.CompletedProcess(command, status, "", "pip's own words")

        with monkeypatch.context() as patch:
            patch.setattr("importlib.util.find_spec", lambda name: None)
            patch.setattr("subprocess.run", pip)
            exec(lessons.read(LESSONS[0], source).cells[0].source, {})
        (command,) = asked
        assert command[:4] == [sys.executable, "-m", "pip", "install"]
        return command[-2:]

    return run


def test_the_first_cell_installs_from_the_source_or_else_from_a_wheel_beside_it(first_cell):
    with pytest.raises(RuntimeError, match="Upload the spmdp_gym wheel"):
        first_cell()
    Path(wheel := "spmdp_gym-0.1.0-py3-none-any.whl").touch()
    assert first_cell() == [wheel, "ipywidgets"]
    assert first_cell("git+file:///course") == ["git+file:///course", "ipywidgets"]
    with pytest.raises(RuntimeError, match="pip's own words"):
        first_cell(status=1)
