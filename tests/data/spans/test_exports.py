"""Exports as annotation tools write them."""

import csv
import io
import json
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import Dagger, evaluate

from spmdp_gym import InputError

CASES = Path(__file__).parents[2] / "fixtures/tagging"
TEXT = "Ada saw Rome."
ADA, ROME = ("Ada", "PER"), ("Rome", "LOC")


def make(train, **keywords):
    return gym.make("SeqLabel-v1", train=train, features="paper", **keywords).unwrapped


def quotes(train, **keywords):
    """Each sequence's spans, as (their tokens joined, type)."""
    examples = make(train, **keywords).examples
    return [
        [
            ("".join(w for w, (s, _) in zip(x, gold.offsets, strict=True) if a <= s < b), kind)
            for a, b, kind in sorted(gold.spans)
        ]
        for x, gold in zip(examples.inputs, examples.golds, strict=True)
    ]


def region(start, end, text, label):
    return {"start": start, "end": end, "text": text, "labels": [label]}


PLACES = [[("Paris", "LOC")], [("London", "LOC")], [ROME]]


@pytest.mark.parametrize(
    ("name", "wanted", "told"),
    [
        ("two-annotations.json", [[("Ada", "LOC")], PLACES[1]], "several annotations"),
        ("unannotated.csv", PLACES, "not annotated, and so left out: 1"),
        ("leading-space.csv", PLACES, None),
        ("quoted-lines.csv", [*PLACES, [], PLACES[1]], None),
        ("two-texts.json", [PLACES[0], [ROME]], None),
        ("two-span-keys.json", [[ADA, ROME]], "read together"),
        ("key-named-data.jsonl", PLACES, None),
        ("brat-cr", [[("MiraHolt", "PER")]], None),
        ("cluener.jsonl", [[("林小舟", "name"), ("青岛", "address")]], "inclusive"),
        ("span-pair.json", [[("森田葉子", "人名"), ("札幌", "地名")]], None),
        ("pubtator.txt", [[("Asthma", "Disease")], [("eczema", "Disease")]], None),
    ],
)
def test_an_export_gives_the_spans_that_were_marked(name, wanted, told, caplog):
    assert quotes(CASES / name) == wanted
    assert told in caplog.text if told else "The first is in" not in caplog.text


def test_doccanos_file_for_each_annotator_gives_each_text_once():
    folder = CASES / "doccano-annotators"
    env = gym.make("SeqLabel-v1", train=folder / "export", test=folder / "expected.jsonl")
    assert env.unwrapped.n_examples == 24
    assert evaluate(Dagger().learn(env), env.unwrapped.for_split("test"))["span_f1"] == 100


def test_a_dash_is_unknown_only_among_labels_of_spans():
    assert "-" not in make(CASES / "dash-label.conll").problem.labels
    assert make([(["a", "-"], ["NN", "-"])]).problem.labels == ["-", "NN"]


def test_two_spellings_of_a_label_are_one():
    assert make(CASES / "label-two-spellings.jsonl").problem.labels == [
        *("B-LOC", "B-Nosodu\xe9", "I-Nosodu\xe9", "O")
    ]
    assert make([(["a", "b"], ["e\u0301", "\xe9"])]).problem.labels == ["\xe9"]


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[[0, 3], "PER"], [[8, 12], "LOC"]]},
        {"label": {"PER": [[0, 3]], "LOC": [[8, 12]]}},
        {"label": [[0, 2, "PER", "Ada"], [8, 11, "LOC", "Rome"]]},
        {"entities": [{"start_idx": 0, "end_idx": 2, "type": "PER", "entity": "Ada"},
                      {"start_idx": 8, "end_idx": 11, "type": "LOC", "entity": "Rome"}]},
        {"entities": [{"type": "PER", "text": ["Ada"], "offsets": [[0, 3]]},
                      {"type": "LOC", "offsets": [8, 12], "name": "Roma"}]},
        {"annotation": [{"label": ["PER"], "points": [{"start": 0, "end": 2, "text": "Ada"}]},
                        {"label": "LOC", "points": [{"start": 8, "end": 11, "text": "Rome"}]}]},
        {"annotations": [{"label": "X", "start_offset": 4, "end_offset": 7, "user": 1},
                         {"label": "PER", "start_offset": 0, "end_offset": 3, "user": 2},
                         {"label": "LOC", "start_offset": 8, "end_offset": 12, "user": 2}]},
        {"label": [[0, 3, "PER"], [8, 12, "LOC"]], "predicted": [[4, 7, "X"]]},
    ],
)  # fmt: skip
def test_each_spelling_of_a_span_is_read(spans):
    assert quotes([{"text": TEXT, **spans}]) == [[ADA, ROME]]


def test_label_studios_latest_annotation_counts_though_it_is_listed_first():
    rows = [
        {"id": 1, "text": TEXT, "annotation_id": 12, "ner": [region(0, 3, *ADA)]},
        {"id": 1, "text": TEXT, "annotation_id": 9, "ner": [region(8, 12, *ROME)]},
        {"id": 2, "text": TEXT, "annotation_id": 13},  # Another task, with no entity.
    ]
    assert quotes(rows) == [[ADA], []]


