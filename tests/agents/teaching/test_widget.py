"""`play` in a notebook: from Python, and in JupyterLab in headless Chromium."""

import json
import os
import secrets
import subprocess
import sys
import time

import nbformat
import pytest
from spmdp_agents import play

from spmdp_gym import InputError, TaskEnv
from tests.agents.teaching import test_replay
from tests.own_tasks import MARKUP, GuidedCopy, copies

browser = test_replay.browser

NOTEBOOK = [
    """
import gymnasium as gym, spmdp_gym
from spmdp_agents import Sarsa, play
env = gym.make("SeqLabel-Handwritten-v0")
game = play(env, 0, Sarsa().learn(env, 1))
game""",
    f"""
from tests.own_tasks import GuidedCopy, copies
words = {MARKUP!r} + [f"label {{k}}" for k in range(300)]
play(spmdp_gym.TaskEnv(GuidedCopy(), copies(words), max_actions=len(words)))""",
    "print('Rewards:', game.rewards)",
]


def game_of(x):
    return play(TaskEnv(GuidedCopy(), copies(x), max_actions=len(x)))


def test_python_can_play_and_read_the_game():
    game = game_of("cab")
    assert (game.step("c"), game.step("#1"), game.finished) == (1, 0, False)
    with pytest.raises(InputError, match="'z' is not the name"):
        game.step("z")
    game.step("b")
    assert (game.rewards, game.loss, game.finished) == ([1, 0, 1], 1, True)
    with pytest.raises(InputError, match="over"):
        game.step("a")


def test_a_click_that_arrives_after_the_end_does_nothing():
    game = game_of("ab")
    for button in [game._actions[5], *[game._actions[0]] * 3, *game._advice]:
        button.click()
    assert game.rewards == [1, 0] and "Played a" in game._said.value


def test_an_error_in_the_task_is_shown_in_the_widget(monkeypatch):
    game = game_of("ab")
    monkeypatch.setattr(GuidedCopy, "oracle_costs", lambda *_: 1 / 0)
    game._advice[0].click()
    assert "ZeroDivisionError" in game._said.value


def test_bad_arguments_and_a_missing_library_are_named(monkeypatch):
    env = TaskEnv(GuidedCopy(), copies("ab"), max_actions=2)
    with pytest.raises(InputError, match=r"outside 0\.\.0"):
        play(env, 1)
    with pytest.raises(InputError, match="needs an Agent"):
        play(env, 0, print)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with pytest.raises(InputError, match="%pip install ipywidgets"):
        play(env)


@pytest.fixture
def lab(tmp_path):
    """The address of the notebook on a JupyterLab server that asks no other host for anything."""
    cells = [nbformat.v4.new_code_cell(source) for source in NOTEBOOK]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "play.ipynb")
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = os.environ | {name: str(tmp_path / name) for name in folders}
    env |= {"JUPYTER_TOKEN": secrets.token_hex(), "PYTHONPATH": os.pathsep.join(sys.path)}
    flags = [
        "--ip=127.0.0.1",
        "--port=0",
        "--no-browser",
        "--allow-root",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--LanguageServerManager.autodetect=False",
    ]
    server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *flags], cwd=tmp_path, env=env)
    try:
        record = tmp_path / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json"
        deadline = time.monotonic() + 120
        while not (record.exists() and record.read_text().endswith("}")):
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        port = json.loads(record.read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/play.ipynb?token={env['JUPYTER_TOKEN']}"
    finally:
        server.terminate()
        server.wait()


def test_the_buttons_work_in_jupyterlab(browser, lab):
    from playwright.sync_api import expect

    page, elsewhere = browser.new_page(viewport={"width": 1200, "height": 2400}), []
    page.set_default_timeout(120_000)
    page.on(
        "request", lambda r: r.url.startswith(("http://127.0.0.1", "data:")) or elsewhere.append(r)
    )
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    cells = page.locator(".jp-CodeCell")
    letters, words, report = (cells.nth(k).locator(".jp-OutputArea") for k in range(3))

    def run_cell(number):
        cells.nth(number).locator(".cm-content").click()
        page.keyboard.press("Control+Enter")

    def click(widget, label, then):
        widget.get_by_role("button", name=label, exact=True).click()
        expect(widget).to_contain_text(then, timeout=60_000)

    run_cell(0)
    blank = letters.locator("img").get_attribute("src")
    click(letters, "o", "Played o. Reward: +1")
    expect(letters.locator("img")).not_to_have_attribute("src", blank)
    click(letters, "x", "Step 3. Reward so far: 1.")
    click(letters, "Undo", "Step 2.")
    click(letters, "Hint", "The oracle: #12 m")
    click(letters, "Why?", "ink in row")
    click(letters, "Play for me", "Step 3.")
    click(letters, "Start again", "Step 1. Reward so far: 0.")
    for step, letter in enumerate("ommandln", 2):
        click(letters, letter, f"Step {step}.")
    click(letters, "g", "Finished. Total reward 8, loss 1")
    expect(letters.get_by_role("button", name="g", exact=True)).to_be_hidden()
    run_cell(2)
    expect(report).to_contain_text("Rewards: [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0]")

    run_cell(1)
    search = words.get_by_placeholder("Search the actions")
    search.fill("LAB 299")
    expect(words.get_by_role("button", name="label ")).to_have_count(1)
    click(words, "label 299", "Played label 299. Reward: +0")
    expect(words).to_contain_text(f"and {len(MARKUP) + 260} more")
    for step in range(3, len(MARKUP) + 2):
        click(words, "Play for me", f"Step {step}.")
    expect(words).to_contain_text(MARKUP[0])  # As text, so no element was made of it.
    assert words.locator("script, img").count() == 0 and elsewhere == []
    page.close()
