"""Scripts whose names are not whole words between spaces."""

import random

import gymnasium as gym
import pytest
from spmdp_agents import Dagger, load


def texts(count, seed, letters, kinds, frames):
    """Made-up names, whose last character tells their type."""
    rng, found = random.Random(seed), []
    for _ in range(count):
        (kind, last), (before, after) = rng.choice([*kinds.items()]), rng.choice(frames)
        name = "".join(rng.choices(letters, k=rng.randint(2, 4))) + last
        found.append((before + name + after, [(len(before), len(before + name), kind)]))
    return found


JAPANESE = (
    "山川田中本木林森石井",
    {"LOC": "市", "ORG": "社"},
    [("", "は大きい。"), ("きのう", "に行った。")],
)
KOREAN = (
    "가나다라마바자차카타",
    {"LOC": "시", "ORG": "사"},
    [("", "에서 왔다."), ("어제 ", "를 봤다.")],
)


@pytest.mark.parametrize("language", [JAPANESE, KOREAN])
def test_new_names_are_found_with_no_setting(language, tmp_path):
    env = gym.make("SeqLabel-v1", train=texts(80, 0, *language))
    assert env.unwrapped.traits["order"] == "right-to-left"
    Dagger().learn(env).save(tmp_path / "m")
    inputs, spans = zip(*texts(30, 1, *language), strict=True)
    assert load(tmp_path / "m").predict(inputs) == list(spans)


def test_a_character_reads_its_run_and_its_own_sentence_only():
    train = [("東京タワーへ", [(0, 5, "LOC")]), ("大阪", [])]
    env = gym.make("SeqLabel-v1", train=train, order="left-to-right").unwrapped
    observation, _ = env.reset(options={"index": 0})
    for _ in range(2):
        observation, *_ = env.step(observation.actions[0])
    names = {name.partition(" -> ")[0] for name in env.named_features(observation.actions[0])}
    assert {
        "role[0]='first' run[0]='タワー'",
        "role[0]='first' run[first,-1]='東京'",
        "word[first,in0...]='ー'",
        "word[pair-12...]='東' word[pair-12,+1...]='京'",
    } <= names
    assert not any("大" in name for name in names)


def test_words_that_are_already_cut_keep_the_features_of_words():
    train = [(["東京", "に", "行く"], ["B-LOC", "O", "O"])]
    assert not gym.make("SeqLabel-v1", train=train).unwrapped.traits["characters"]


def test_a_model_of_a_character_a_line_cuts_raw_text_into_characters(spmdp, tmp_path):
    pairs = gym.make("SeqLabel-v1", train=texts(80, 0, *KOREAN)).unwrapped.examples
    train = [
        ([c.strip() for c in x], list(y)) for x, y in zip(pairs.inputs, pairs.golds, strict=True)
    ]
    Dagger().learn(gym.make("SeqLabel-v1", train=train)).save(tmp_path / "m")
    (tmp_path / "a.jsonl").write_text('{"text": "어제 가나시를 봤다."}', "utf-8")
    assert '[[3, 6, "LOC"]]' in spmdp("predict", tmp_path / "m", tmp_path / "a.jsonl").out
