"""The files of a folder that together are one data set of sentences or texts."""

from pathlib import Path

from ...errors import InputError, notice
from ..files import unpacked_suffix

_ANNOTATIONS = {".jsonl", ".ndjson", ".json", ".ann"}
_OTHER_DATA = {".conll", ".conllu", ".conllup", ".csv", ".tsv", ".txt", ".iob", ".bio", ".bmes"}
_OTHER_DATA |= {".pubtator"}
_HOUSEKEEPING = {"thumbs", "desktop", "readme", "license", "licence"}


def data_files(folder: Path, labelled: bool) -> list[Path]:
    """The files in a folder and below it, in order. A notice names those that are left out.

    A brat document counts once: by its `.ann` file if `labelled`, and otherwise by its text.
    """
    paths = sorted(path for path in folder.rglob("*") if _counts(path, folder))
    suffixes = {path: unpacked_suffix(path) for path in paths}
    present = set(suffixes.values())
    wanted = present & (_ANNOTATIONS | _OTHER_DATA) or present
    if not labelled:
        wanted -= {".ann"}
    elif present & _ANNOTATIONS:
        wanted -= {".txt"}  # Those are the texts, or notes.
    kept = [path for path in paths if suffixes[path] in wanted]
    if not kept:
        raise InputError(f"{folder}: this folder has no data files.")
    used = {*kept, *(p.with_suffix(other) for p in kept for other in _partners(suffixes[p]))}
    if others := [str(path.relative_to(folder)) for path in paths if path not in used]:
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        notice(f"{folder}: not data of the same kind, so ignored: {', '.join(others[:3])}{more}.")
    return kept


def _partners(suffix: str) -> list[str]:
    return {".ann": [".txt"], ".txt": [".ann"]}.get(suffix, [])


def _counts(path: Path, folder: Path) -> bool:
    """Hidden files, backups, a README and brat's settings do not."""
    hidden = any(p.startswith((".", "~$", "__MACOSX")) for p in path.relative_to(folder).parts)
    beside = path.stem.lower() in _HOUSEKEEPING or path.name.endswith(("~", ".conf"))
    return path.is_file() and not (hidden or beside)
