"""Labelled tokens in each form that we read, and what the user is told about them."""

import csv
import io
import json
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spmdp_agents import Dagger, evaluate

from spmdp_gym import InputError
from spmdp_gym.data.tokens.conllu import parse_conllu
from spmdp_gym.tasks.labelling.files.reading import parse_labelled

CASES = Path(__file__).parents[3] / "fixtures" / "tagging"


def make(train, **keywords):
    return gym.make("SeqLabel-v1", train=train, features="paper", **keywords).unwrapped


def spelled(examples):
    pairs = zip(examples.inputs, examples.golds, strict=True)
    return " | ".join(" ".join(map("{}/{}".format, *pair)) for pair in pairs)


@pytest.fixture
def tagger(spmdp, tmp_path):
    """Trains on a file or on lists, and gives a function that predicts for a file's text."""

    def train(data, **keywords):
        Dagger().learn(make(data, **keywords)).save(tmp_path / "model")

        def predict(text, name="new"):
            (tmp_path / name).write_text(text, "utf-8")
            code, out, err = spmdp("predict", tmp_path / "model", tmp_path / name)
            assert code == 0, err
            return out

        return predict

    return train


@pytest.mark.parametrize(
    ("name", "keywords", "wanted"),
    [
        ("sentence-per-row.csv", {}, "Mira/B-PER saw/O Oslo/B-LOC | Tom/B-PER left/O"),
        ("document-ids.csv", {}, "Al/B-PER ran/O home/O | Bo/B-PER sat/O down/O"),
        ("ids-no-header.csv", {}, "Al/B-PER ran/O home/O | Bo/B-PER sat/O down/O"),
        ("first-row.tsv", {}, "Acme/ENTITY opens/O shops/O | it/O grows/VERB"),
        ("word-slash-tag.txt", {}, "The/DT dog/NN barks/VBZ | A/DT cat/NN sleeps/VBZ"),
        ("constant-columns.conll", {}, "Mira/B-PER saw/O Oslo/B-LOC"),
        ("label-with-space.conll", {}, "Mira/B-First Name saw/O us/O"),
        ("blank-token.tsv", {}, "Mira/B-PER  /O ran/O"),
        ("tab-in-cell.csv", {}, "Mira\tLee/B-PER ran/O home/O"),
        ("windows.conll", {}, "CAFÉ\u2019S/O café/O été/B-DATE"),
        ("label-studio.json", {}, "Mira/B-PER ran/O"),
        ("misc.conllu", {"label_column": "misc:Tag"}, "Mira/B-PER ran/O"),
        ("eleven.conllup", {"label_column": "NE"}, "Mira/B-PER ran/O"),
        ("integer-tags.jsonl", {"labels": "O,B-PER,I-PER"}, "Mira/B-PER Lee/I-PER ran/O"),
        (
            "two-label-columns.tsv",
            {"columns": "_,word,label,_"},
            "Bank/B-ORG Oslo/I-ORG opens/O | Bergen/B-LOC grows/O",
        ),
    ],
)
def test_a_file_that_was_misread_or_refused(name, keywords, wanted):
    assert spelled(make(CASES / name, **keywords).examples) == wanted


def test_labels_of_two_words_stay_whole():
    assert make(CASES / "two-word-labels.tsv").problem.labels == [
        "common noun",
        "main verb",
        "proper noun",
    ]


@pytest.mark.parametrize("name", ["eleven.conllup", "eight.conll"])
def test_the_parser_reads_other_widths(name, spmdp, tmp_path):
    env = gym.make("DepParse-v0", train=CASES / name).unwrapped
    assert [head for head, _ in env.examples.golds[0]] == [2, 0]
    Dagger().learn(env).save(tmp_path / "parser")
    assert spmdp("predict", tmp_path / "parser", CASES / name).out == (CASES / name).read_text()


def test_a_quoted_comma_is_a_form_unless_a_spreadsheet_wrote_the_file():
    line = '1\t","\t_\tPUNCT\t_\t_\t0\troot\t_\t_\n'
    assert parse_conllu(line, "f").sentences[0].column("form") == ['","']
    assert parse_conllu(line + "\t" * 9 + "\n", "f").sentences[0].column("form") == [","]


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("zero-for-o.txt", "zero-for-o.txt, line 4: the label '0' is not O"),
        ("integer-tags.jsonl", "--env labels="),
        ("document-ids.csv", "2 sentences and 6 tokens, read as columns=document,word,label"),
        ("document-ids.csv", "2 labels: O (4), B-PER (2)"),
        ("document-ids.csv", "First sentence: Al/B-PER  ran/O  home/O"),
    ],
)
def test_the_user_is_told(name, told, caplog):
    make(CASES / name)
    assert told in caplog.text


def test_bmes_has_a_span_score():
    env = make(CASES / "bmes.txt")
    assert evaluate(Dagger().learn(env), env)["span_f1"] == 100


