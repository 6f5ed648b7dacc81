"""The inaugural addresses of the presidents of the United States, 1789 to 2021."""

import zipfile

from ..text import decode
from .catalogue import fetch

# Its dashes, quotes and apostrophes are Big5, which is not detected.
_BIG5 = "inaugural/2005-Bush.txt"


def speeches() -> list[str]:
    """The text of each address, oldest first."""
    with zipfile.ZipFile(fetch("inaugural") / "inaugural.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".txt"))
        return [
            archive.read(name).decode("cp950")
            if name == _BIG5
            else decode(archive.read(name), name)
            for name in names
        ]
