"""Texts with spans, from each tool's export to predicted offsets."""

import json
import tracemalloc
import unicodedata
from pathlib import Path

import gymnasium as gym
import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spmdp_agents import Dagger, evaluate, load

from spmdp_gym import InputError
from spmdp_gym.data import text as text_module
from spmdp_gym.data.tokens.tokeniser import UNITS, Tokeniser
from spmdp_gym.task_files import Job, convert
from spmdp_gym.tasks.labelling.files import writing

TEXT = "\U0001f600 Zoe\u0308 Lee saw Oslo."
SPANS = [(2, 10, "PER"), (15, 19, "LOC")]
PAIRS = [(TEXT, SPANS), ("Nobody came.", [])]
LABELS = [["O", "B-PER", "I-PER", "O", "B-LOC", "O"], ["O", "O", "O"]]


def make(train, **keywords):
    return gym.make("SeqLabel-v1", train=train, features="paper", **keywords).unwrapped


def keyed(spans, start="start", end="end"):
    return [{start: a, end: b, "label": kind} for a, b, kind in spans]


def regions(text, spans):
    return [{"start": a, "end": b, "text": text[a:b], "labels": [kind]} for a, b, kind in spans]


def task(text, spans):
    result = [{"type": "labels", "value": value} for value in regions(text, spans)]
    result += [{"type": "relation"}, {"type": "choices", "value": {"choices": ["good"]}}]
    annotations = [{"result": result}, {"result": [], "was_cancelled": True}]
    return {"id": 1, "data": {"id": "7", "body": text}, "annotations": annotations}


def lines(objects):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in objects)


EXPORTS = {
    "doccano": lines({"id": 1, "text": t, "label": s, "Comments": []} for t, s in PAIRS),
    "doccano, in UTF-16 units": lines(
        {"data": t, "label": [(a + 1, b + 1, kind) for a, b, kind in s]} for t, s in PAIRS
    ),
    "doccano with relations": lines(
        {"text": t, "entities": keyed(s, "start_offset", "end_offset"), "relations": []}
        for t, s in PAIRS
    ),
    "prodigy": lines(
        [
            {"text": TEXT, "tokens": [{"text": "x", "start": 0}], "spans": keyed(SPANS)},
            {"text": "Bad one", "spans": keyed([(0, 3, "PER")]), "answer": "reject"},
            {"text": "Nobody came.", "answer": "accept"},
        ]
    ),
    "label studio": json.dumps(
        [*(task(*pair) for pair in PAIRS), {"data": {"text": "To do"}, "annotations": []}]
    ),
    "label studio's JSON-MIN": json.dumps(
        [{"body": t, "ner": regions(t, s), "annotation_id": 1} for t, s in PAIRS], indent=2
    ),
    "spaCy's pairs": json.dumps([(t, {"entities": s}) for t, s in PAIRS]),
    "csv": f'text,label\n{TEXT},"{SPANS}"\nNobody came.,[]\n',
}


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n\r\n")])
@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tools_export_gives_the_same_spans(tool, encoding, end, tmp_path):
    (tmp_path / "export").write_bytes(EXPORTS[tool].replace("\n", end).encode(encoding))
    golds = make(tmp_path / "export").examples.golds
    assert (golds, sorted(golds[0].spans)) == (LABELS, SPANS)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_brat_folder_is_one_data_set_whatever_its_line_ends(end, tmp_path):
    (tmp_path / "a.txt").write_bytes(f"Hi.{end}New{end}York is big.{end}".encode())
    (tmp_path / "a.ann").write_text("T1\tLOC 4 7;8 12\tNew York\nA1\tBig T1\n#1\tNote T1\tx\n")
    (tmp_path / "b.txt").write_text("No one.")
    (tmp_path / "b.ann").write_text("")
    (tmp_path / "annotation.conf").write_text("[entities]\n")
    assert make(tmp_path).examples.golds == [["O", "O", "B-LOC", "I-LOC", "O", "O", "O"], [*"OOO"]]
    (tmp_path / "a.txt").write_text("Hello. New York")
    with pytest.raises(InputError, match=r"a\.ann: the span 'LOC' .* should be 'New York'"):
        make(tmp_path)


def test_spans_that_labels_cannot_express_are_reported_and_scored_as_missed(caplog):
    spans = [(0, 12, "ORG"), (8, 12, "LOC"), (8, 18, "X"), (19, 23, "PER"), (24, 29, "DAY")]
    env = make([("Bank of Oslo hired Miras soon", spans)])
    assert env.examples.golds == [["B-ORG", "I-ORG", "I-ORG", "O", "B-PER", "B-DAY"]]
    for told in "nested in a longer", "that overlap a longer", "cut a token, widened", "trimmed":
        assert told in caplog.text
    assert evaluate(Dagger().learn(env), env)["span_f1"] == 200 * 2 / (3 + 5)