def test_two_columns_of_entities_stop_training_but_chunks_do_not():
    with pytest.raises(InputError, match=r"columns 3 and 4 .* columns=_,word,label,_\."):
        make(CASES / "two-label-columns.tsv")
    read = parse_labelled("EU NNP B-NP B-ORG\nrejects VBZ B-VP O\n", "f")
    assert read.inputs == [[("EU", "NNP", "B-NP"), ("rejects", "VBZ", "B-VP")]]


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("f", "a|N b/c|V\n\nd|N\n", "a/N b/c/V | d/N"),
        ("f", "1/2/CD a/DT b/NN\r\n", "1/2/CD a/DT b/NN"),
        ("f", "a/N\nb/V\n\nc/N\n", "a/N b/V | c/N"),
        ("f", "a/b X\nc/d Y\n", "a/b/X c/d/Y"),
        ("f", "a b\tN V\nc d e\tN V N\n", "a/N b/V | c/N d/V e/N"),
        ("f.csv", "id,tokens,ner_tags\n7,['a' 'b'],[1 -100]\n8,['c'],[0]\n", "a/1 | c/0"),
        ("f.csv", 'sentence,word_labels\na b,"N,V"\nc d,"V,N"\n', "a/N b/V | c/V d/N"),
        ("f.csv", "text,labels\na\xa0b,N\xa0V\nc d,V N\n", "a/N b/V | c/V d/N"),
        ("f.csv", "Satz;Marken\na b;N V\nc d e;N V N\n", "a/N b/V | c/N d/V e/N"),
        ("f.csv", "id,word,tag\n1,a,N\n1,b,V\n2,c,N\n2,d,V\n", "a/N b/V | c/N d/V"),
        ("f", "s1 1 a N\ns1 2 b V\ns1 3 c V\ns2 1 d N\ns2 2 e V\n", "a/N b/V c/V | d/N e/V"),
        ("f.csv", "New York,B-LOC\nSan Jose,B-LOC\n", "New York/B-LOC San Jose/B-LOC"),
        ("f", "Wort\tTag\na\tNN\nb\tVB\n", "a/NN b/VB"),
        ("f", '{"text": "a b", "labels": ["N", "V"]}', "a/N b/V"),
        ("f", '[[["a", "b"], ["N", "V"]]]', "a/N b/V"),
        ("f", "# global.columns = FORM NE\n#\tO\na\tB-X\n", "#/O a/B-X"),
    ],
)
def test_other_files_of_those_kinds(name, text, wanted):
    assert spelled(parse_labelled(text, name)) == wanted


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.csv", "text,labels\na b,N V\nc d.,N V P\n", "line 3: 2 tokens but 3 labels"),
        ("f", "a/N b/V c/N\nd/N e f/V\n", "line 2: 'e' is not word/TAG"),
        ("f", '{"text": "a good film", "label": ["positive"]}', "text classification"),
        ("f", "#FORMAT=WebAnno TSV 3.3\n", "is WebAnno TSV"),
        ("f", '[{"id": 0, "paragraphs": []}]', "is spaCy 2 training JSON"),
        ("f", "( (S (NP (NNP Al)) (VP (VBD ran))))\n", "Penn brackets"),
        ("f", "B-NP\tw[0]=a\tw[1]=b\t__BOS__\nO\tw[0]=b\tw[-1]=a\t__EOS__\n", "CRFsuite data"),
    ],
)
def test_what_cannot_be_read_is_named(name, text, message):
    with pytest.raises(InputError, match=message):
        parse_labelled(text, name)


TOKEN = st.text(st.sampled_from("abé\U0001f600,;'\"/|#"), min_size=1, max_size=3)
PAIR = st.lists(st.tuples(TOKEN, st.sampled_from(["O", "B-X"])), min_size=2, max_size=4)