def test_the_labelled_text_is_found_for_every_task_and_remembered(tmp_path, spmdp):
    def task(regions):
        result = [{"to_name": "t", "value": each} for each in regions]
        return {"data": {"head": TEXT, "body": TEXT * 2 + "!"}, "annotations": [{"result": result}]}

    tasks = [task([region(0, 3, *ADA), region(8, 12, *ROME)]), task([])]
    with pytest.raises(InputError, match=r"fit both 'body' and 'head'.*text_column=head"):
        make(tasks)
    tasks[0]["data"]["body"] = "Something else, and far longer."
    assert quotes(tasks) == [[ADA, ROME], []]
    Dagger().learn(gym.make("SeqLabel-v1", train=tasks[:1])).save(tmp_path / "m")
    (tmp_path / "new.json").write_text(json.dumps([{"data": tasks[0]["data"]}]))
    (found,) = json.loads(spmdp("predict", tmp_path / "m", tmp_path / "new.json").out)
    assert found["predicted"] == [[0, 3, "PER"], [8, 12, "LOC"]]


@pytest.mark.parametrize(
    ("record", "message", "flag", "wanted"),
    [
        (
            {"text": TEXT, "label": [[0, 2, "PER"], [8, 11, "LOC"]]},
            "'Ad' if its end is exclusive.*'Ada' if it is inclusive.*ends=inclusive",
            {"ends": "inclusive"},
            [ADA, ROME],
        ),
        (
            {"text": "见林舟。去青岛。", "label": [[1, 2, "PER"], [5, 6, "LOC"]]},
            "'林' if .* '林舟' if",
            {"ends": "inclusive"},
            [("林舟", "PER"), ("青岛", "LOC")],
        ),
        (
            {"text": TEXT, "label": [[0, 3, "PER"]], "places": [[8, 12, "LOC"]]},
            "'label' or of 'places'.*label_column=places",
            {"label_column": "places"},
            [ROME],
        ),
        ({"body": TEXT, "label": [[0, 3, "PER"]]}, "text_column", {"text_column": "body"}, [ADA]),
    ],
)
def test_two_readings_are_named_with_the_flag_that_picks_one(record, message, flag, wanted):
    with pytest.raises(InputError, match=message):
        make([record])
    assert quotes([record], **flag) == [wanted]


@given(
    st.text(' ",;\n\ta', max_size=8),
    st.text(' ",;\n\ta', max_size=8),
    st.sampled_from(",\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC]),
    st.booleans(),
)
def test_offsets_count_a_cell_as_it_was_saved(tmp_path, before, after, delimiter, quoting, studio):
    texts = [f"{before} Rome {after}", "Ada saw Rome today"]
    writer = csv.writer(sheet := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerow(
        ["annotation_id", "annotator", "ner", "review"] if studio else ["label", "text"]
    )
    for number, text in enumerate(texts):
        spans = [region(text.index("Rome"), text.index("Rome") + 4, *ROME)]
        writer.writerow([number, 1] * studio + [json.dumps(spans), text])
    (path := tmp_path / "export.csv").write_bytes(sheet.getvalue().encode())
    found = [span[:2] for gold in make(path).examples.golds for span in gold.spans]
    assert found == [(len(before) + 1, len(before) + 5), (8, 12)]


def test_spans_that_were_imported_with_a_task_are_not_its_annotation():
    row = {"text": TEXT, "annotation_id": 1, "entities": [[4, 7, "X"]]}
    row |= {"who": [region(0, 3, *ADA)], "where": [region(8, 12, *ROME)]}
    assert quotes([row]) == [[ADA, ROME]]
    assert quotes([row], label_column="who") == [[ADA]]


def test_a_damaged_cell_of_spans_is_not_taken_for_none(tmp_path):
    sheet = (CASES / "unannotated.csv").read_text()
    (path := tmp_path / "a.csv").write_text(sheet.replace("annotation_id", "Annotation ID"))
    assert quotes(path) == PLACES
    path.write_text(sheet.replace('""end"": 16', '""end"" 16'))
    with pytest.raises(InputError, match=r"line 3: 'label' is .* not a list of spans"):
        make(path)


def test_a_long_unmarked_end_of_an_export_is_pointed_out(caplog):
    rows = [{"text": f"{TEXT} {k}", "label": [[0, 3, "PER"]] * (k < 10)} for k in range(30)]
    assert make(rows).n_examples == 30 and "the last 20 texts" in caplog.text


def test_pubtator_is_written_back_and_its_faults_are_named(tmp_path, spmdp):
    text, path = (CASES / "pubtator.txt").read_text(), tmp_path / "a.pubtator"
    path.write_text(text.rstrip() + "\n101\tCID\tD1\tD2\tNovel\n")
    Dagger().learn(gym.make("SeqLabel-v1", train=path)).save(tmp_path / "m")
    wanted = text.replace("\tD000001", "").replace("\tD000002", "")
    assert spmdp("predict", tmp_path / "m", path).out == wanted
    for old, new, message in ("101\t35", "102\t35", "line 4: is about"), ("\t41", "\tx", "line 4"):
        path.write_text(text.replace(old, new))
        with pytest.raises(InputError, match=message):
            make(path)


def test_label_studios_conll_export_is_read(tmp_path):
    path = tmp_path / "a.conll"
    path.write_text("-DOCSTART- -X- O\nAda -X- _ B-PER\nran -X- _ O\n\nRome -X- _ B-LOC\n\n")
    assert make(path).examples.inputs == [["Ada", "ran"], ["Rome"]]
