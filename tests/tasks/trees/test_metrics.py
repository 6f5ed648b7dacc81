import pytest

from spmdp_gym.data.documents.reading import parse_document as xml
from spmdp_gym.tasks.trees.metrics import mean_similarities, similarities

GOLD = xml("<r><s><a>x</a><a>x</a></s><b>y</b></r>")


def test_the_three_scores_of_an_example_worked_on_paper():
    # Subtrees: a(x) twice and b(y), of 5 and 5. Paths: one r/s/a x and r/b y, of 3 and 3.
    scores = similarities(xml("<r><s><a>x</a></s><a>x</a><b>y</b></r>"), GOLD)
    assert scores == pytest.approx({"f_structure": 3 / 5, "f_path": 2 / 3, "f_content": 1})


def test_parts_are_multisets():
    scores = similarities(xml("<r><s><a>x</a></s><b>y</b><b>y</b></r>"), GOLD)
    assert scores["f_content"] == pytest.approx(2 / 3)


def test_only_structure_sees_order():
    scores = similarities(xml("<r><b>y</b><s><a>x</a><a>x</a></s></r>"), GOLD)
    assert scores == pytest.approx({"f_structure": 4 / 5, "f_path": 1, "f_content": 1})


def test_documents_count_equally():
    assert set(mean_similarities([GOLD, xml("<r/>")], [GOLD, GOLD]).values()) == {50}
