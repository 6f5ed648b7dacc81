import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.data.tokens.plain_text import pieces, sentences_of, text_of, tokens_of
from spmdp_gym.tasks.generation.text.env import speeches


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (
            "It\u2019s well-known--$1,000.50, (really)!",
            "It's well-known — $ 1,000.50 , ( really ) !",
        ),
        ("cafe\u0301,then <unk>", "café , then <unk>"),
        ("हिन्दी भाषा।", "हिन्दी भाषा ।"),
        ("猫がいる。", "猫 が い る 。"),
    ],
)
def test_tokens(text, tokens):
    assert tokens_of(text) == tokens.split()


@given(st.text("ab1 .,:'\"-($<>)猫。") | st.text(st.characters(exclude_categories=["M", "C"])))
def test_written_tokens_read_back_the_same(text):
    assert tokens_of(text_of(tokens_of(text))) == tokens_of(text)


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (
            'Title\r\n\r\nMr. J. Doe said, "Go home." So did\r\nI. Why?! (Ask.) No',
            ["Title", 'Mr. J. Doe said, "Go home."', "So did I.", "Why?!", "(Ask.)", "No"],
        ),
        ("Blue Moon\nlet it be\n\nHey Jude", ["Blue Moon", "let it be", "Hey Jude"]),
        (" \n", []),
    ],
)
def test_sentences(text, sentences):
    assert list(map(text_of, sentences_of(text))) == sentences


def test_a_long_sentence_is_cut_at_punctuation_and_loses_nothing():
    assert list(pieces("abcd;efghijklm", 6)) == ["abcd;", "efghij", "klm"]


def test_a_users_file_gives_the_vocabulary_of_its_training_part_alone(tmp_path):
    (tmp_path / "train").write_text("The café is open. The café is shut.", "utf-16")
    (tmp_path / "test").write_text("The bar is shut. Yes")
    paths = {split: tmp_path / split for split in ("train", "test")}
    env = gym.make(
        "Generate-Text-v0", **paths, split="test", max_vocabulary=4, prime_length=1
    ).unwrapped
    assert env.problem.names == ["<stop>", "The", "café", "is", ".", "<unk>"]
    assert [x.prime for x in env.examples.inputs] == ["The", ""]
    assert env.examples.golds == ["bar is shut.", "Yes"]
    assert env.problem.metrics(["<unk> is.", "The"], env.examples.golds) == {
        "edit_similarity": 37.5
    }
    assert env.corpus is None


@pytest.mark.corpus("inaugural")
def test_every_speech_is_decoded_rightly():
    texts = speeches()
    assert len(texts) == 59
    assert "sabbatical—and" in texts[54]
    assert {c for speech in texts for c in speech if not c.isascii()} == set("—…\u2019“”")