@pytest.mark.parametrize(
    ("spans", "message"),
    [([(0, 9, "X")], "does not lie within"), ([(0, None, "X")], "not a span"), ([], "no text has")],
)
def test_bad_spans_are_named(spans, message):
    with pytest.raises(InputError, match=message):
        make([("Al ran", spans)])


PIECES = [
    "a",
    "Bé",
    "e\u0301",
    " ",
    "\n",
    "\r\n",
    "\r",
    ".",
    "\U0001f44d\U0001f3fd",
    "北",
    "\u200d",
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(UNITS), st.integers(1, 9))
def test_tokens_cover_the_text_in_any_normal_form_and_in_any_parts(text, unit, size):
    def words(text):
        return [[text[a:b] for a, b in each] for each in Tokeniser(unit).sequences(text)]

    assert "".join(map("".join, words(text))) == "".join(text.split())
    composed = words(unicodedata.normalize("NFC", text))
    assert [[unicodedata.normalize("NFC", w) for w in each] for each in words(text)] == composed
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    parts = list(Tokeniser(unit).parts(text_module.TextStream("f", pieces), "f"))
    assert "".join(parts) == text and [each for p in parts for each in words(p)] == words(text)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("spans") / "model"
    Dagger().learn(make([(text, {"entities": spans}) for text, spans in PAIRS])).save(path)
    return path


DOCUMENT = f"Nobody came.\r\n\r\n{TEXT}\r\n"
SHIFTED = [[a + 16, b + 16, kind] for a, b, kind in SPANS]


def test_offsets_refer_to_the_text_as_typed(model, spmdp, tmp_path, monkeypatch):
    assert load(model).predict([DOCUMENT, ""]) == [list(map(tuple, SHIFTED)), []]
    monkeypatch.setattr(text_module, "BLOCK", 16)
    for name, data in ("a.txt", DOCUMENT), ("a.jsonl", json.dumps({"text": DOCUMENT})):
        (tmp_path / name).write_bytes(data.encode())
        found = json.loads(spmdp("predict", model, tmp_path / name).out)
        assert found == {"text": DOCUMENT, "predicted": SHIFTED}


def test_a_folder_of_documents_becomes_brats_files(model, spmdp, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_bytes(DOCUMENT.encode())
    assert spmdp("predict", model, tmp_path / "in", "-o", tmp_path / "out").code == 0
    assert (tmp_path / "out" / "a.ann").read_text("utf-8").endswith("T2\tLOC 31 35\tOslo\n")
    report = json.loads(spmdp("evaluate", model, "--test", tmp_path / "out", "--json").out)
    assert report["test"]["span_f1"] == 100
    assert [row["type"] for row in report["breakdown"]["rows"]] == ["LOC", "PER"]


def test_the_page_marks_entities_and_keeps_text_as_text(model, spmdp, tmp_path):
    (tmp_path / "a.jsonl").write_text(
        lines([{"text": TEXT}, {"text": "<script>x</script>"}]), "utf-8"
    )
    spmdp("predict", model, tmp_path / "a.jsonl", "-o", tmp_path / "page.html")
    page = lxml.html.parse(tmp_path / "page.html")
    assert [p.text_content() for p in page.findall(".//p")] == [TEXT, "<script>x</script>"]
    marks = [(each.text, each.get("data-label")) for each in page.find(".//p")]
    assert marks == [("Zoe\u0308 Lee", "PER"), ("Oslo", "LOC")] and page.find(".//script") is None


@pytest.mark.parametrize(
    ("name", "head", "item", "tail"),
    [
        ("a.json", "[", '{"text": "%s"},', '{"text": ""}]'),
        ("a.txt", "", "%s\n", ""),
        ("a.csv", "id,text\n", "1,%s\n", ""),
        ("tagged", "", "Lee/O " * 9 + "%.3s/O\n", ""),
    ],
)
def test_memory_does_not_grow_with_the_file(name, head, item, tail, model, tmp_path, monkeypatch):
    problem = load(model).problem
    monkeypatch.setattr(writing, "CHUNK", 2000)
    monkeypatch.setattr(text_module, "BLOCK", 2000)

    def peak(copies):
        source, target = tmp_path / name, tmp_path / "out"
        source.write_text(head + item % ("Nobodyatall " * 6) * copies + tail)
        job = Job(lambda xs: [["B-PER"] * len(x) for x in xs], source, target, None, None)
        tracemalloc.start()
        convert(problem, job)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert Path(target).read_text().count("PER") >= 6 * copies
        return most

    small = peak(200)
    assert peak(2000) < small + 60_000  # The larger file has twice as many bytes more than that.


def written(tmp_path, objects):
    (path := tmp_path / "export.jsonl").write_text(lines(objects), "utf-8")
    return path


def test_the_labelled_field_is_found_among_others(tmp_path):
    studio = task(TEXT, SPANS)
    studio["data"]["text"] = "A title, which was shown but not labelled"
    short = {"annotation_id": 1, "annotator": "x" * 80, "body": TEXT, "ner": regions(TEXT, SPANS)}
    assert make(written(tmp_path, [studio, short])).examples.golds == [LABELS[0]] * 2


def test_prodigys_list_of_types_is_not_a_label(tmp_path):
    shared = {"answer": "accept", "label": "PER, LOC"}
    objects = [{"text": "Nobody came", **shared}, {"text": TEXT, "spans": keyed(SPANS), **shared}]
    assert make(written(tmp_path, objects)).examples.golds == [["O", "O"], LABELS[0]]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("Maria Lopez ran", [(0, 2, "PER")])], "most spans do not fit the words, such as 'Ma'"),
        ([("Al ran", [(0, 2, "PER")]), ("Al ran", [])], "come again with other spans"),
        ([("Al ran", [(0, 2, "PER"), (3, 6, "O")])], "label O, read as no entity: 1"),
    ],
)
def test_doubtful_spans_get_a_notice(pairs, message, caplog):
    assert make(pairs).examples.golds[0][-1] == "O"
    assert message in caplog.text


