import gymnasium as gym
import pytest
from spmdp_agents import evaluate, load, make_agent
from spmdp_agents.preparation import prepare

from spmdp_gym import InputError
from spmdp_gym.data.corpora import compression
from tests.own_data import conllu_text

NEWS = "Simplify-News-v0"


@pytest.fixture
def small_world(tmp_path, monkeypatch):
    """An empty cache, and made-up data in place of the treebank and the news."""
    monkeypatch.setenv("SPMDP_GYM_CACHE", str(tmp_path / "cache"))
    (tmp_path / "bank.conllu").write_text(conllu_text(40), "utf-8")
    sentence = (["Alan", "left", "Oslo", "today"], [True, True, True, False])
    parts = {"train": [sentence] * 3, "test": [sentence]}
    monkeypatch.setattr(compression, "compressions", lambda: parts)
    make, made = gym.make, []

    def make_small(env_id, **keywords):
        made.append(env_id)
        if env_id == NEWS:
            return make(env_id, **keywords)
        own = "SeqLabel-v1" if env_id.startswith("SeqLabel") else "DepParse-v0"
        return make(own, train=tmp_path / "bank.conllu")

    monkeypatch.setattr(gym, "make", make_small)
    return made


def test_other_ids_need_nothing(small_world, tmp_path):
    assert prepare("DepParse-English-v0") is prepare("mine:Task-v0") is None
    assert not small_world and not (tmp_path / "cache").exists()


def test_the_env_names_the_command_until_it_is_prepared_once(small_world):
    with pytest.raises(InputError, match="spmdp data prepare Simplify-News-v0"):
        gym.make(NEWS)
    folder = prepare(NEWS)
    assert prepare(f"spmdp_gym:{NEWS}") == folder
    assert small_world == [NEWS, "SeqLabel-POS-v0", "DepParse-English-v0"]
    examples = gym.make(NEWS, split="test").unwrapped.examples
    assert examples.inputs[0][:2] == [("Alan", "PROPN", 2, "nsubj"), ("left", "VERB", 0, "root")]
    assert examples.golds == [[True, True, True, False]]
    assert load(folder / "tagger.spmdp").predict([["Alan", "left"]]) == [["PROPN", "VERB"]]


def test_the_models_behind_the_news_keep_the_settings_of_the_first_release(small_world):
    names = ("passes", "rate", "batch_size", "margin", "mixing", "adaptive", "tolerance", "beam")
    first = {"tagger": [8, 3, 512, 4, 0.5, 0, 0, 1], "parser": [7, 8, 32, 1, 0.7, 0, 0, 1]}
    for model, wanted in first.items():
        settings = load(prepare(NEWS) / f"{model}.spmdp").settings
        assert [getattr(settings, name) for name in names] == wanted


def test_an_interrupted_preparation_is_finished_with_the_same_result(small_world):
    test = prepare(NEWS) / "test.conllu"
    before = test.read_bytes()
    test.unlink()
    prepare(NEWS)
    assert test.read_bytes() == before


def test_a_cache_that_cannot_be_made_fails_before_training(small_world, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "cache"))
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(InputError, match="SPMDP_GYM_CACHE"):
        prepare(NEWS)
    assert not small_world


@pytest.mark.full
@pytest.mark.corpus("compression", "ud-english-ewt")
@pytest.mark.parametrize("name", ["sarsa", "dagger"])
def test_the_news_reach_their_target(name):
    prepare(NEWS)
    assert (
        evaluate(make_agent(name).learn(gym.make(NEWS)), gym.make(NEWS, split="test"))["f1"] >= 74
    )
