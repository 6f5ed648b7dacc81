"""Runs the lesson notebooks. At full size, what their text says of the results must hold."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).parent.parent / "lessons").glob("*.ipynb"))

CLAIMS = {
    "1": "assert accuracy['random'] < 6 and accuracy['SARSA'] > 80",
    "2": "assert evaluate(greedy(weights[0.0]), test)['accuracy'] > max(75, accuracy + 5)",
    "3": """
assert accuracy['per-decision', 0] > accuracy['per-decision', 1] + 3
assert accuracy['per-episode', 1] > accuracy['per-episode', 0] + 30""",
    "4": "assert min(scores[2]) > max(scores[0] + scores[1]) + 2",
    "5": """
assert min(losses['reference', each] for each in ('reference', 'mixture', 'learned')) >= 8
assert [losses['learned', each] for each in ('reference', 'mixture', 'learned')] == [7, 1, 1]""",
    "6": """
taught = scores['greedy-structure (reads gold)'], scores['DAgger, imitating greedy-structure']
assert scores['SARSA'] > max(taught) + 5 and max(ties) > 3 and max(found) > found[0]""",
}

each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def run(path, folder, monkeypatch, claims=""):
    monkeypatch.setenv("SPMDP_GYM_DATA", str(folder))  # No corpus is there.
    monkeypatch.setenv("IPYTHONDIR", str(folder))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    NotebookClient(notebook, resources={"metadata": {"path": str(folder)}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]


def test_there_are_six_lessons_each_with_an_exercise_and_no_stored_output():
    assert [path.name[0] for path in LESSONS] == list(CLAIMS)
    for path in LESSONS:
        cells = nbformat.read(path, 4).cells
        assert any("## Exercise" in cell.source for cell in cells)
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@each_lesson
def test_a_lesson_runs_at_small_size(path, tmp_path, monkeypatch):
    monkeypatch.setenv("SPMDP_SMALL_LESSONS", "1")
    run(path, tmp_path, monkeypatch)


@pytest.mark.full
@each_lesson
def test_a_whole_lesson_shows_what_it_says(path, tmp_path, monkeypatch):
    monkeypatch.delenv("SPMDP_SMALL_LESSONS", raising=False)
    run(path, tmp_path, monkeypatch, CLAIMS[path.name[0]])
