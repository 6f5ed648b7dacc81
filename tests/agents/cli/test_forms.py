"""The forms that people's files take, through `train`, `evaluate` and `predict`.

Each gives the model, the scores and the labels of the clean file, and comes back as it was typed.
"""

import csv
import gzip
import io
import json
import re
import sys
import unicodedata

import numpy as np
import pytest
from spmdp_agents import load
from spmdp_agents.cli import main

from tests.own_data import conllu_text, tagged, write_documents

ODD = (["#", "5", ",", '"', "10\xa0000", "€", ";", "#fun"], ["O"] * 8)
PAIRS = [*tagged(4), ODD, *tagged(4, 1)]
LABELS = [label for _, labels in PAIRS for label in labels]


def columns(row="{w} {y}", between="\n", pairs=PAIRS):
    return between.join(
        "".join(
            row.format(w=w, y=y, k=k, n=n) + "\n"
            for k, (w, y) in enumerate(zip(*p, strict=True), 1)
        )
        for n, p in enumerate(pairs, 1)
    )


def sheet(delimiter, header=("Word", "Tag"), row=lambda w, y, k, n: (w, y), blank=True, **options):
    stream = io.StringIO(newline="")
    writer = csv.writer(stream, delimiter=delimiter, **options)
    writer.writerows([header] if header else [])
    for n, pair in enumerate(PAIRS, 1):
        writer.writerows(row(w, y, k, n) for k, (w, y) in enumerate(zip(*pair, strict=True), 1))
        stream.write((delimiter + "\r\n") * blank)
    return stream.getvalue()


def json_lines(tokens="tokens", tags="tags", **options):
    records = ({"id": n, tokens: x, tags: y} for n, (x, y) in enumerate(PAIRS))
    return "".join(json.dumps(record, **options) + "\n" for record in records)


CLEAN, TABS = columns(), columns("{w}\t{y}")
CONLLU = columns("{k}\t{w}\t_\t{y}\t_\t_\t_\t_\t_\t_")
TEN = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")


def ten(w, y, k, n):
    return (k, w, "_", y, *"______")


