"""Raw text is cut into words as the treebank was."""

import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.data.corpora.catalogue import fetch
from spmdp_gym.data.tokens.conllu import Written, as_treebank, parse_conllu, read_conllu
from spmdp_gym.data.tokens.tokeniser import Splitter

CASE = Path(__file__).parents[2] / "fixtures/tagging/contractions"


def written(line):
    """`no=em+o` is a multiword token, and `a~` has no space after it."""
    items = [item.rstrip("~").partition("=") for item in line.split()]
    words = {at: own.split("+") for at, (_, _, own) in enumerate(items) if own}
    glued = [at for at, item in enumerate(line.split()) if item.endswith("~")]
    return Written([token for token, _, _ in items], words, glued)


LINES = [
    "no=em+o sul", "fazê-lo=fazer+lo vendê-lo=vender+lo", "Ada's=Ada+'s hat", "bien~ -~ estar",
    "darse=dar+se irse=ir+se verse=ver+se base", "parents'=parents+' car", "say '~ hello~ '",
    *["il parle des=de+les chats", "il a des chats", "je parle des=de+les os", "on a des os"],
]  # fmt: skip
SPLITTER = Splitter.from_state(json.loads(json.dumps(Splitter.fit(list(map(written, LINES))))))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("No sul, (no) NO", "Em o sul , ( em o ) EM O"),
        ("comê-lo", "comer lo"),
        ("Bo\u2019s well-known Al-Bo's 1-2", "Bo \u2019s well - known Al - Bo 's 1-2"),
        ("lavarse base", "lavar se base"),
        ("'go' hosts'", "' go ' hosts '"),
        ("elle parle des rats", "elle parle de les rats"),
        ("elle a des rats", "elle a des rats"),
    ],
)
def test_tokens_are_split_by_table_rule_and_context(line, words):
    assert [w for token in SPLITTER.tokens(line, ()) for w in token.words] == words.split()


def test_a_known_word_that_begins_with_a_hyphen_is_cut_off():
    assert [token.text for token in SPLITTER.tokens("Va-t-il", {"-t-il"})] == ["Va", "-t-il"]


@given(
    st.lists(
        st.sampled_from(["no", "Bo's", "ê-lo", " ", "\t", "-", "'", "İ", "#", "_"])
        | st.text(max_size=2)
    )
)
def test_any_line_gives_conllu_whose_tokens_spell_it(pieces):
    line = "".join(filter(str.isprintable, "".join(pieces)))
    if tokens := SPLITTER.tokens(line, ()):
        text = "".join(as_treebank("f", [(line, tokens)], itertools.count(1)).lines)
        assert f"# text = {line.strip()}\n" in text
        texts, words, _ = parse_conllu(text, "f").sentences[0].written()
        assert "".join(texts) == "".join(line.split()) and all(map(all, words.values()))


def test_a_tagger_piped_into_a_parser_gives_the_treebanks_words(spmdp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, new = ["--train", CASE / "train.conllu", "--out"], CASE / "new.txt"
    spmdp("train", "SeqLabel-v1", *train, "tagger")
    spmdp("train", "DepParse-v0", *train, "parser")
    spmdp("train", "DepParse-v0", *train, "alone", "--env", "reads=form")
    Path("tagged").write_text(spmdp("predict", "tagger", new).out, "utf-8")
    wanted = (CASE / "expected.conllu").read_text("utf-8")
    assert spmdp("predict", "parser", "tagged").out == wanted
    assert "3-4\tno\t_\t_\t_\t_\t_\t_\t_\t_\n3\tem\t" in spmdp("predict", "alone", new).out
    assert "em\tADP\no\tDET\n" in spmdp("predict", "tagger", new, "--to", "columns").out
    spans = json.loads(spmdp("predict", "tagger", new, "--to", "jsonl").out)["predicted"]
    assert spans[2:4] == [[10, 12, "ADP"], [10, 12, "DET"]]


@pytest.mark.corpus("ud-english-ewt")
def test_english_multiword_tokens_are_found_in_new_text():
    train, dev = (
        [
            s.written()
            for s in read_conllu(fetch("ud-english-ewt") / f"en_ewt-ud-{x}.conllu").sentences
        ]
        for x in ("train", "dev")
    )
    splitter = Splitter.fit(train)
    same = [
        splitter.words_of(tokens[at]) == own
        for tokens, words, _ in dev
        for at, own in words.items()
    ]
    assert sum(same) > 0.9 * len(same)
