from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.data.text import TextStream
from spmdp_gym.data.tokens.bitext import stream_bitext

LETTER = st.sampled_from("|\xa0é\u2028") | st.characters(exclude_characters=" \t\r\n")
WORDS = st.lists(
    st.text(LETTER, min_size=1, max_size=4).filter("|||".__ne__), min_size=1, max_size=3
)


@given(st.lists(st.tuples(WORDS, WORDS)), st.sampled_from(["\n", "\r\n\r\n"]), st.integers(1, 4))
def test_pairs_come_back_and_their_links_are_replaced(pairs, end, size):
    def text(links):
        return "".join(f"{' '.join(a)} ||| {' '.join(b)} ||| {links}{end}" for a, b in pairs)

    parts = list(stream_bitext(TextStream.of(text("0?0"), "f"), size))
    assert [pair for part in parts for pair in part.pairs()] == pairs
    assert all(links == (set(), {(0, 0)}) for part in parts for links in part.links())
    written = (part.with_links([[(0, 1), (2, 3)]] * len(part.fields)) for part in parts)
    assert "".join(written) == text("0-1 2-3")
