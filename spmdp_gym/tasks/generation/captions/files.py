"""Captioning reads lines of a picture's path, a tab and its caption, and writes such lines."""

from pathlib import Path

from ....core.problem import Examples, Problem
from ....data.files import source_name
from ....data.pictures import pictures_in, read_captioned, read_picture
from ....errors import InputError, printable
from ....task_files import Job
from .problem import captioned


def read(problem: Problem | None, path: Path, encoding: str | None) -> Examples:
    """The pictures that a file lists, with their captions."""
    return captioned(read_captioned(path, encoding), source_name(path))


def convert(problem: Problem, job: Job) -> None:
    """Write a line for each picture: its file's name, a tab, and its caption."""
    names, pictures, paths = [], [], pictures_in(job.source)
    job.outputs.reads(*paths)
    job.outputs.claim(job.target)
    for path in paths:
        try:
            pictures.append(read_picture(path))
            names.append(printable(path.name))
        except InputError as error:
            job.report(error)
    if pictures:
        lines = zip(names, job.predict(pictures), strict=True)
        job.write("".join(f"{name}\t{printable(caption)}\n" for name, caption in lines))
