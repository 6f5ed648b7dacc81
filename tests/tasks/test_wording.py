"""Every family's features in words, beside the codes that programs look up."""

import re

import gymnasium as gym
import numpy as np
import pytest
from spmdp_agents.base.explanation import in_words

from spmdp_gym.tasks.trees.features.wording import fact_in_words, feature_in_words
from tests.own_data import tagged
from tools import gallery_data

CODE = re.compile(r"\]=|\w\.\w+=|N/A|<none>|<rare>|<open>| & ")
ORANGE_STRIPE = np.full((32, 32, 3), 255, np.uint8)
ORANGE_STRIPE[:8] = 255, 128, 0
LATIN = [
    (
        [
            ("magna", "ADJ", "magnus", "Case=Nom|Gender=Fem|Number=Sing"),
            ("canit", "VERB", "cano", "Mood=Ind|Number=Plur|VerbForm=Fin"),
            ("puella", "NOUN", "puella", "Case=Nom|Gender=Fem|Number=Sing"),
        ],
        [(3, "amod"), (0, "root"), (2, "nsubj")],
    )
] * 2
SHOP = [
    (
        f"<html><h1 id=top>{name}</h1><table class=facts><tr><th>Price<th>Made<tr><td>{price}"
        f"<td>By {maker}, in {town}, since {year}.</table><ul><li>{name}s<li>{town}s</ul></html>",
        f"<item><name>{name}</name><price>{price}</price><maker>{maker}</maker><town>{town}</town>"
        f"<tags><tag>{name}s</tag><tag>{town}s</tag></tags></item>",
    )
    for name, price, maker, town, year in [
        ("Lamp", 12, "Ada Byron", "Oslo", 1990),
        ("Desk", 80, "Alan", "Lima", 2001),
        ("Chair", 45, "Grace Hopper", "Rome", 1985),
    ]
]
# For each case: its id, its keywords, the actions to play first, and some codes with their words.
CASES = {
    "words": (
        "SeqLabel-v1",
        lambda _: {"train": [(["The", "Tel-42", "a"], ["D", "N", "?"]), *tagged(3)]},
        ["D"],
        {
            "word[-1]='The'": "the previous word is “The”",
            "suffix2[0]='42'": "this word ends in “42”",
            "prefix3[1]='a'": "the next word has the 3-letter prefix “a”",
            "word[2]=N/A": "the word 2 ahead is missing",
            "lower[-1]='the' shape[0]='ulod'": "the previous word has the lower-case form “the”, "
            "and this word has the shape “Aa-0”",
            "y[-1]=D y[-2]=N/A": "the previous label is “D”, and the position 2 back is before the "
            "start",
        },
    ),
    "free order": (
        "SeqLabel-v1",
        lambda _: {"train": [([[0.5, 0], [0, -2]], ["a", "?"])], "order": "free", "context": 2},
        [],
        {"x[0]": "column 0 of this element", "y[1]=?": "the next label is not chosen yet"},
    ),
    "own dictionaries": (
        "SeqLabel-v1",
        lambda _: {"train": [([{"my feature": "x"}], ["a"])]},
        [],
        {"my feature=x": "my feature=x"},
    ),
    "characters": (
        "SeqLabel-v1",
        lambda _: {"train": [("東京タワーへ 2回、", [(0, 5, "LOC")])], "order": "left-to-right"},
        [],
        {
            "role[0]='first' run[last,+1]='タワー'": "this character starts its run, "
            "and the next run is “タワー”"
        },
    ),
    "parsing": (
        "DepParse-v0",
        lambda _: {"train": LATIN, "reads": "upos,lemma,feats", "projective": False},
        ["shift"],
        {
            "s0.word=magnus s0.tag=ADJ": "the stack's top word is “magnus” and has the tag ADJ",
            "s1.tag=<none>": "the stack's 2nd word is missing",
            "s0~b0.agree=131": "the stack's top word disagrees in number with the buffer's "
            "first word",
            "s0.gap=1 b0.kind=VERB+Fin": "the stack's top word is 1 word before the buffer's first "
            "word, and the buffer's first word has the tag and inflection VERB+Fin",
        },
    ),
    "simplification": (
        "Simplify-News-v0",
        gallery_data.compressions,
        [1],
        {
            "label=nsubj head.kept=yes": "this word has the label nsubj, and its head was kept",
            "path=<none>>root>nsubj": "this word is the nsubj of the root",
        },
    ),
    "alignment": ("Align-Hansards-v0", gallery_data.translations, [], {}),
    "text": (
        "Generate-Text-v0",
        gallery_data.sentences,
        [],
        {"y[-1]=<start>": "the previous word is missing"},
    ),
    "kanji": (
        "Generate-Kanji-v0",
        gallery_data.characters,
        [],
        {"x=64": "the pen is 64 of 128 units from the left"},
    ),
    "captions": (
        "Caption-Emoji-v0",
        lambda _: {"train": [(ORANGE_STRIPE, "a stripe")]},
        [],
        {
            "commonest[0]=#ffffff": "the picture's commonest colour is white (#ffffff)",
            "commonest[1]=#ff7f00": "the picture's 2nd commonest colour is orange (#ff7f00)",
        },
    ),
    "trees": ("TreeTransform-v1", lambda _: {"train": SHOP}, [], {}),
    "diagnostics": (
        "Diagnostic-Exposure-v0",
        lambda _: {"level": 2},
        [],
        {"no cue": "no cue is shown"},
    ),
}


@pytest.mark.parametrize(("env_id", "keywords", "first", "known"), CASES.values(), ids=CASES)
def test_words_say_what_the_codes_do(env_id, keywords, first, known, tmp_path):
    env, rng = gym.make(env_id, **keywords(tmp_path)).unwrapped, np.random.default_rng(0)
    observation, _ = env.reset(options={"index": 0})
    for wanted in first:
        action = next(a for a in observation if wanted in (a, env.action_name(a)))
        observation = env.step(action)[0]
    said = {}
    while observation:
        action = rng.choice(observation.actions) if said else observation.actions[0]
        codes, words = env.live_batch.describe(0, action), in_words(env.live_batch, action)
        assert [each[1:] for each in words] == [each[1:] for each in codes]
        for (code, *_), (name, *_) in zip(codes, words, strict=True):
            said[code.partition(" -> ")[0]] = name.partition(" -> ")[0]
        observation = env.step(action)[0]
    assert {code: said.get(code) for code in known} == known
    left = {name for code, name in said.items() if CODE.search(name) or name == code}
    assert left <= set(known.values())


def test_every_fact_about_a_page_has_words():
    for keywords in ({}, {"names": False}):
        problem = gym.make("TreeTransform-v1", train=SHOP, **keywords).unwrapped.problem
        assert not [fact for fact in problem._tables.facts if fact_in_words(fact) == fact]


@pytest.mark.parametrize(
    ("fact", "words"),
    [
        ("last[2].word=a=b", "the leaf's 2nd to last word is “a=b”"),
        ("leaf[-2].first.pattern=ulo", "the 2nd previous leaf's first word has the shape “Aa-”"),
        ("input[2]=.price", "the leaf's grandparent has the class “price”"),
        ("length=3", "the leaf has 4 to 7 words"),
        ("at=td<tr under Price", "the leaf is in <tr>/<td>, under the column heading “Price”"),
        ("sibling[+1]=N/A", "the output node's right sibling is missing"),
        ("spacing='\\n\\n  '", "the leaf follows a blank line and is indented by 2"),
    ],
)
def test_facts_about_trees(fact, words):
    assert feature_in_words("3:new LINE", fact) == f"{words} -> a new <LINE> at depth 3"
