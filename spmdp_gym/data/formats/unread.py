"""Forms of labelled text that we know and do not read, so that the error can name them."""

import re
from pathlib import Path

from ...errors import InputError
from ..text import TextStream

_TO_JSON = "Convert it to JSON Lines"
_BY_SUFFIX = {
    ".spacy": ("a spaCy DocBin", f"{_TO_JSON} of each Doc's text and entities"),
    ".parquet": ("a Parquet file", f"{_TO_JSON}, as with Dataset.to_json"),
    ".arrow": ("an Arrow file", f"{_TO_JSON}, as with Dataset.to_json"),
    ".pkl": ("a Python pickle", "Load it in Python, and pass the list as train="),
    ".pickle": ("a Python pickle", "Load it in Python, and pass the list as train="),
}
# (how a file begins, the form's name, what to do)
_BY_OPENING = [
    (r"#FORMAT=WebAnno", "WebAnno TSV", "Export it as CoNLL 2002 or CoNLL-U"),
    (r"(<\?xml[^>]*>\s*)?<xmi:XMI", "UIMA XMI", "Export it as CoNLL 2002 or CoNLL-U"),
    (r"<\?xml\s|<!DOCTYPE\s", "XML", f"{_TO_JSON}, or learn it with TreeTransform-v1"),
    (r"[^\t]{0,2000}?<(ENAMEX |START:)\w", "text with inline entity tags", _TO_JSON),
    (r"\( ?\(?(ROOT|TOP|S[A-Z]*)\s+\(\w", "a treebank in Penn brackets", "Convert it to word/TAG"),
    (r"(version: .*\s+)?nlu:\s+- |## intent:", "Rasa training data", _TO_JSON),
    (r'\[\s*\{\s*("id":[^,]*,\s*)?"paragraphs"\s*:', "spaCy 2 training JSON", _TO_JSON),
    (
        r"\S+(\t(\S*\w\]?=\S*|__[BE]OS__)){3,}\r?\n\S+(\t(\S*\w\]?=\S*|__[BE]OS__)){3,}\r?\n",
        "a CRFsuite data file",
        f'{_TO_JSON} whose "tokens" are lists of feature strings',
    ),
    (
        r"(?i)(?=.*\|(label|tag|ner)s?\b)([\w #]*\|)*(word|token)s?(\|[\w #]+)+\s*\n",
        "a table with bars between its columns",
        "Save it with commas or tabs",
    ),
    (r"T\d+\t\S+ \d+ \d+[\t;]", "brat's annotations", "Name it NAME.ann, beside its NAME.txt"),
]


def check_suffix(path: Path) -> None:
    """Refuse a binary form that its file's name gives away."""
    if path.suffix.lower() in _BY_SUFFIX:
        raise _refusal(str(path), *_BY_SUFFIX[path.suffix.lower()])


def check_opening(stream: TextStream) -> None:
    """Refuse a form that its first characters give away."""
    opening = stream.opening.lstrip()[:5000]
    for pattern, name, advice in _BY_OPENING:
        if re.match(pattern, opening):
            raise _refusal(stream.source, name, advice)


def _refusal(source: str, name: str, advice: str) -> InputError:
    return InputError(f"{source}: is {name}, which cannot be read as it is. {advice}.")
