"""The recording, and its page in headless Chromium."""

import shutil

import gymnasium as gym
import pytest
from gymnasium.wrappers import TimeLimit
from spmdp_agents import Dagger, Random, Sarsa, make_agent, replay
from spmdp_agents.preparation import make_env

from envs_registry import ENVS
from spmdp_gym import InputError, TaskEnv
from spmdp_gym.core.user_values import same
from tests.own_data import own_keywords, tagged
from tests.own_tasks import MARKUP, Copy, GuidedCopy, copies

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    flags = ["--no-first-run", *(f"--disable-{each}" for each in QUIET)]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, which must log no error and ask for no other file."""
    page, faults, path = browser.new_page(), [], tmp_path / "page.html"
    page.set_viewport_size({"width": 900, "height": 860})
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or faults.append(r))

    def run(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield run
    page.close()
    assert faults == []


def always_a(task, *words):
    """An agent with no weights plays the first action."""
    env = TaskEnv(task, copies(*words), max_actions=3)
    agent = Sarsa().learn(env, 1)
    agent.theta[:] = 0
    return agent, env


@pytest.mark.parametrize("task", [GuidedCopy(), Copy()])
def test_steps_worked_out_on_paper(task):
    recorded = replay(*always_a(task, "abac"))
    assert recorded.steps == ((0, "a", 1, 0), (0, "a", 0, 1), (0, "a", 1, 0), (0, "a", 0, 1))
    assert (recorded.output, recorded.loss) == (tuple("aaaa"), 2)


def test_bad_arguments_are_refused():
    agent, env = always_a(Copy(), "ab")
    for arguments, message in [
        ((agent, env, 1), "outside 0..0"),
        ((agent, TimeLimit(env, 1)), "wrappers"),
        ((print, env), "needs an Agent, not builtin"),
        ((agent, gym.make("SeqLabel-v1", train=tagged(2))), "is for task"),
    ]:
        with pytest.raises(InputError, match=message):
            replay(*arguments)


def test_the_keyboard_steps_through_the_episode(visit):
    page = visit(replay(*always_a(GuidedCopy(), "abac")).html)
    assert "first left the gold output at step 2 (mistakes: 2)" in page.inner_text("#summary")
    for key, status, output in [
        ("ArrowLeft", "Step 1 of 4: a. Reward +1, total 1.", "()"),
        ("ArrowRight", "adds 1 to the final loss", "('a',)"),
        ("m", "Step 4 of 4: a. Reward 0, total 2.", "('a', 'a', 'a')"),
        ("m", "Step 2 of 4", "('a',)"),
        ("End", "Finished. Total reward 2, loss 2.", "('a', 'a', 'a', 'a')"),
        ("g", "Finished", "('a', 'b', 'a', 'c')"),
        ("Home", "Step 1 of 4", "()"),
    ]:
        page.keyboard.press(key)
        assert status in page.inner_text("#status")
        assert f"output: {output}" in page.inner_text("#views")
    page.locator(".step").nth(3).click()
    assert page.locator("#candidates .name").all_inner_texts() == ["a", "b", "c ★"]
    assert page.locator("#reasons h2").all_inner_texts() == ["Chosen: a", "Ranked 3: c ★"]
    page.click("#rival")
    assert page.locator("#reasons h2").all_inner_texts() == ["Chosen: a", "Runner-up: b"]


def test_each_comparison_leaves_out_what_its_two_actions_share(visit):
    agent, env = always_a(GuidedCopy(), "cab")
    page = visit(replay(agent, env).html)
    assert "same=False" in page.inner_text("#reasons") and "same=True" in page.inner_text(
        "#reasons"
    )
    page.click("#rival")  # Neither a nor b is the letter to copy.
    assert "same=" not in page.inner_text("#reasons")
    assert page.locator(".rest .name").all_inner_texts() == ["1 that both actions have"] * 2


def test_the_page_plays_by_itself(visit):
    agent, env = always_a(GuidedCopy(), "abacabac")
    page = visit("")
    page.clock.install(time=0)
    page.clock.pause_at(60)

    def after(milliseconds):
        page.clock.run_for(milliseconds)
        return page.inner_text("#status")[:8], page.inner_text("#play span")

    visit(replay(agent, env).html)
    assert after(5000) == ("Step 1 o", "Play")
    page.keyboard.press("p")
    assert after(2100) == ("Step 3 o", "Pause")
    page.keyboard.press("ArrowLeft")
    assert after(5000) == ("Step 2 o", "Play")
    page.click("#play")
    page.select_option("#speed", "10")
    assert after(350) == ("Step 5 o", "Pause")
    assert after(5000) == ("Finished", "Play")
    page.keyboard.press("p")
    assert after(0) == ("Step 1 o", "Pause")

    playing = replay(agent, env, autoplay=True).html
    visit(playing)
    assert after(1100) == ("Step 2 o", "Pause")
    page.emulate_media(reduced_motion="reduce")
    visit(playing)
    assert after(5000) == ("Step 1 o", "Play")


def families():
    yield "SeqLabel-Handwritten-v0"
    yield from (env_id for env_id, entry in ENVS.items() if entry.corpus is None)
    yield pytest.param(
        "Align-Hansards-v0", marks=[pytest.mark.corpus("hansards"), pytest.mark.full]
    )
    corpora = pytest.mark.corpus("compression", "ud-english-ewt")
    yield pytest.param("Simplify-News-v0", marks=[corpora, pytest.mark.full])


@pytest.mark.parametrize("env_id", list(families()))
def test_each_familys_page_agrees_with_predict_and_explain(env_id, visit, tmp_path):
    entry = ENVS[env_id]
    env = make_env(env_id, {} if entry.corpus else own_keywords(entry.family, tmp_path))
    agent = Dagger().learn(env, steps=300)
    recorded = replay(agent, env, 1)
    assert same([recorded.output], agent.predict([env.unwrapped.examples.inputs[1]]))
    page = visit(recorded.html)
    observation, _ = env.reset(options={"index": 1})
    first = page.inner_html("#views")
    for step in recorded.steps[:3]:
        why = agent.explain(observation)
        assert page.inner_text(".chosen .name").removesuffix(" ★") == why.chosen.name
        assert float(page.inner_text(".chosen .number")) == pytest.approx(
            why.chosen.score, abs=2e-3
        )
        numbers = page.locator("#reasons .card:first-child .number").all_inner_texts()
        assert sum(map(float, numbers)) == pytest.approx(why.chosen.score, abs=1e-2)
        observation = env.step(step.action)[0]
        page.keyboard.press("ArrowRight")
    page.keyboard.press("End")
    assert page.inner_html("#views") != first and page.locator("#views pre").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 900
    page.keyboard.press("t")
    assert page.locator("#views pre").count() == 2
    page.set_viewport_size({"width": 390, "height": 800})
    for key in ("t", "Home"):
        page.keyboard.press(key)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_markup_stays_text_in_the_page_and_in_a_notebook(visit):
    env = gym.make("SeqLabel-v1", train=[(MARKUP, MARKUP)])
    recorded = replay(Dagger().learn(env, 5), env)
    page = visit(recorded._repr_html_())
    frame = page.frames[1]
    frame.click("#first")
    for text in MARKUP:
        shown = text.replace("\x1b", "\\x1b").replace("\x07", "\\x07")
        assert frame.inner_text("#status b") == shown
        assert shown[:29] in frame.inner_text("#views") and shown in frame.inner_text("#reasons")
        page.keyboard.press("ArrowRight")
    assert frame.title() == "dagger on SeqLabel-v1, example 0"
    assert (frame.locator("script").count(), frame.locator("img").count()) == (2, 0)


def test_a_long_episode_keeps_every_step_and_the_details_of_its_mistakes(visit):
    agent, env = always_a(GuidedCopy(), "a" * 900 + "b" + "a" * 99)
    recorded = replay(agent, env, max_detailed=10)
    assert len(recorded.steps) == 1000 and len(recorded.html) < 100_000
    page = visit(recorded.html)
    page.keyboard.press("m")
    assert page.locator("#candidates .name").all_inner_texts() == ["a", "b ★"]
    page.keyboard.press("ArrowLeft")
    assert "--max-detailed 1000" in page.inner_text("#views")


@pytest.mark.parametrize("name", [Random.name, "perceptron"])
def test_an_agent_without_action_scores_still_replays(name, visit):
    env = gym.make("SeqLabel-v1", train=tagged(10))
    recorded = replay(make_agent(name).learn(env), env)
    page = visit(recorded.html)
    assert page.inner_text(".chosen .name").startswith(recorded.output[0])
    assert page.locator(".number").count() == 0


def test_a_gold_output_that_cannot_be_built_is_still_shown(visit):
    train = [("<a><b>x</b><c>y</c></a>", "<r><p>x</p><q>y</q></r>")]
    test = [("<a><b>x</b><c>y</c></a>", "<r>\n <p>x</p>\n <new><q>y</q></new>\n</r>")]
    env = gym.make("TreeTransform-v1", train=train, test=test, split="test")
    page = visit(replay(Random(), env).html)
    page.keyboard.press("g")
    assert page.locator("#views .card").nth(1).locator(".row.wrong").last.inner_text() == "qy"
    page.keyboard.press("t")
    assert page.locator("#views pre").last.inner_text() == "r\n  p: x\n  new\n    q: y"


def test_a_replay_follows_the_envs_own_loss_function():
    train = [(["a", "b", "c"], ["X", "Y", "X"])]
    env = gym.make("SeqLabel-v1", train=train, loss=lambda output, gold: 7.5)
    assert replay(make_agent("dagger").learn(env, passes=1), env, index=0).loss == 7.5


def test_a_long_parse_scrolls_and_its_gold_has_arcs(visit):
    words = [(f"word{k}", "X") for k in range(40)]
    env = gym.make("DepParse-v0", train=[(words, [(k, "dep") for k in range(40)])])
    page = visit(replay(Dagger().learn(env, 5), env).html)
    page.keyboard.press("g")
    assert page.locator("#views .card").nth(1).locator(".arc").count() == 40
    page.locator(".step").nth(35).click()
    focus = page.locator(".word.focus").bounding_box()
    assert 0 < focus["x"] < 800 and page.evaluate("document.documentElement.scrollWidth") <= 900
    lefts = page.eval_on_selector_all(".scrolls", "boxes => boxes.map(box => box.scrollLeft)")
    assert lefts[0] == lefts[1] > 1000


@pytest.mark.parametrize("order", ["left-to-right", "free"])
def test_a_letters_weights_are_pictures_in_place_of_pixel_names(order, visit):
    env = gym.make("SeqLabel-Handwritten-v0", order=order)
    agent = Dagger().learn(env, steps=300)
    page = visit(replay(agent, env, 1).html)
    assert "ink in row" not in page.inner_text("#reasons")
    why = agent.explain(env.reset(options={"index": 1})[0], top=200)
    for card, reason in enumerate([why.chosen, why.runner_up]):
        inked = page.locator(".weights").nth(card).locator("svg").nth(1).locator("rect")
        drawn = inked.evaluate_all(
            "all => all.map(r => [8 * r.getAttribute('y') + +r.getAttribute('x'), "
            "r.getAttribute('fill').startsWith('rgb(217')])"
        )
        pixels = {t.name.split(" ->")[0]: t.weight < 0 for t in reason.features if "ink" in t.name}
        names = [f"ink in row {k // 8 + 1}, column {k % 8 + 1}" for k, _ in drawn]
        assert dict(zip(names, (against for _, against in drawn), strict=True)) == pixels
