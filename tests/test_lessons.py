"""Runs the lessons with their exercises. At full size, what their text says must hold."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from tests.lesson_claims import CLAIMS, TERMS
from tests.lesson_variants import MISTAKES, SMALL
from tools import lesson_pages, lessons, surface
from tools.lessons import LESSONS

SEEDS = (0, 10, 20)  # Ten apart, since a lesson may also use the nine seeds after its own.
SPOIL = "spoil = lambda changes, number, **answers: check_exercise(number, **answers | changes)"

each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def sources(path, kind):
    """The text of a solved lesson's cells of one kind."""
    return "\n".join(cell.source for cell in lessons.solved(path).cells if cell.cell_type == kind)


def run(path, replacements, claims):
    """Each exercise is run untouched, then solved, and then with each of its mistakes.

    Gives the sentences of `claims` that do not hold afterwards.
    """
    notebook, solutions = lessons.read(path), lessons.solutions(path)
    lesson, tried = notebook.cells, []
    notebook.cells = [new_code_cell(SPOIL)]
    for cell in lesson:
        notebook.cells.append(cell)
        if exercise := lessons.exercise_of(cell):
            solution = new_code_cell(solutions[exercise][0])
            call = solution.source.rpartition("check_exercise(")[2]
            wrong = [new_code_cell(f"spoil(dict({each}), {call}") for each in MISTAKES[exercise]]
            notebook.cells += [solution, *wrong]
            tried += [(solution, "correct"), *((each, "not yet") for each in [cell, *wrong])]
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for old, new in replacements.items():
        assert any(old in cell.source for cell in code), f"{path.name} no longer has {old!r}."
        for cell in code:
            cell.source = cell.source.replace(old, new)
    asked = {sentence: new_code_cell(f"bool({test})") for sentence, test in claims.items()}
    notebook.cells += [new_code_cell(TERMS), *asked.values()]
    lesson_pages.run(notebook)
    for cell, wanted in tried:
        assert re.match(rf"Exercise {lessons.number(path)}\.\d: {wanted}\. ", value(cell)), cell
    outputs = [output for cell in lesson for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]
    assert lesson[1].outputs == [], "The package is there, so the install cell does nothing."
    notebook.cells = lesson
    page = lesson_pages.page(notebook, path)
    assert page.parts and "pip" not in page.markdown
    return [sentence for sentence, cell in asked.items() if value(cell) != "True"]


def value(cell):
    return cell.outputs[-1].data["text/plain"]


@each_lesson
def test_a_lesson_runs_at_small_size_and_only_solutions_pass_its_checks(path):
    run(path, SMALL[lessons.number(path)], {})


@pytest.mark.full
@pytest.mark.parametrize("seed", SEEDS)
@each_lesson
def test_a_whole_lesson_shows_what_it_says(path, seed):
    assert run(path, {"SEED = 0": f"SEED = {seed}"}, CLAIMS[lessons.number(path)]) == []


@each_lesson
def test_every_claim_quotes_its_lesson(path):
    prose = " ".join(sources(path, "markdown").split())
    assert [quote for quote in CLAIMS[lessons.number(path)] if quote not in prose] == []


@each_lesson
def test_a_lesson_has_goals_three_exercises_a_recap_and_no_stored_output(path):
    cells, number = lessons.read(path).cells, lessons.number(path)
    assert LESSONS[number - 1] == path
    assert re.match(rf"# {number}\. .*\n\nAfter this lesson you will be able to:", cells[0].source)
    assert list(filter(lessons.installs, cells)) == [cells[1]]
    assert cells[1].source.startswith(lessons.read(LESSONS[0]).cells[1].source)
    assert cells[-1].source.startswith("## Recap\n")
    exercises = [f"{number}.{k}" for k in (1, 2, 3)]
    assert list(filter(None, map(lessons.exercise_of, cells))) == exercises
    assert list(lessons.solutions(path)) == exercises
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    assert not re.search(r"SMALL|environ\b", sources(path, "code"))


@each_lesson
def test_a_lesson_uses_only_the_public_members_of_an_env(path):
    used = set(re.findall(r"\.unwrapped\.(\w+)", sources(path, "code")))
    assert used and used <= {*surface.MEMBERS["spmdp_gym.TaskEnv"].split(), "fork"}


def test_the_handout_sets_the_source_everywhere_and_keeps_the_solutions_apart(tmp_path):
    source = 'git+file:///courses/"RL" \\1'
    lessons.write_handout(tmp_path, source)
    for path in LESSONS:
        given, solved = (
            nbformat.read(tmp_path / d / path.name, 4) for d in ("students", "solutions")
        )
        for notebook in (given, solved):
            nbformat.validate(notebook)
            assert ast.parse(notebook.cells[1].source).body[0].value.value == source
        for code, _ in lessons.solutions(path).values():
            assert code in [cell.source for cell in solved.cells]
            assert code not in [cell.source for cell in given.cells]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Runs an install cell as if some packages were missing. Gives what it asked pip to install."""
    monkeypatch.chdir(tmp_path)

    def run(source="", status=0, lesson=1, missing=("spmdp_gym", "torch")):
        asked = []

        def pip(command, **_):
            assert command[:5] == [sys.executable, "-m", "pip", "install", "-q"]
            asked.extend(map(str, command[5:]))
            return subprocess.CompletedProcess(command, status, "", "pip's own words")

        code = lessons.read(LESSONS[lesson - 1], source).cells[1].source
        with monkeypatch.context() as patch:
            patch.setattr("importlib.util.find_spec", lambda name: name not in missing)
            patch.setattr("subprocess.run", pip)
            exec(code, {})
        return asked

    return run


def test_a_lesson_installs_from_the_source_or_else_from_a_wheel_beside_it(installed):
    with pytest.raises(RuntimeError, match="Upload the spmdp_gym wheel"):
        installed()
    Path(wheel := "spmdp_gym-0.1.0-py3-none-any.whl").touch()
    assert installed() == [wheel, "ipywidgets"]
    assert installed("git+file:///course") == ["git+file:///course", "ipywidgets"]
    with pytest.raises(RuntimeError, match="pip's own words"):
        installed(status=1)


def test_the_last_lesson_installs_torch_only_if_it_is_missing(installed):
    assert installed("course.whl", lesson=10) == ["course.whl", "ipywidgets", "torch"]
    assert installed("course.whl", lesson=10, missing=["spmdp_gym"]) == ["course.whl", "ipywidgets"]
    assert installed(lesson=10, missing=["torch"]) == ["torch"]
