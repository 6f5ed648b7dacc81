import io

import pytest
from spmdp_agents import Sarsa
from spmdp_agents.teaching.episode import Episode
from spmdp_agents.teaching.play import play

from spmdp_gym import TaskEnv
from tests.own_tasks import MARKUP, Copy, GuidedCopy, copies


@pytest.fixture
def session(monkeypatch, capsys):
    """Plays on one input, and gives the output so far and what was printed."""

    def run(x, *lines, task=GuidedCopy, model=False, **options):
        env = TaskEnv(task(), copies(x), max_actions=len(x), **options)
        episode = Episode.of(env, 0, Sarsa().learn(env, 30) if model else None)
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        play(episode)
        return list(episode.batch.output(0)), capsys.readouterr().out

    return run


def test_actions_by_name_and_number_with_their_rewards(session):
    output, printed = session("cab", "c", "#1", "1")
    assert output == ["c", "b", "b"]
    assert "Played c. Reward: +1" in printed and "Played b. Reward: +0" in printed
    assert "Finished. Total reward 2, loss 1, accuracy 0.0." in printed


def test_rewards_are_the_envs(session):
    _, printed = session("ab", "a", "a", reward="per-episode")
    assert "Played a. Reward: +0" in printed and "Played a. Reward: -1" in printed


def test_undo_takes_back_steps_and_rewards_even_at_the_end(session):
    output, printed = session("cab", ":undo", "c", "a", "a", ":u 2", "undo 9", "b")
    assert output == ["b"]
    assert "nothing to undo" in printed
    assert printed.rpartition("Step")[2].startswith(" 2. Reward so far: 0.")


def test_a_name_comes_before_a_number_or_a_command(session):
    x = ["1", "0", "quit", "u", "/", ":", "?", ":undo"]
    assert session(x, *x[:-1], "#4", ":q", "u")[0] == x


def test_hundreds_of_actions_are_cut_short_and_can_be_searched(session):
    x = [f"label {k}" for k in range(300)]
    _, printed = session(x, "/LAB 299", "nonsense", ":all")
    first, search, miss, everything = printed.split("\n> ")[:4]
    assert "and 260 more" in first and "label 99\n" not in first.partition("Actions:")[2]
    assert search.splitlines()[1:] == [f"  #{sorted(x).index('label 299')} label 299"]
    assert "No legal action matches" in miss
    assert everything.count("#") == 300


def test_hints_come_from_the_oracle_and_the_model(session):
    output, printed = session("cab", ":hint", ":why", ":why a", ":auto 1", ":auto", model=True)
    assert "The oracle: #2 c" in printed
    assert printed.partition("scores:\n")[2].splitlines()[0].endswith("#2 c")
    assert "same=True" in printed and "same=False" in printed
    assert printed.count("chosen: c") == 2 and "runner-up: " in printed
    assert "compared with: a" in printed
    assert output == list("cab")


def test_without_an_oracle_the_hint_looks_one_step_ahead(session):
    output, printed = session("cab", ":h", ":why", ":auto x", ":auto 0", ":auto 2", task=Copy)
    assert "best immediate reward: #2 c" in printed
    assert "--model" in printed and printed.count("N must be") == 2
    assert output == ["c", "a"]


def test_markup_stays_text(session):
    output, printed = session(MARKUP, ":hint", ":why", MARKUP[3] + "?", ":auto", model=True)
    assert output == MARKUP
    assert "\x1b" not in printed and "\x07" not in printed
    assert "Played [bold red]x[/]." in printed and "Played \\x1b[2J" in printed
