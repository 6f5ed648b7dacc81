"""Files as spreadsheets save them give the clean file's examples, or say what is ambiguous."""

import pytest

from spmdp_gym import InputError
from spmdp_gym.data.text import TextStream
from spmdp_gym.tasks.labelling.data_form import ExpectedInput
from spmdp_gym.tasks.labelling.files.reading import parse_labelled
from spmdp_gym.tasks.labelling.files.writing import Writer
from spmdp_gym.tasks.labelling.lists import from_pairs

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
def test_a_form_is_read_as_the_clean_file_and_written_back_in_kind(text, label_column):
    examples = parse_labelled(text, "f", label_column)
    assert (examples.inputs, examples.golds) == (TOKENS, LABELS)

    def predict(inputs):
        assert inputs == TOKENS
        return LABELS

    expected = ExpectedInput(1, 1, False, {"O", "B-PER", "B-LOC"})
    writer = Writer(predict, label_column, expected)
    out = "".join(writer.in_kind(writer.file(TextStream.of(text, "f"))))
    added = [b.removeprefix(a)[1:] for a, b in zip(text.split("\n"), out.split("\n"), strict=True)]
    assert [cell for cell in added if cell not in ("", "predicted")] == LABELS[0] + LABELS[1]


@pytest.mark.parametrize(
    ("text", "label_column", "message"),
    [
        ("B-PER Bo\nO ran\n", None, "column 1 looks more like labels.*label_column=1"),
        ("Bo B-PER x\nran O y\n", None, "label_column=2"),
        ("".join(f"{'NV'[k % 2]} word{k}\n" for k in range(30)), None, "label_column=1"),
        ("".join(f"w{k % 70} lemma{k % 60}\n" for k in range(80)), None, "2 looks like words"),
        ('{"tokens": ["a"], "pos": ["N"]}', None, "no key 'tags'.*'pos'.*label_column=KEY"),
        ('{"tokens": ["a", "b"], "tags": ["N"]}', None, "line 1: 2 tokens but 1 labels"),
        ('{"tokens": "a b", "tags": ["N"]}', None, "'tokens' is 'a b', but a list"),
        ('{"tokens": ["a", null], "tags": [1, 2]}', None, "token 2 is None, but a string"),
        ('{"tokens": ["a"], "tags": [null]}', None, "the label None is not"),
        ('[\n {"tokens": ["a"], "tags": ["N"]}\n', None, "line 3, .*not JSON.*end of the file"),
        ("Bo ran all the way to town.\n", None, "looks like plain text"),
        ("Bo ran all the way to town.\nSo did the rest of us.", None, "looks like plain text"),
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


def test_words_in_place_of_labels_are_caught_in_lists_too():
    with pytest.raises(InputError, match=r"Each pair is \(sequence, labels\)"):
        from_pairs([(["N", "V"], [f"dog{k}", f"ran{k}"]) for k in range(40)], "train")


@pytest.mark.parametrize(
    ("tokens", "wanted"),
    [
        ('[["a", "N"], ["b", "V"]]', [("a", "N"), ("b", "V")]),
        ("[[1, 2], [3, 4.5]]", [(1, 2), (3, 4.5)]),
    ],
)
def test_json_tokens_may_have_columns(tokens, wanted):
    examples = parse_labelled(f'{{"tokens": {tokens}, "ner_tags": [0, 3]}}', "f")
    assert (list(map(tuple, examples.inputs[0])), examples.golds) == (wanted, [[0, 3]])


WORDS_ONLY = ExpectedInput(1, 1, False, {"O", "B-PER", "."})


def sequences(text, format=None, expected=WORDS_ONLY):
    seen = []

    def predict(inputs):
        seen.extend(" ".join(x) for x in inputs)
        return [["O"] * len(x) for x in inputs]

    writer = Writer(predict, None, expected, format=format)
    list(writer.in_kind(writer.file(TextStream.of(text, "f"))))
    return seen


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Bo ran", ["Bo ran"]),
        ("Bo ran.\nSo did Al.\n\nWhy?\n", ["Bo ran .", "So did Al .", "Why ?"]),
        ("Bo ran .\nAl ran .\n", ["Bo ran .", "Al ran ."]),
        ("Well, Bo ran\nOh, Al ran\n", ["Well , Bo ran", "Oh , Al ran"]),
        ("Bo read the label\nAl ran off home\n", ["Bo read the label", "Al ran off home"]),
        (
            "Bo is in class\nAl ran\nSo did we all today",
            ["Bo is in class", "Al ran", "So did we all today"],
        ),
        ("a b c d e f g h i j k.\n" * 12, ["a b c d e f g h i j k ."] * 12),
        ("#news Bo ran\n@al did too\n", ["#news Bo ran", "@al did too"]),
        (
            "Code, data, docs\nBo ran, Al did not, so what\n",
            ["Code , data , docs", "Bo ran , Al did not , so what"],
        ),
        ("Bo\nran\n", ["Bo ran"]),
        ("Bo B-PER\n", ["Bo"]),
        ("Bo _\nran _\n", ["Bo ran"]),
        ("1 Bo\n2 ran\n3 off\n", ["Bo ran off"]),
        ("id,token,note\n7,Bo,x\n8,ran,y\n", ["Bo ran"]),
        ("Token\nBo\nToken\nran\n", ["Token Bo Token ran"]),
    ],
)
def test_plain_text_and_columns_are_told_apart(text, wanted):
    assert sequences(text) == wanted


@pytest.mark.parametrize(
    ("text", "columns", "plain"),
    [
        ("Bo ran\nAl left\n", ["Bo Al"], ["Bo ran", "Al left"]),
        ("New York\nis\nbig\n", ["New York is big"], ["New York", "is", "big"]),
    ],
)
def test_lines_that_fit_both_need_the_flag(text, columns, plain):
    with pytest.raises(InputError, match=r"--format columns.*--format text"):
        sequences(text)
    assert (sequences(text, "columns"), sequences(text, "text")) == (columns, plain)


def test_a_model_of_several_columns_refuses_plain_text():
    with pytest.raises(InputError, match="is plain text, but the model reads 2 input columns"):
        sequences("Bo ran far off\nAl did not\n", expected=ExpectedInput(2, 2, False))


def test_earlier_predictions_are_no_input(caplog):
    examples = parse_labelled("word tag predicted\nBo B-PER O\nran O O\n", "f")
    assert (examples.inputs, examples.golds) == ([["Bo", "ran"]], [["B-PER", "O"]])
    assert parse_labelled("word predicted\nBo B-PER\nran O\n", "f").golds == [["B-PER", "O"]]
    assert not caplog.text
    parse_labelled("Bo N N\nran V V\n", "f")
    assert "column 2 is an input, but nearly always equals the label in column 3" in caplog.text


@pytest.mark.parametrize(
    ("labels", "noticed"), [({"O", "B-PER"}, True), ({"NNP"}, True), ({"NOUN"}, False)]
)
def test_labels_of_another_kind_do_not_replace_upos(labels, noticed, caplog):
    sequences("1\tBo\t_\tPROPN" + "\t_" * 6, expected=ExpectedInput(1, 1, False, labels))
    assert ("so they go to MISC" in caplog.text) == noticed