def as_sheet(rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


WRITERS = {
    "slash.txt": lambda ps: "".join(" ".join(map("{}/{}".format, *p)) + "\n" for p in ps),
    "words.csv": lambda ps: as_sheet([["text", "labels"], *(map(" ".join, p) for p in ps)], ","),
    "lists.csv": lambda ps: as_sheet([["tokens", "tags"], *ps], ";"),
    "array.json": lambda ps: json.dumps([{"tokens": x, "tags": y} for x, y in ps], indent=1),
}


@settings(max_examples=40)
@given(
    st.lists(PAIR, max_size=3),
    st.sampled_from(sorted(WRITERS)),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_form_reads_the_same_however_it_was_saved(tmp_path, given, name, end, encoding):
    pairs = [(["Al", "ran", "off", "to", "bed"], ["B-X", "O", "O", "O", "O"])]
    pairs += [tuple(map(list, zip(*each, strict=True))) for each in given]
    (tmp_path / name).write_bytes(WRITERS[name](pairs).replace("\n", end).encode(encoding))
    examples = make(tmp_path / name).examples
    assert list(zip(examples.inputs, examples.golds, strict=True)) == pairs


def test_predictions_come_back_in_each_form(tagger):
    predict = tagger(CASES / "constant-columns.conll")
    assert predict("Mira saw Oslo") == "Mira\tB-PER\nsaw\tO\nOslo\tB-LOC\n\n"
    assert predict("Mira -X- _\nsaw -X- _\n") == "Mira -X- _ B-PER\nsaw -X- _ O\n"
    assert predict("Mira/O saw/O\n") == "Mira/O/B-PER saw/O/O\n"
    assert predict("id,text\n7,Mira saw\n", "a.csv") == "id,text,predicted\n7,Mira saw,B-PER O\n"
    assert json.loads(predict('[\n{"tokens": ["Mira"]},\n{"text": "Mira saw Oslo"}]')) == [
        {"tokens": ["Mira"], "predicted": ["B-PER"]},
        {"text": "Mira saw Oslo", "predicted": [[0, 4, "PER"], [9, 13, "LOC"]]},
    ]


def test_a_model_remembers_its_columns_and_its_key_in_misc(tagger):
    predict = tagger(CASES / "two-label-columns.tsv", columns="_,word,label,_")
    assert predict("1\tBergen\tO\tB-ORG\n2\tgrows\tO\tO\n").split()[4::5] == ["B-LOC", "O"]
    predict = tagger(CASES / "misc.conllu", label_column="misc:Tag")
    lines = predict((CASES / "misc.conllu").read_text().replace("Tag=B-PER", "SpaceAfter=No"))
    assert lines.split()[9::10] == ["SpaceAfter=No|Tag=B-PER", "Tag=O"]


def test_a_label_stays_one_cell_of_text(tagger):
    predict = tagger([(["a", "b"], ["x\ty\n", "=1+1"])])
    assert predict("a\nb\n") == "a x\\ty\\n\nb =1+1\n"
    assert predict("id,word\n1,a\n2,b\n", "a.csv").split() == [
        "id,word,predicted",
        "1,a,x\\ty\\n",
        "2,b,'=1+1",
    ]


def test_lists_of_feature_strings_are_features():
    x = [["bias", "word=al", "BOS"], ["bias", "word=ran", "-1:word=al", "EOS"]]
    env = make([(x, ["N", "V"])])
    assert env.problem.content.names == sorted({*x[0], *x[1]})
    assert Dagger().learn(env).predict([[["word=al"], ["word=ran"]]]) == [["N", "V"]]


@pytest.mark.parametrize("x", [["Al", "ran"], ["Al", "ran", "off"], [("Al", "N"), ("ran", "V")]])
def test_predict_refuses_training_pairs(x):
    pairs = [(x, ["B-X", "O", "O"][: len(x)])]
    agent = Dagger().learn(make(pairs))
    assert agent.predict([x]) == [pairs[0][1]]
    with pytest.raises(InputError, match="Input 0 is a pair"):
        agent.predict(pairs)


@pytest.mark.parametrize(
    "text",
    [
        "doc_id,sent_id,token,label\nd1,1,Al,B-X\nd1,1,ran,O\nd2,1,Bo,B-X\nd2,1,sat,O\n",
        "token,tag,sent_no\nAl,B-X,7\nran,O,7\nBo,B-X,8\nsat,O,8\n",
        "text,bio\nAl ran,B-X O\nBo sat,B-X O\n",
        "utterance,slots,label\nAl ran,B-X O,move\nBo sat,B-X O,rest\n",
        "text,labels\nAl ran,B-X|O\nBo sat,B-X|O\n",
        "Satz;Wort;Etikett\n1;Al;B-X\n1;ran;O\n2;Bo;B-X\n2;sat;O\n",
        "Al_B-X ran_O\nBo_B-X sat_O\n",
    ],
)
def test_other_layouts_give_the_same_two_sentences(text):
    assert spelled(parse_labelled(text, "f.csv")) == "Al/B-X ran/O | Bo/B-X sat/O"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TOKEN\tNE\tMISC\nAl\tB-X\t_\nran\tO\t_\n", "label_column=2"),
        ("sentence|word|tag\n1|Al|B-X\n1|ran|O\n", "bars between its columns"),
        ("text,start,end,label\nAl ran far away,0,2,X\nBo sat down here,0,2,X\n", "span on each"),
        ("Al\tB-X\nran\t\nfar\t\n", "every token needs one"),
    ],
)
def test_a_layout_that_would_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_labelled(text, "f")


def test_an_input_that_gives_the_entities_away_gets_a_notice(caplog):
    parse_labelled("Al\tN\tB-X\nran\tV\tO\nhome\tN\tO\n\n" * 4, "f")
    assert "tells exactly" not in caplog.text
    parse_labelled("Al\tann1\tB-X\nran\t-\tO\nhome\t-\tO\n\n" * 4, "f")
    assert "column 2 is an input, but tells exactly" in caplog.text


def test_integer_tags_that_pandas_saved_as_floats_take_names(tmp_path):
    (path := tmp_path / "f.csv").write_text("word,label\nAl,1.0\nran,0.0\n")
    assert spelled(make(path, labels=["O", "B-X"]).examples) == "Al/B-X ran/O"
