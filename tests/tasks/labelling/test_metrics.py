import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score

from spmdp_gym.tasks.labelling.metrics import accuracy, by_type, span_f1
from spmdp_gym.tasks.labelling.spans.schemes import marks_spans, spans

LABEL = st.sampled_from(["O", *(f"{tag}-{kind}" for tag in "BIES" for kind in ("PER", "A-B"))])


@given(st.lists(st.lists(st.tuples(LABEL, LABEL), min_size=1), min_size=1))
def test_span_f1_equals_seqevals(sentences):
    outputs, golds = ([[pair[side] for pair in each] for each in sentences] for side in (0, 1))
    assert span_f1(outputs, golds) == pytest.approx(100 * f1_score(golds, outputs, zero_division=0))


def test_every_scheme_marks_the_same_spans():
    for labels in (
        "B-X I-X B-X O",
        "I-X I-X B-X O",
        "B-X E-X S-X O",
        "B-X L-X U-X O",
        "B_X I_X B_X O",
        "X-B X-E X-S O",
    ):
        assert spans(labels.split()) == {(0, 2, "X"), (2, 3, "X")}


def test_bmes_has_m_for_the_inside():
    assert spans(["B-X", "M-X", "E-X", "O"]) == {(0, 3, "X")}
    assert marks_spans("BMES") and spans("BMES") == {(0, 3, ""), (3, 4, "")}


def test_each_type_is_scored_and_mistakes_are_named():
    gold = ["B-PER", "I-PER", "B-LOC", "B-LOC", "B-PER", "O", "B-PER"]
    rows, notes = by_type([["B-PER", "O", "B-PER", "B-LOC", "O", "B-LOC", "B-PER"]], [gold], True)
    assert [list(row.values()) for row in rows] == [
        ["PER", *[pytest.approx(100 / 3)] * 3, 3, 3],
        ["LOC", 50, 50, 50, 2, 2],
    ]
    assert [note.split(maxsplit=1)[1] for note in notes[1:]] == [
        "LOC found where there is none",
        "LOC taken for PER",
        "PER missed",
        "PER with wrong boundaries",
    ]
    rows, notes = by_type([["N", "N"]], [["N", "V"]], False)
    assert (rows[0]["precision"], notes[1].strip()) == (50, "1  V taken for N")


def test_only_span_labels_get_a_span_score():
    assert marks_spans(["O", "B-PER"]) and marks_spans("BIO")
    assert not any(map(marks_spans, (["NOUN", "O"], ["O"], [0, 1], ["S", "L"])))


def test_accuracy_counts_elements_not_sequences():
    assert accuracy([["a"], ["b", "b", "b"]], [["x"], ["b", "b", "b"]]) == 75
