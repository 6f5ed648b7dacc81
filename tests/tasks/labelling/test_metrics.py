import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import f1_score

from spmdp_gym.tasks.labelling.metrics import accuracy, marks_spans, span_f1, spans

LABEL = st.sampled_from(["O", *(f"{tag}-{kind}" for tag in "BIES" for kind in ("PER", "A-B"))])


@given(st.lists(st.lists(st.tuples(LABEL, LABEL), min_size=1), min_size=1))
def test_span_f1_equals_seqevals(sentences):
    outputs, golds = ([[pair[side] for pair in each] for each in sentences] for side in (0, 1))
    assert span_f1(outputs, golds) == pytest.approx(100 * f1_score(golds, outputs, zero_division=0))


def test_every_scheme_marks_the_same_spans():
    for labels in ("B-X I-X B-X O", "I-X I-X B-X O", "B-X E-X S-X O", "B-X L-X U-X O"):
        assert spans(labels.split()) == {(0, 2, "X"), (2, 3, "X")}


def test_only_span_labels_get_a_span_score():
    assert marks_spans(["O", "B-PER"]) and marks_spans("BIO")
    assert not any(map(marks_spans, (["NOUN", "O"], ["O"], [0, 1], ["S", "L"])))


def test_accuracy_counts_elements_not_sequences():
    assert accuracy([["a"], ["b", "b", "b"]], [["x"], ["b", "b", "b"]]) == 75
