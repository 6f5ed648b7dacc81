"""The three painters, on scenes that are made here."""

from spmdp_gym.render.image import ACCENT, HIGHLIGHT, as_picture
from spmdp_gym.render.page import as_data
from spmdp_gym.render.scenes import Caption, Line, Matrix, Outlines, Passage, Sentence, Word, Words
from spmdp_gym.render.terminal import as_text


def sentence(arcs, rows, focus=1, marked=None):
    words = [Word(row[0], "", "focus" * (k == marked)) for k, row in enumerate(rows, 1)]
    return Sentence(words, arcs, focus, [Caption("kept", "", "keep")], rows)


def lines(arcs, rows):
    return as_text(sentence(arcs, rows)).split("\n")[2:]


def colours(scene):
    return set(map(tuple, as_picture(scene).reshape(-1, 3).tolist()))


def test_a_chain_and_a_fan_look_different():
    rows = [["a"], ["b"], ["c"]]
    assert lines([(2, ""), (3, ""), (0, "")], rows) == ["   ┌─> a", " ┌─┴─> b", "─┴───> c"]
    assert lines([(3, ""), (3, ""), None], rows) == [" ┌───> a", " │ ┌─> b", " └─┴── c"]


def test_columns_line_up_after_wide_characters():
    assert lines([None, None], [["犬", "x"], ["a", "y"]]) == ["   犬  x", "   a   y"]


def test_a_long_sentence_scrolls_to_its_focus():
    arcs, rows = [(k, "dep") for k in range(100)], [["word"]] * 100
    assert {ACCENT, HIGHLIGHT} <= colours(sentence(arcs, rows, focus=80, marked=80))
    assert HIGHLIGHT not in colours(sentence(arcs, rows, focus=1, marked=80))


def test_of_many_words_those_around_the_focus_are_shown():
    words = [Word(str(k), "", "focus" * (k == 900)) for k in range(1000)]
    assert HIGHLIGHT in colours(Words(words, 900)) - colours(Words(words, 0))
    shown = [word[0] for word in as_data(Words(words, 900))["words"]]
    assert shown == list(map(str, range(750, 1000)))


def test_every_painter_escapes_control_characters():
    bad = "a\x1b[2J"
    words, key = [Word(bad, bad)], [("", bad)]
    for scene in [
        Words(words, 0),
        Sentence(words, [(0, bad)], 1, [Caption("kept", bad, "keep")], [[bad]], key),
        Outlines([("", [Line(0, bad, bad)])] * 2, key),
        Matrix([bad], [bad], {(0, 0): "link"}, 0),
        Passage([(bad, "")]),
    ]:
        assert "a\\x1b[2J" in as_text(scene) and "\x1b" not in as_text(scene)
        assert "a\\x1b" not in repr(as_data(scene))  # An escape's own backslash is doubled.
