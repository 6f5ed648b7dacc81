"""The lessons' notebooks: reads them, fills in their solutions, and makes a course's handout.

    python -m tools.lessons FOLDER [--source WHERE]

FOLDER gets `students/`, with the notebooks, and `solutions/`, with the same notebooks solved.
WHERE is what each notebook's install cell installs: a wheel's URL or path, or git+URL.
"""

import argparse
import json
import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode

FOLDER = Path(__file__).resolve().parent.parent / "lessons"

_CHECK = re.compile(r'^check_exercise\(\s*"(\d+\.\d+)"', re.MULTILINE)
_SOLUTION = re.compile(r"^## (\S+) .*?^```python\n(.*?)\n```\n(.*?)(?=^## |\Z)", re.M | re.S)
_UNSET = 'SOURCE = ""'


def number(path: Path) -> int:
    """A lesson's place in the course, which starts its file's name."""
    return int(path.name.partition("_")[0])


LESSONS = sorted(FOLDER.glob("*.ipynb"), key=number)


def read(path: Path, source: str = "") -> NotebookNode:
    """A lesson whose install cell installs from `source`."""
    notebook, line = nbformat.read(path, 4), f"SOURCE = {json.dumps(source, ensure_ascii=False)}"
    for cell in filter(installs, notebook.cells):
        cell.source = cell.source.replace(_UNSET, line)
    return notebook


def installs(cell: NotebookNode) -> bool:
    """Whether this is the cell that installs the package. It follows the title and the goals."""
    return "install" in cell.metadata.get("tags", ())


def exercise_of(cell: NotebookNode) -> str | None:
    """The number of the exercise that a cell checks."""
    found = _CHECK.search(cell.source) if cell.cell_type == "code" else None
    return found[1] if found else None


def solutions(path: Path) -> dict[str, tuple[str, str]]:
    """The code and the explanation for each exercise of a lesson."""
    text = (FOLDER / "solutions" / f"{path.stem}.md").read_text("utf-8")
    return {exercise: (code, why.strip()) for exercise, code, why in _SOLUTION.findall(text)}


def solved(path: Path, source: str = "") -> NotebookNode:
    """A lesson with a solution and its explanation in place of each exercise's cell."""
    notebook, answers, cells = read(path, source), solutions(path), []
    for cell in notebook.cells:
        cells.append(cell)
        if exercise := exercise_of(cell):
            cell.source, why = answers[exercise]
            cells.append(nbformat.v4.new_markdown_cell(why, id=f"{cell.id}-why"))
    notebook.cells = cells
    return notebook


def write_handout(folder: Path, source: str) -> None:
    """Write every lesson twice. Files that are there already are replaced."""
    for name, make in (("students", read), ("solutions", solved)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for path in LESSONS:
            nbformat.write(make(path, source), folder / name / path.name)


def main() -> None:
    """Make the handout."""
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--source", default="")
    given = parser.parse_args()
    write_handout(given.folder, given.source)
    print(f"Wrote {len(LESSONS)} lessons to {given.folder}. Hand out students/ alone.")


if __name__ == "__main__":
    main()
