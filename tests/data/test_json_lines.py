import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spmdp_gym import InputError
from spmdp_gym.data.json_lines import stream_json
from spmdp_gym.data.text import TextStream, split_lines

KEY = st.sampled_from(["tokens", "predicted", "}", "é"])
OBJECT = st.dictionaries(KEY, st.integers() | st.lists(st.text(max_size=3), max_size=3))


@given(
    st.lists(OBJECT), st.booleans(), st.sampled_from(["\n", " \r\n", "\n\n"]), st.integers(1, 99)
)
def test_objects_gain_a_key_and_keep_their_spelling(objects, ascii_only, end, size):
    lines = [json.dumps(each, ensure_ascii=ascii_only, separators=(" ,", ":")) for each in objects]
    parts = list(stream_json(TextStream.of("".join(x + end for x in lines), "f"), size))
    assert [each for part in parts for each in part.objects.values()] == objects
    text = "".join(part.with_key("predicted", [["é"]] * len(part.objects)) for part in parts)
    written = [line for line in split_lines(text) if line.strip()]
    for before, line, after in zip(objects, lines, written, strict=True):
        key = "predicted_2" if "predicted" in before else "predicted"
        assert after.startswith(line[:-1]) and json.loads(after) == before | {key: ["é"]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{'tokens': []}", "not JSON .* column 2"),
        ('["a"]', "not a JSON object"),
        ("[" * 100_000, "nested too deep"),
        ("1" * 5000, "too long a number"),
    ],
    ids=range(4),
)
def test_a_bad_line_is_named(line, cause):
    with pytest.raises(InputError, match=f"f, line 3: .*{cause}"):
        list(stream_json(TextStream.of(f"{{}}\n\n{line}\n", "f"), 1))


@given(st.lists(OBJECT), st.sampled_from([None, 1]), st.integers(2, 30))
def test_an_array_comes_back_wherever_its_text_is_cut(objects, indent, step):
    text = json.dumps(objects, indent=indent)
    pieces = (text[at : at + step] for at in range(0, len(text), step))
    parts = list(stream_json(TextStream("f", pieces), step))
    assert [each for part in parts for each in part.objects.values()] == objects
    assert "".join(line for part in parts for line in part.lines) == text


def test_a_line_that_lacks_its_end_is_the_one_named():
    with pytest.raises(InputError, match="f, line 2: not JSON"):
        list(stream_json(TextStream.of('{}\n{"a": [1]\n{}\n', "f")))