def test_a_region_of_another_tag_is_not_dropped_in_silence(tmp_path, caplog):
    studio = task(TEXT, SPANS)
    studio["annotations"][0]["result"].append({"value": {"start": 11, "end": 14, "taxonomy": []}})
    make(written(tmp_path, [studio]))
    assert "Regions with no label from a Labels tag, left out: 1" in caplog.text


def test_a_sheet_is_never_read_as_one_document(spmdp, tmp_path):
    Dagger().learn(make(PAIRS)).save(model := tmp_path / "model")
    (path := tmp_path / "new.csv").write_text("id,text\n1,Oslo\n2,\n3,Nobody\n")
    assert spmdp("predict", model, path).out.splitlines()[::2] == ["id,text,predicted", "2,,[]"]
    path.write_text("id,review\n1,Nobody saw Oslo at all.\n2,Nobody came.\n")
    code, _, err = spmdp("predict", model, path)
    assert code == 2 and "none of its columns is headed text" in err


def test_an_outputs_name_does_not_mislead(spmdp, tmp_path):
    Dagger().learn(make(PAIRS)).save(model := tmp_path / "model")
    (folder := tmp_path / "new").mkdir()
    (folder / "a.txt").write_text(TEXT, "utf-8")
    assert spmdp("predict", model, folder / "a.txt", "-o", folder / "a.ann").code == 0
    assert (folder / "a.ann").read_text("utf-8").endswith("T2\tLOC 15 19\tOslo\n")
    assert spmdp("predict", model, folder, "-o", tmp_path / "all.csv").code == 2


def test_dictionaries_are_read_as_the_lines_of_json_are():
    assert make([{"text": text, "label": spans} for text, spans in PAIRS]).examples.golds == LABELS
    rows = [{"tokens": ["Al", "ran"], "ner_tags": [1, 0]}] * 2
    assert make(rows, labels=["O", "B-X"]).examples.golds == [["B-X", "O"]] * 2
    with pytest.raises(InputError, match="train, example 1: 2 tokens but 1 labels"):
        make([rows[0], {"tokens": ["Al", "ran"], "ner_tags": [1]}])


def test_a_texts_best_outputs_combine_those_of_its_lines():
    agent, lines = Dagger().learn(make(PAIRS)), ["Lee saw", "Oslo came"]
    text = "\n".join(lines)
    first, second = agent.n_best([line.split() for line in lines], 50)
    sums = sorted((a + b for _, a in first for _, b in second), reverse=True)
    (found,) = agent.n_best([text], 4, beam=50)
    assert [score for _, score in found] == pytest.approx(sums[:4])
    assert len({tuple(spans) for spans, _ in found}) == 4
    assert [found[0][0]] == agent.predict([text], beam=50)
    assert agent.sample([TEXT, ""], temperature=0) == [SPANS, []]
