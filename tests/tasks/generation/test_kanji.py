import gymnasium as gym
import numpy as np
import pytest

from spmdp_gym import InputError
from spmdp_gym.tasks.generation.kanji.drawing import framed
from spmdp_gym.tasks.generation.kanji.env import characters
from spmdp_gym.tasks.generation.kanji.moves import Moves, boxed
from spmdp_gym.tasks.generation.kanji.problem import KanjiProblem


def moves(draws, lifts):
    return Moves(np.array(draws, np.int32), np.array(lifts, np.int32))


def test_a_drawing_is_centred_and_keeps_its_proportions():
    assert boxed([[(0, 0), (4, 0)], [(2, 1)]], "") == (((8, 50), (120, 50)), ((64, 78),))
    for bad in ([[]], [[(1, 2, 3)]], [[(0, float("nan"))]], [[(0, 0)], []], [(0, 0)], "ab"):
        with pytest.raises(InputError, match="here is not a list of strokes"):
            boxed(bad, "here")


def test_errors_are_carried_forward_so_that_a_line_does_not_drift():
    coarse = moves([(2, 0), (5, 0)], [(-60, 0)])
    line = (tuple((x, 64) for x in range(4, 120, 3)),)
    drawn = coarse.drawing(coarse.symbols(line))
    assert np.abs(np.subtract(drawn, line)).max() == 1  # Rounding each step alone ends 38 short.
    assert coarse.drawing(coarse.symbols(drawn)) == drawn


def test_a_stroke_that_starts_off_stays_level_and_the_next_lift_makes_up_for_it():
    coarse = moves([(20, 0), (20, -3)], [(0, 3), (-20, 7), (-20, 10)])
    wanted = (((64, 64), (84, 64)), ((64, 74), (84, 74)))
    assert coarse.drawing(coarse.symbols(wanted)) == (((64, 67), (84, 67)), wanted[1])


def test_the_codebook_finds_the_centres_of_clusters():
    drawings = [(((64, 64), (64 + dx + e, 64)),) for dx in (-40, 40) for e in (-2, 0, 2)]
    assert Moves.fit(drawings, 2).draws.tolist() == [[-40, 0], [40, 0]]


def test_features_are_those_worked_out_by_hand():
    problem = KanjiProblem(moves([(40, 0)], [(-56, -56), (-20, 16)]), 10, 3.0)
    named = problem.replay(None, [2, 1, 3]).named_features(0, 1)
    facts = [name.removesuffix(" -> draw +40,+0") for name in named]
    # A line from (8, 8) to (48, 8) inks the first four cells of 16. The pen is at (28, 24).
    assert [fact for fact in facts if not fact.endswith("]=0000")] == [
        *("y[-1]=lift -20,+16", "y[-2]=draw +40,+0", "x=28", "y=24"),
        *("stroke[0].dx=0", "stroke[0].dy=0", "stroke[-1].dx=-20", "stroke[-1].dy=-16"),
        *("strokes=2", "cell=9", "ink.around=11100000", "bias", "ink[0]=1100", "ink[1]=1100"),
    ]


def test_a_pen_far_off_the_page_keeps_its_features_in_range_and_its_strokes_in_the_frame():
    problem = KanjiProblem(moves([(128, -128)], [(-128, 128)]), 200, 3.0)
    for actions in ([2] + [1] * 150, [2] * 150 + [1]):
        batch = problem.replay(None, actions)
        values = problem.context(np.array([actions], np.int32), np.array([151]))[0]
        assert all(0 <= v < each.size for v, each in zip(values, problem.templates, strict=True))
        points = np.vstack(framed(batch.output(0)))
        assert 0 < points.min() < points.max() < 1


@pytest.mark.full
@pytest.mark.corpus("kanji")
def test_the_moves_follow_unseen_characters_closely():
    train, dev = (gym.make("Generate-Kanji-v0", split=s).unwrapped for s in ("train", "dev"))
    assert (train.n_examples, dev.n_examples, dev.action_space.n) == (9992, 600, 513)
    problem, golds = dev.problem, dev.examples.golds
    drawn = [problem.output(problem.symbols(gold)) for gold in golds]
    points = [np.vstack([s for each in part for s in each]) for part in (drawn, golds)]
    assert np.linalg.norm(points[0] - points[1], axis=1).mean() < 3.2


@pytest.mark.corpus("kanji")
def test_each_character_is_rows_of_three_numbers():
    splits = characters()
    assert [len(splits[name]) for name in ("train", "dev", "test")] == [10_000, 600, 500]
    assert {rows.shape[1] for rows in splits["dev"]} == {3}


def test_a_file_that_changed_after_its_download_is_not_unpickled(tmp_path, monkeypatch):
    objects = np.array([None], object)
    np.savez(tmp_path / "short_kanji.npz", train=objects, valid=objects, test=objects)
    monkeypatch.setattr("spmdp_gym.tasks.generation.kanji.env.fetch", lambda _: tmp_path)
    with pytest.raises(InputError, match="wrong checksum"):
        characters()
