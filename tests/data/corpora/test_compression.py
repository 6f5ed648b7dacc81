import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym.data.corpora.compression import compressions, kept_words

WORDS = st.lists(st.sampled_from("abc"), max_size=7)


def gaps(kept):
    return sum(not stays for stays, _ in itertools.groupby(kept))


@given(WORDS, WORDS.map(lambda words: words[:4]))
def test_kept_words_spell_the_compression_with_the_fewest_gaps(words, short):
    every = itertools.product([False, True], repeat=len(words))
    ways = [list(kept) for kept in every if list(itertools.compress(words, kept)) == short]
    found = kept_words(words, short)
    assert found in ways if ways else found is None
    assert not ways or gaps(found) == min(map(gaps, ways))


@pytest.mark.corpus("compression")
def test_no_test_sentence_is_trained_on_and_keeping_all_scores_57():
    train, test = compressions().values()
    squeezed = [{"".join(words).lower() for words, _ in part} for part in (train, test)]
    assert not set.intersection(*squeezed)
    assert len(test) == 1000 and len(train) > 7700
    kept = [stays for _, each in test for stays in each]
    assert round(200 * sum(kept) / (sum(kept) + len(kept))) == 57
