"""The table of formats: which row a file gets, and what a new row gives."""

import dataclasses
import io

import gymnasium as gym
import pytest

from spmdp_gym import InputError
from spmdp_gym.data.formats import FORMATS, Format, Hints, SentenceFile
from spmdp_gym.data.json_lines import Records
from spmdp_gym.data.text import TextStream
from spmdp_gym.task_files import Job, convert
from tests.own_data import conllu_text

SAMPLES = {
    "jsonl": '{"tokens": ["Bo"], "tags": ["N"]}\n',
    "pubtator": "1|t|Bo ran\n1\t0\t2\tBo\tPER\n",
    "conllu": "1\tBo\t_\tN\t_\t_\t0\troot\t_\t_\n",
    "rows": "text,labels\nBo ran,N V\nAl left,N V\n",
    "tagged": "Bo/N ran/V\nAl/N left/V\n",
    "columns": "Bo N\nran V\n\nAl N\n",
    "text": "Bo ran all the way to town.\nSo did the rest of us.\n",
}


@pytest.mark.parametrize("name", FORMATS)
def test_training_and_predicting_agree_on_a_files_format(name):
    def found(hints):
        return SentenceFile(TextStream.of(SAMPLES[name], "f"), hints).format

    assert found(Hints(columns=1, labels={"N", "V"})) == name
    if name == "text":
        with pytest.raises(InputError, match="looks like plain text"):
            found(Hints(labelled=True))
    else:
        assert found(Hints(labelled=True)) == name


@dataclasses.dataclass
class Arrows(Records):
    """Lines such as `Bo ran => N V`."""

    def with_key(self, key, values):
        pairs = zip(self.lines, values, strict=True)
        return "".join(f"{line.rstrip()} => {' '.join(labels)}\n" for line, labels in pairs)


def read_arrows(file, size):
    lines = list(file.stream.lines())
    halves = (map(str.split, line.split("=>")) for line in lines)
    objects = (dict(zip(["tokens", "tags"], each, strict=True)) for each in halves)
    yield Arrows(file.stream.source, lines=lines, objects=dict(enumerate(objects)))


def test_a_row_and_a_reader_add_a_format(tmp_path, monkeypatch):
    row = Format((".arrows",), lambda file: "=>" in file.stream.head, read_arrows)
    monkeypatch.setattr("spmdp_gym.data.formats.FORMATS", {"arrows": row} | FORMATS)
    (path := tmp_path / "a.arrows").write_text("Bo ran => N V\n")
    (tmp_path / "b.conll").write_text("Al N\n")
    env = gym.make("SeqLabel-v1", train=tmp_path).unwrapped
    assert (env.examples.inputs, env.examples.golds) == (
        [["Bo", "ran"], ["Al"]],
        [["N", "V"], ["N"]],
    )
    job = Job(lambda inputs: [["V", "V"]], path, None, io.StringIO(), pytest.fail)
    convert(env.problem, job)
    assert job.stdout.getvalue() == "Bo ran => N V => V V\n"


def test_a_parser_reads_words_with_their_tags_as_it_reads_columns(tmp_path):
    (path := tmp_path / "in").write_text(conllu_text(4), "utf-8")
    problem, seen = gym.make("DepParse-v0", train=path).unwrapped.problem, []

    def predict(sentences):
        seen.extend(sentences)
        return [[(2, "nsubj"), (0, "root")]]

    first, second = problem.lexicon.tags[:2]
    path.write_text(f"Bo/{first} ran/{second}\n")
    convert(problem, Job(predict, path, None, io.StringIO(), pytest.fail))
    assert seen == [[("Bo", first), ("ran", second)]]


@pytest.mark.parametrize("end", ["", "\n", "\r"])
def test_the_last_line_counts_however_it_ends(end):
    text = "Well, Bo ran\nOh, Al left\nWe all ran home\n" * 2
    file = SentenceFile(TextStream.of(text.rstrip() + end, "f"), Hints(columns=1))
    assert len(file.as_columns.sample) == 6 and file.format == "text"


def test_a_sheet_with_only_its_header_is_no_sentence():
    file = SentenceFile(TextStream.of("sentence_id,word,tag\n", "f.csv"), Hints(columns=1))
    assert file.format == "columns" and not next(file.parts()).cells
