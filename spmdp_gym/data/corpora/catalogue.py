"""The public corpora: who made them, and how to find or download a verified copy."""

import csv
import functools
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from ...cache import cache_folders, required_cache
from ...errors import InputError, check_choice

VARIABLE = "SPMDP_GYM_DATA"


class Corpus(NamedTuple):
    """Who made a corpus, on what terms, and the ids that read it."""

    credit: str
    terms: str
    envs: tuple[str, ...]


BUNDLED = "ocr-letters"
CORPORA = {
    BUNDLED: Corpus(
        "Kassel 1995; prepared by Taskar, Guestrin and Koller",
        "From the copy in pystruct 0.3.2 (BSD-2); no separate data licence",
        tuple(f"SeqLabel-Handwritten{size}-v0" for size in ("", "Large", "Unseen")),
    ),
    "conll2002": Corpus(
        "Tjong Kim Sang 2002; EFE, TALP and CLiC",
        "Research use only",
        ("SeqLabel-NERSmall-v0", "SeqLabel-NERLarge-v0"),
    ),
    "conll2000": Corpus(
        "Tjong Kim Sang and Buchholz 2000; Wall Street Journal text",
        "No licence stated",
        ("SeqLabel-Chunk-v0",),
    ),
    "ud-english-ewt": Corpus(
        "Universal Dependencies 2.16, English EWT",
        "CC BY-SA 4.0",
        ("SeqLabel-POS-v0", "DepParse-English-v0"),
    ),
    "ud-latin-circse": Corpus(
        "Universal Dependencies 2.17, Latin CIRCSE", "CC BY-SA 4.0", ("DepParse-Latin-v0",)
    ),
    "shakespeare": Corpus(
        "Marked up by Jon Bosak", "Freely copyable", ("TreeTransform-Shakespeare-v0",)
    ),
    "geo-records": Corpus(
        "Stanford Libraries, OpenGeoMetadata", "CC0", ("TreeTransform-GeoRecords-v0",)
    ),
    "movies": Corpus(
        "Wikipedia infoboxes, collected by Keith Galli", "CC BY-SA", ("TreeTransform-Movies-v0",)
    ),
    "articles": Corpus(
        "PLOS, and the CRAFT corpus's PubMed Central articles",
        "CC BY, public domain or BioMed Central's open licence, as each file states",
        ("TreeTransform-Articles-v0",),
    ),
    "refpages": Corpus(
        "Khronos Group OpenGL reference pages",
        "SGI Free Software B or Open Publication License",
        ("TreeTransform-RefPages-v0",),
    ),
    "cameras": Corpus(
        "SWDE: Hao, Cai, Pang and Zhang 2011",
        "Ms-RL; the pages are the shops' own",
        ("TreeTransform-Cameras-v0",),
    ),
    "hansards": Corpus(
        "Gold links by Och and Ney; text prepared by Germann; "
        "released by Mihalcea and Pedersen 2003",
        "No licence stated",
        ("Align-Hansards-v0",),
    ),
    "compression": Corpus(
        "Filippova and Altun 2013, Google", "Provided as is", ("Simplify-News-v0",)
    ),
    "inaugural": Corpus(
        "United States inaugural addresses", "Public domain", ("Generate-Text-v0",)
    ),
    "kanji": Corpus(
        "KanjiVG by Ulrich Apel, as strokes by David Ha", "CC BY-SA 3.0", ("Generate-Kanji-v0",)
    ),
    "emoji": Corpus(
        "Pictures from Twemoji and Noto Emoji; names from the Unicode CLDR",
        "CC BY 4.0 (Twemoji), Apache 2.0 (Noto), the Unicode licence (CLDR)",
        ("Caption-Emoji-v0",),
    ),
}


class File(NamedTuple):
    """A row of `manifest.tsv`. `path` starts with the name of the file's corpus."""

    path: str
    size: int
    sha256: str
    url: str


@functools.cache
def manifest() -> list[File]:
    """The files of all corpora."""
    with Path(__file__).with_name("manifest.tsv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.reader(stream, delimiter="\t"))[1:]
    return [File(path, int(size), sha256, url) for path, size, sha256, url in rows]


def files_of(corpus: str) -> list[File]:
    """A corpus's files. The bundled corpus has none."""
    check_choice("corpus", corpus, CORPORA)
    return [file for file in manifest() if file.path.startswith(f"{corpus}/")]


def data_root() -> Path:
    """The folder that holds one folder for each corpus."""
    return _roots()[0]


def is_present(corpus: str) -> bool:
    """Whether all of a corpus's files are here. `fetch` checks their contents."""
    # `Path.is_file` would raise an error in a folder that the user may not read.
    copies = ([root / file.path for file in files_of(corpus)] for root in _roots())
    return any(all(map(os.path.isfile, paths)) for paths in copies)


def fetch(corpus: str) -> Path:
    """The folder of a checked copy of `corpus`, downloading what is missing or damaged."""
    for root in _roots():
        if not (wanted := _lacking(root, corpus)):
            return root / corpus
    if os.environ.get(VARIABLE):
        fault = "has the wrong checksum" if (root / wanted[0].path).exists() else "is missing"
        raise InputError(
            f"{root / wanted[0].path} {fault}, and nothing is downloaded while {VARIABLE} is set. "
            + _advice(root, corpus, wanted)
        )
    from .download import DownloadError, download  # Here, because requests is slow to import.

    root = required_cache(corpus).parent
    try:
        if wanted := _lacking(root, corpus):
            download(wanted, root, f"Downloading {corpus}")
    except DownloadError as error:
        if left := _lacking(root, corpus):  # Another process may have fetched them.
            raise InputError(
                f"Could not download {corpus} ({error}). Running again resumes the download. "
                f"Or do it by hand. {_advice(root, corpus, left)}"
            ) from None
    return root / corpus


def _roots() -> list[Path]:
    chosen = os.environ.get(VARIABLE)
    return [Path(chosen).expanduser()] if chosen else cache_folders()


def _lacking(root: Path, corpus: str) -> list[File]:
    return [file for file in files_of(corpus) if not _is_intact(root, file)]


def _is_intact(root: Path, file: File) -> bool:
    try:
        with (root / file.path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
    except OSError:
        return False


def _advice(root: Path, corpus: str, wanted: list[File]) -> str:
    advice = f"Save {wanted[0].url} as {root / wanted[0].path}"
    if len(wanted) > 1:
        advice += f", and likewise {len(wanted) - 1} more: `spmdp data files {corpus}` lists them"
    return advice + "."