# name: the text, and then perhaps its encoding and the flags of `train`.
FORMS = {
    "clean": [CLEAN],
    "bom": [CLEAN, "utf-8-sig"],
    "joined-with-boms": [columns(between="\n\ufeff"), "utf-8-sig"],
    "utf-16": [CLEAN, "utf-16"],
    "utf-16-without-bom": [CLEAN, "utf-16-be", "--encoding", "utf-16-be"],
    "windows-1252": [CLEAN, "cp1252"],
    "named-encoding": [CLEAN, "mac_roman", "--encoding", "mac_roman"],
    "crlf": [CLEAN.replace("\n", "\r\n")],
    "cr": [CLEAN.replace("\n", "\r")],
    "packed.gz": [CLEAN],
    "packed-utf-16.tsv.gz": [TABS, "utf-16"],
    "tabs": [TABS],
    "runs-of-spaces": [columns("  {w:12} {y}  ")],
    "runs-of-tabs": [TABS.replace("\tO", "\t\tO")],
    "some-spaces-among-tabs": [TABS.replace("\t", " ", 3)],
    "some-tabs-among-spaces": [CLEAN.replace(" ", "\t", 3)],
    "commas.csv": [sheet(",")],
    "semicolons.csv": [sheet(";"), "utf-8-sig"],
    "unicode-text-from-excel": [sheet("\t"), "utf-16"],
    "all-quoted.csv": [sheet(",", quoting=csv.QUOTE_ALL)],
    "quoted-as-r-does": [sheet(" ", quoting=csv.QUOTE_ALL)],
    "no-header.csv": [sheet(",", None)],
    "title-rows.csv": ["sep=;\r\nMy tagged data, 2024\r\n\r\n" + sheet(";")],
    "empty-columns.csv": [sheet(",", ("", "word", "tag", ""), lambda w, y, k, n: ("", w, y, ""))],
    "unfilled-column.tsv": [sheet("\t", ("word", "note", "tag"), lambda w, y, k, n: (w, "", y))],
    "unfilled-last.csv": [sheet(",", ("word", "tag", "note"), lambda w, y, k, n: (w, y, ""))],
    "pandas-index.csv": [sheet(",", ("", "word", "tag"), lambda w, y, k, n: (k, w, y))],
    "pandas-index.tsv": [sheet("\t", ("", "word", "tag"), lambda w, y, k, n: (k, w, y))],
    "sentence-column.csv": [
        sheet(
            ",", ("Sentence #", "Word", "Tag"), lambda w, y, k, n: (f"S{n}" * (k == 1), w, y), False
        )
    ],
    "repeated-header": ["word\ttag\n" + columns("{w}\t{y}", "\nword\ttag\n")],
    "numbered-tokens": [columns("{k}\t{w}\t{y}")],
    "blank-separators": [columns(between=" \t\n\xa0\n\n")],
    "no-final-newline": [CLEAN.rstrip()],
    "docstart": ["-DOCSTART- -X- O\n\n" + columns(between="\n-DOCSTART- O\n\n")],
    "docstart-without-blanks": ["-DOCSTART- O\n" + columns(between="-DOCSTART- O\n")],
    "comments": ["# made by me\n#2024\tv2\tx\n" + columns(between="\n# sent_id = 7\n# note\n")],
    "comment-in-a-sentence": [TABS.replace("\n", "\n# is this right?\n", 1)],
    "decomposed": [unicodedata.normalize("NFD", CLEAN)],
    "label-first": [columns("{y} {w}").replace("O #", "O\t#"), "utf-8", "--env", "label_column=1"],
    "label-first-by-header.csv": [sheet(";", ("NER", "Token"), lambda w, y, k, n: (y, w))],
    "a.jsonl": [json_lines()],
    "json-lines-by-content": [json_lines(ensure_ascii=False).replace("\n", "\r\n\r\n"), "utf-16"],
    "hugging-face.jsonl.gz": [json_lines(tags="ner_tags")],
    "own-key.jsonl": [json_lines("words", "ne"), "utf-8", "--env", "label_column=ne"],
    "a.conllu": [CONLLU],
    "conllu-by-content": ["# text = a, b\r\n" + CONLLU.replace("\n", "\r\n"), "cp1252"],
    "CR.CONLLU.gz": [CONLLU.replace("\n\n", "\n\t\t\n").replace("\n", "\r").rstrip(), "utf-16"],
    "spaces.conllu": [CONLLU.replace("\t", "   ")],
    "conllu.csv": [sheet(";", TEN, ten)],
    "conllu-from-excel": ['"# text = a, b"\t\t\r\n' + sheet("\t", None, ten)],
}


def write(path, text, encoding="utf-8"):
    data = text.encode(encoding)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def trained(env, data, *flags):
    model = data.with_name(data.name + ".spmdp")
    with pytest.raises(SystemExit) as stop:
        main(["train", env, "--train", str(data), "--out", str(model), *flags])
    assert not stop.value.code
    return model


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    return trained("SeqLabel-v1", write(tmp_path_factory.mktemp("forms") / "clean", CLEAN))


@pytest.mark.parametrize("name", FORMS)
def test_a_labelled_file_in_any_form(name, tagger, spmdp, tmp_path):
    text, encoding, *flags = [*FORMS[name], "utf-8"][: max(2, len(FORMS[name]))]
    path = write(tmp_path / name, text, encoding)
    model = trained("SeqLabel-v1", path, *flags)
    assert np.array_equal(load(model).theta, load(tagger).theta)

    flags = flags if "--encoding" in flags else []
    for each in (model, tagger)[: 1 + (name != "own-key.jsonl")]:
        report = json.loads(spmdp("evaluate", each, "--test", path, "--json", *flags).out)
        assert report["test"] == {"accuracy": 100, "span_f1": 100}

    code, out, _ = spmdp("predict", model, path, *flags)
    assert code == 0
    if "conllu" in name.lower():
        assert out.split() == text.split()
        return
    typed, added = text.replace("\ufeff", "").splitlines(), []
    for before, after in zip(typed, out.splitlines(), strict=True):
        kept = before.rstrip(" \t}")
        assert after.startswith(kept)
        added += re.findall(r"\b(?:O|[BI]-[A-Z]+)\b", after[len(kept) :])
    assert added == LABELS


