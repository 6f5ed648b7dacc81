"""The site's page for each lesson: the notebook is run, and shown with its outputs."""

import html
import itertools
import os
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from latex2mathml.converter import convert
from nbclient import NotebookClient
from nbformat import NotebookNode

from . import lessons

# Code comes first, so that a dollar sign in it is not taken for a formula.
_CODE_OR_FORMULA = re.compile(r"`[^`]*`|\$\$(?P<block>.+?)\$\$|\$(?P<inline>[^$]+)\$", re.DOTALL)
_PLACE = re.compile(r"<p>LESSONPART(\d+)X</p>|LESSONPART(\d+)X")
_WIDGET = "application/vnd.jupyter.widget-view+json"
_WIDGET_STATE = "application/vnd.jupyter.widget-state+json"


class LessonPage(NamedTuple):
    """Markdown would spoil formulas and outputs, so it has a numbered place for each of `parts`."""

    markdown: str
    parts: list[str]

    def filled(self, rendered: str) -> str:
        """The HTML that the Markdown gave, with the parts in their places."""
        return _PLACE.sub(lambda place: self.parts[int(place[1] or place[2])], rendered)


def run(notebook: NotebookNode) -> NotebookNode:
    """Fill in the outputs, in an empty folder and with no corpus. An error in a cell is raised."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"SPMDP_GYM_DATA": folder, "IPYTHONDIR": folder}
        env.pop("MPLBACKEND", None)
        client = NotebookClient(notebook, resources={"metadata": {"path": folder}})
        return client.execute(env=env)


def page(notebook: NotebookNode, path: Path) -> LessonPage:
    """The page for the lesson at `path`. It leaves out the cell that installs the package."""
    parts: list[str] = []
    widgets = notebook.metadata.get("widgets", {}).get(_WIDGET_STATE, {}).get("state", {})

    def place(part: str) -> str:
        parts.append(part)
        return f"LESSONPART{len(parts) - 1}X"

    def formula(found: re.Match[str]) -> str:
        kind = found.lastgroup
        return place(convert(found[kind], display=kind)) if kind else found[0]

    blocks = []
    for cell in itertools.filterfalse(lessons.installs, notebook.cells):
        if cell.cell_type == "markdown":
            blocks.append(_CODE_OR_FORMULA.sub(formula, cell.source))
            continue
        blocks.append(f"```python\n{cell.source}\n```")
        # An untouched exercise's verdict would only say that it is untouched.
        if cell.outputs and not lessons.exercise_of(cell):
            shown = "".join(_output(each, widgets) for each in _joined(cell.outputs))
            blocks.append(place(f'<div class="lesson-output">{shown}</div>'))
    title, _, rest = "\n\n".join(blocks).partition("\n")
    download = f"[Download this notebook]({path.name}) to run it and do the exercises."
    return LessonPage(f"{title}\n\n{download}\n{rest}\n", parts)


def _joined(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """A kernel sends printed text in pieces. What goes to stderr, such as progress, is left out."""
    joined: list[NotebookNode] = []
    for output in outputs:
        if output.get("name") == "stdout" and joined and "text" in joined[-1]:
            joined[-1] = NotebookNode(text=joined[-1].text + output.text)
        elif output.get("name") != "stderr":
            joined.append(output)
    return joined


def _output(output: NotebookNode, widgets: dict[str, Any]) -> str:
    data = output.get("data", {})
    if _WIDGET in data:
        picture = _widget(data[_WIDGET]["model_id"], widgets)
        note = "<p><em>These buttons work in the notebook.</em></p>"
        return f'<div class="lesson-widget">{picture}{note}</div>' if picture else ""
    if "image/png" in data:
        source = f"data:image/png;base64,{data['image/png']}"
        return f'<img alt="A figure from the code above" src="{source}">'
    if "text/html" in data:
        return data["text/html"]
    return f"<pre>{html.escape(data.get('text/plain') or output.text)}</pre>"


def _widget(model_id: str, widgets: dict[str, Any]) -> str:
    """How a widget looks. It cannot work without a kernel."""
    model = widgets[model_id.removeprefix("IPY_MODEL_")]
    kind, state = model["model_name"], model["state"]
    if widgets[state["layout"].removeprefix("IPY_MODEL_")]["state"].get("display") == "none":
        return ""
    if kind == "ButtonModel":
        return f"<button disabled>{html.escape(state['description'])}</button>"
    if kind == "HTMLModel":
        return state["value"]
    inside = "".join(_widget(child, widgets) for child in state.get("children", ()))
    return inside and f"<div>{inside}</div>"
