import pytest

from spmdp_gym.data.formats.spreadsheet import as_text


@pytest.mark.parametrize("cell", ["=1+1", " =A1", "+A1", "-2+3", "@SUM(A1)", "\tx", "="])
def test_a_formula_becomes_text(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["", "a=b", "B-PER", "-", "-100", "+1.5", "-1e-05"])
def test_other_cells_stay_as_they_are(cell):
    assert as_text(cell) == cell
