import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.data.tokens.plain_text import tokenise


@pytest.mark.parametrize(
    ("line", "known", "wanted"),
    [
        ('"Hi," said Bo (twice)...', (), '" Hi , " said Bo ( twice ) ...'),
        ("¿Vive en EE.UU.? Sí.", ["EE.UU."], "¿ Vive en EE.UU. ? Sí ."),
        ("Mr. Ng, of the U.S., paid $3.50.", ["Mr."], "Mr. Ng , of the U.S. , paid $ 3.50 ."),
        ("Bo's dog can't", (), "Bo's dog can't"),
        ("Bo\u2019s dog can't", ["'s", "n't"], "Bo \u2019s dog ca n't"),
        ("L'eau aujourd'hui", ["l'"], "L' eau aujourd'hui"),
        ("#tag @me -5 well-known :-)", [":-)"], "#tag @me -5 well-known :-)"),
        ("10\xa0000 km\xa0!", (), "10\xa0000 km !"),
        ("Mr\xa0Ng", (), "Mr Ng"),
        ("我在北京用GPS。", ["北京"], "我 在 北京 用 GPS 。"),
        ("cafe\u0301.", (), "cafe\u0301 ."),
    ],
)
def test_punctuation_is_parted_from_words_as_in_training(line, known, wanted):
    assert tokenise(line, known) == wanted.split(" ")


@given(st.text(st.sampled_from("an't. #-1\xa0") | st.characters()), st.sets(st.text("an't.")))
def test_tokens_spell_the_line(line, known):
    tokens = tokenise(line, known | {"n't", "a'"})
    assert all(token.strip() == token != "" for token in tokens)
    assert "".join("".join(tokens).split()) == "".join(line.split())