def respelled(labels, scheme):
    """BIO labels in another scheme."""
    for before, label, after in zip(["O", *labels], labels, [*labels[1:], "O"], strict=False):
        if scheme == "IOB1":
            yield "I" + label[1:] if label[0] == "B" and before[1:] != label[1:] else label
        else:
            single, last = {"IOBES": "SE", "BILOU": "UL"}[scheme]
            ends = label != "O" and after[0] != "I"
            yield {"B": single, "I": last}[label[0]] + label[1:] if ends else label


@pytest.mark.parametrize("scheme", ["IOB1", "IOBES", "BILOU"])
def test_spans_score_the_same_in_any_scheme(scheme, tagger, spmdp, tmp_path, caplog):
    pairs = [(x, list(respelled(y, scheme))) for x, y in PAIRS]
    path = write(tmp_path / "a", columns(pairs=pairs))
    for model in (trained("SeqLabel-v1", path), tagger):
        report = json.loads(spmdp("evaluate", model, "--test", path, "--json").out)["test"]
        assert (report["span_f1"], report["accuracy"] == 100) == (100, model != tagger)
    assert ("span_f1 compares spans in any scheme" in caplog.text) == (scheme != "IOB1")


def test_plain_text_from_standard_input(tagger, spmdp, monkeypatch):
    data = gzip.compress("E\u0301mile left Lima;\r\n\r\nNiels left Oslo".encode("utf-16"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    wanted = "E\u0301mile B-PER|left O|Lima B-LOC|; O||Niels B-PER|left O|Oslo B-LOC||"
    assert spmdp("predict", tagger, "-").out == wanted.replace(" ", "\t").replace("|", "\n")


def test_train_reads_standard_input_once(spmdp, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    test = write(tmp_path / "test", json_lines())
    out = spmdp("train", "SeqLabel-v1", "--train", "-", "--test", test, "--json").out
    assert json.loads(out)["test"]["span_f1"] == 100


TREES = conllu_text(8)
TREEBANKS = {
    "bom.conllu": [TREES.replace("\n", "\r\n"), "utf-8-sig"],
    "latin-1.conllu.gz": [TREES.replace("\n\n", "\n \n\n").rstrip(), "latin-1"],
    "named-encoding": [TREES, "cp850", "--encoding", "cp850"],
    "spaces": [TREES.replace("\t", " "), "utf-16"],
    "sheet.csv": [
        ",".join(TEN) + "\n" + TREES.replace("\t", ",").replace("\n\n", "\n,,,\n"),
        "utf-8",
    ],
}


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    return trained("DepParse-v0", write(tmp_path_factory.mktemp("forms") / "clean", TREES))


@pytest.mark.parametrize("name", TREEBANKS)
def test_a_treebank_in_any_form(name, parser, spmdp, tmp_path):
    text, encoding, *flags = TREEBANKS[name]
    path = write(tmp_path / name, text, encoding)
    assert np.array_equal(load(trained("DepParse-v0", path, *flags)).theta, load(parser).theta)
    assert "las: 100.00" in spmdp("evaluate", parser, "--test", path, *flags).out
    write(path, text.replace("nsubj", "_"), encoding)
    assert spmdp("predict", parser, path, *flags).out.split() == text.split()


def test_plain_text_is_parsed_through_a_tagger(parser, spmdp, tmp_path):
    first = TREES.split("\n\n")[0] + "\n\n"
    words = " ".join(re.findall(r"^\d+\t(\S+)", first, re.M))
    text, first = write(tmp_path / "text", words), f"# sent_id = 1\n# text = {words}\n{first}"
    assert (
        "spmdp predict TAGGER INPUT | spmdp predict PARSER -" in spmdp("predict", parser, text).err
    )
    pos = trained("SeqLabel-v1", write(tmp_path / "a.conllu", TREES))
    spmdp("predict", pos, text, "-o", tmp_path / "tagged.gz")
    assert spmdp("predict", parser, tmp_path / "tagged.gz").out == first

    def untagged(conllu):
        return re.sub("PROPN|VERB|ADV", "_", conllu)

    bare = trained("DepParse-v0", write(tmp_path / "b.conllu", untagged(TREES)))
    assert spmdp("predict", bare, text).out == untagged(first)
    lines = spmdp("predict", bare, write(text, 'Al ran, "far".\r\n\r\nSo did we all.')).out.split(
        "\n"
    )
    assert lines[:2] + lines[10:12] == [
        "# sent_id = 1",
        '# text = Al ran, "far".',
        "# sent_id = 2",
        "# text = So did we all.",
    ]
    glued = [line.split("\t")[1] for line in lines if line.endswith("\tSpaceAfter=No")]
    assert glued == ["ran", '"', "far", '"', "all"]


def undeclared(page):
    return page.replace("<meta charset=utf-8>", "")


def in_namespace(xml):
    return re.sub(r"<(/?)(\w)", r"<\1t:\2", xml).replace(">", ' xmlns:t="urn:trips">', 1)


# name: the inputs' extension, a change to them, their encoding, and a change to the targets.
DOCUMENTS = {
    "undeclared": (".htm", undeclared, "cp1252", str),
    "declared": (".html.gz", lambda p: p.replace("utf-8", "macintosh"), "mac_roman", str),
    "named-encoding": (".html", str, "cp850", str),
    "upper-case": (
        ".HTML",
        lambda p: re.sub("</?[a-z1]+", lambda m: m[0].upper(), p),
        "utf-16",
        str,
    ),
    "entities": (
        ".html",
        lambda p: p.replace("É", "&Eacute;").replace("ã", "&#227;"),
        "ascii",
        lambda x: x.replace("É", "&Eacute;"),
    ),
    "comments-and-cdata": (
        ".html",
        lambda p: p.replace("Os", "O<!-- <b> -->s").replace("Li", "L<![CDATA[a comment]]>i"),
        "utf-8",
        lambda x: x.replace("Li", "L<!-- x -->i").replace("Oslo", "<![CDATA[Oslo]]>"),
    ),
    "pretty": (
        ".html",
        lambda p: p.replace("<", "\r\n  <"),
        "utf-8-sig",
        lambda x: x.replace("><", ">\n\t<"),
    ),
    "changed-prefix": (
        ".html",
        str,
        "utf-8",
        lambda x: in_namespace(x.replace(' xmlns="urn:trips"', "")),
    ),
}


def documents(folder, suffix=".html", change=str, encoding="utf-8", change_target=str):
    write_documents(folder, 6)
    for page in list((folder / "input").iterdir()):
        text = page.read_text("utf-8")
        page.unlink()
        write(page.with_suffix(suffix), change(text), encoding)
    for target in (folder / "target").iterdir():
        xml = target.read_text("utf-8").replace("<trip>", '<trip xmlns="urn:trips">')
        write(target, change_target(xml))
    for stray in ("input/.DS_Store", "input/._0.html", "target/Thumbs.db", "target/0.xml~"):
        (folder / stray).write_bytes(b"\0\xff")
    return folder


@pytest.fixture(scope="module")
def converter(tmp_path_factory):
    return trained("TreeTransform-v1", documents(tmp_path_factory.mktemp("forms") / "clean"))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents_in_any_form(name, converter, spmdp, tmp_path):
    folder = documents(tmp_path / name, *DOCUMENTS[name])
    flags = ["--encoding", "cp850"] * (name == "named-encoding")
    model = trained("TreeTransform-v1", folder, *flags)
    assert np.array_equal(load(model).theta, load(converter).theta)
    assert spmdp("evaluate", converter, "--test", folder, *flags).out.count(": 100.00") == 3

    def converted(source, *flags):
        out = tmp_path / f"from-{source.name}"
        assert spmdp("predict", converter, source / "input", "-o", out, *flags).code == 0
        return {path.name: path.read_bytes() for path in out.iterdir()}

    assert converted(folder, *flags) == converted(converter.with_suffix(""))


def test_format_says_what_a_fragment_on_standard_input_is(converter, spmdp, monkeypatch):
    def run(page, *flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(page)))
        return spmdp("predict", converter, "-", *flags)

    page = b"<p>Menu<h1>Alan</h1><ul><li>Oslo</ul>"
    assert "<stop>Oslo</stop>" in run(page).out
    in_doubt = b"<my-banner></my-banner>" + page
    assert "--format html" in run(in_doubt).err
    assert "<stop>Oslo</stop>" in run(in_doubt, "--format", "html").out
