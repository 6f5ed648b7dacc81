"""Files as spreadsheets save them give the clean file's examples, or say what is ambiguous."""

import pytest

from spmdp_gym import InputError
from spmdp_gym.tasks.labelling.files import Layout, parse_labelled, with_predictions

TOKENS = [["New York", ",", '"'], ["Bo", "ran"]]
LABELS = [["B-LOC", "O", "O"], ["B-PER", "O"]]


@pytest.mark.parametrize(
    ("text", "label_column"),
    [
        ('New York\tB-LOC\n,\tO\n"\tO\n\nBo\tB-PER\nran\tO\n', None),
        ('Word\tTag\nNew York\tB-LOC\n,\tO\n""""\tO\n\t\nBo\tB-PER\nran\tO\n', None),
        ('"New York"\t"B-LOC"\n","\t"O"\n""""\t"O"\n\n"Bo"\t"B-PER"\n"ran"\t"O"\n', None),
        ('token,label\nNew York,B-LOC\n",",O\n"""",O\n,\nBo,B-PER\nran,O\n', None),
        ('New York, B-LOC\n",", O\n"""", O\n\nBo, B-PER\nran, O\n', None),
        ('New York;B-LOC;\n,;O;\n"""";O;\n;;\nBo;B-PER;\nran;O;\n', None),
        ('NER tag;Word\nB-LOC;New York\nO;,\nO;""""\n;\nB-PER;Bo\nO;ran\n', None),
        ('B-LOC\tNew York\nO\t,\nO\t"\n\nB-PER\tBo\nO\tran\n', 1),
        ('Sentence #,Word,Tag\n1,New York,B-LOC\n,",",O\n,"""",O\n2,Bo,B-PER\n,ran,O\n', None),
        (
            'sent_id\tword\tpos\n1\tNew York\tB-LOC\n\t,\tO\n1\t"\tO\n2\tBo\tB-PER\n2\tran\tO\n',
            "POS",
        ),
    ],
)
def test_a_form_is_read_as_the_clean_file_and_written_back_in_kind(text, label_column, tmp_path):
    examples = parse_labelled(text, "f", label_column)
    assert (examples.inputs, examples.golds) == (TOKENS, LABELS)

    def predict(inputs):
        assert inputs == TOKENS
        return LABELS

    (tmp_path / "f").write_text(text)
    out = with_predictions(tmp_path / "f", predict, label_column, Layout(1, 1, False))
    added = [b.removeprefix(a)[1:] for a, b in zip(text.split("\n"), out.split("\n"), strict=True)]
    assert [cell for cell in added if cell not in ("", "predicted")] == LABELS[0] + LABELS[1]


@pytest.mark.parametrize(
    ("text", "label_column", "message"),
    [
        ("B-PER Bo\nO ran\n", None, "column 1 looks more like labels.*label_column=1"),
        ("Bo B-PER x\nran O y\n", None, "label_column=2"),
        ("".join(f"{'NV'[k % 2]} word{k}\n" for k in range(30)), None, "label_column=1"),
        ("Bo B-PER\n", 3, "no label_column 3. Choose from: 1, 2"),
        ("1,5;2,5;up\n0,5;1;down\n", None, "line 1: column 1 is '1,5'"),
        ("1\tBo\t_\tX\t_\t_\t0\troot\t_\t_\n", "ner", "upos, xpos"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_way_out(text, label_column, message):
    with pytest.raises(InputError, match=message):
        parse_labelled(text, "f", label_column)


def test_an_unknown_header_is_pointed_out(caplog):
    parse_labelled("Wort Klasse\n" + "Bo N\nlief V\n" * 20, "f")
    assert "f, line 1: no other token has the label 'Klasse'" in caplog.text
