from spmdp_gym.render import arcs
from spmdp_gym.render.image import ACCENT, HIGHLIGHT, INK, PAPER, canvas


def test_a_chain_and_a_fan_look_different():
    rows = [["a"], ["b"], ["c"]]
    chain = arcs.as_text([(2, ""), (3, ""), (0, "")], rows)
    fan = arcs.as_text([(3, ""), (3, ""), None], rows)
    assert chain == ["   ┌─> a", " ┌─┴─> b", "─┴───> c"]
    assert fan == [" ┌───> a", " │ ┌─> b", " └─┴── c"]


def test_columns_line_up_after_wide_characters():
    assert arcs.as_text([None, None], [["犬", "x"], ["a", "y"]]) == ["   犬  x", "   a   y"]


def test_a_long_sentence_scrolls_to_its_focus():
    cells = [arcs.Cell("word", "", HIGHLIGHT if k == 80 else PAPER, INK) for k in range(1, 101)]

    def colours(focus):
        image, pen = canvas(400, 160)
        arcs.draw(pen, image.size, cells, [(k, "dep") for k in range(100)], focus)
        return {colour for _, colour in image.getcolors(2**16)}

    assert {ACCENT, HIGHLIGHT} <= colours(80)
    assert HIGHLIGHT not in colours(1)
