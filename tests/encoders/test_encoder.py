import shutil
import string

import gymnasium as gym
import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import Dagger, evaluate, load
from spmdp_agents.fine_tuning import in_vocabulary
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer

from spmdp_gym import InputError
from spmdp_gym.encoders import encoder, pretrained

WINDOW = 22
TRAIN = [
    (["ana", "saw", "rome"], ["B-PER", "O", "B-LOC"]),
    (["rome", "is", "far"], ["B-LOC", "O", "O"]),
    (["we", "met", "ana", "in", "oslo"], ["O", "O", "B-PER", "O", "B-LOC"]),
]


def save_tiny_bert(folder, seed):
    """A random model that spells every word letter by letter."""
    letters = [*string.ascii_letters, "[", "]"]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(pieces),
        num_hidden_layers=4,
        max_position_embeddings=WINDOW + 2,
        initializer_range=0.5,
        **sizes,
    )
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_tiny_bert(tmp_path_factory.mktemp("models") / "tiny", seed=0)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPMDP_GYM_CACHE", str(tmp_path / "cache"))
    encoder._pretrained.cache_clear()
    return tmp_path / "cache"


@pytest.fixture
def encoded(monkeypatch):
    """The sentences that reach the network."""
    seen, real = [], pretrained.Pretrained.vectors

    def recording(self, sentences, layer):
        seen.extend(sentences)
        return real(self, sentences, layer)

    monkeypatch.setattr(pretrained.Pretrained, "vectors", recording)
    return seen


def by_transformers(bert, words, layer):
    inputs = AutoTokenizer.from_pretrained(bert)(words, is_split_into_words=True)
    states = AutoModel.from_pretrained(bert)(
        torch.tensor([inputs["input_ids"]]), output_hidden_states=True
    ).hidden_states
    firsts = [inputs.word_ids().index(number) for number in range(len(words))]
    return states[layer][0, firsts].detach().numpy()


def test_a_vector_is_the_layers_output_at_the_words_first_piece(bert):
    sentences = [words for words, _ in TRAIN]
    found = pretrained.Pretrained(str(bert)).vectors(sentences, 3)
    for words, vectors in zip(sentences, found, strict=True):
        np.testing.assert_allclose(vectors, by_transformers(bert, words, 3), atol=3e-3)


def test_a_long_sentence_is_read_in_windows_and_not_cut(bert):
    words = list(string.ascii_letters)
    (vectors,) = pretrained.Pretrained(str(bert)).vectors([words], 2)
    room = WINDOW - 2
    assert vectors.shape == (52, 16)
    np.testing.assert_allclose(vectors[:5], by_transformers(bert, words[:room], 2)[:5], atol=3e-3)
    np.testing.assert_allclose(
        vectors[-5:], by_transformers(bert, words[-room:], 2)[-5:], atol=3e-3
    )


@given(st.lists(st.integers(1, 30), min_size=1, max_size=40), st.integers(1, 20))
def test_every_word_is_in_one_window_with_context_on_both_sides(sizes, room):
    firsts, total = np.cumsum([0, *sizes[:-1]]), sum(sizes)
    windows = list(pretrained.cover(firsts, total, room))
    assert np.concatenate([places for _, places in windows]).tolist() == firsts.tolist()
    for start, places in windows:
        assert places[0] - start >= min(room // 4, places[0])
        assert start + room - places[-1] > min(room // 4, total - 1 - places[-1])


@pytest.mark.parametrize("kind", ["XLNetModel", "T5EncoderModel"])
def test_models_with_no_window_or_no_decoder_give_their_own_vectors(kind, bert, tmp_path):
    tokenizer, model_class = AutoTokenizer.from_pretrained(bert), getattr(transformers, kind)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"n_layer": 2, "n_head": 2, "d_inner": 16}
    if kind == "T5EncoderModel":
        sizes = {"num_layers": 2, "num_heads": 2, "d_ff": 16, "d_kv": 8}
    torch.manual_seed(0)
    model = model_class(model_class.config_class(vocab_size=len(tokenizer), d_model=16, **sizes))
    model.eval().save_pretrained(tmp_path)
    words = list("abcdefgh")
    wanted = model(torch.tensor([tokenizer(" ".join(words))["input_ids"]])).last_hidden_state
    (found,) = pretrained.Pretrained(str(tmp_path)).vectors([words], 2)
    np.testing.assert_allclose(found, wanted[0, 1:-1].detach().numpy(), atol=3e-3)


def test_a_hub_models_checksum_is_the_same_whichever_weights_are_cached(
    bert, tmp_path, monkeypatch
):
    snapshot = shutil.copytree(bert, tmp_path / ("0" * 40))
    monkeypatch.setattr(pretrained.Pretrained, "_downloaded", lambda self: snapshot)
    before = pretrained.Pretrained("some/name").checksum
    (snapshot / "model.safetensors").rename(snapshot / "pytorch_model.bin")
    (snapshot / "pytorch_model.bin").write_bytes(b"the same weights in another format")
    assert pretrained.Pretrained("some/name").checksum == before
    # Earlier releases stored a checksum of the files. The commit vouches for such a model.
    stored = encoder.Encoder("some/name", snapshot.name, 1, "older", np.zeros(16), np.ones(16))
    assert stored._model.checksum == before


def test_odd_words_get_a_vector_and_special_ones_stay_text(bert):
    model = pretrained.Pretrained(str(bert))
    assert model.vectors([["", "\u00ad", "\ud800", "a" * 90, "[SEP]"]], 1)[0].shape == (5, 16)
    assert len(model._pieces({"[SEP]"})["[SEP]"]) == 5


@pytest.mark.parametrize("order", ["left-to-right", "free"])
def test_each_action_has_the_tokens_standardised_vector(bert, order):
    env = gym.make("SeqLabel-v1", train=TRAIN, encoder=bert, order=order).unwrapped
    plain = gym.make("SeqLabel-v1", train=TRAIN, order=order).unwrapped
    observation, _ = env.reset(options={"index": 1})
    plain.reset(options={"index": 1})
    everything = np.concatenate([by_transformers(bert, words, 3) for words, _ in TRAIN])
    wanted = (everything[3] - everything.mean(axis=0)) / everything.std(axis=0) * 2
    named = env.named_features(0)
    found = [named.pop(f"encoder[{column}] -> B-LOC") for column in range(16)]
    np.testing.assert_allclose(found, wanted, atol=0.03)
    assert named == plain.named_features(0)
    assert sum(observation[0].values()) == pytest.approx(sum(found) + len(named), abs=1e-3)


def test_vectors_are_computed_once_and_prediction_does_not_fill_the_cache(bert, encoded):
    agent = Dagger().learn(gym.make("SeqLabel-v1", train=TRAIN, encoder=bert), 2)
    evaluate(
        agent, gym.make("SeqLabel-v1", train=TRAIN, test=TRAIN[:2], encoder=bert, split="test")
    )
    assert len(encoded) == 3
    for _ in range(2):
        agent.predict([["new", "words"], TRAIN[0][0], []])
    assert encoded[3:] == [("new", "words")] * 2


def test_a_broken_cache_is_a_notice(bert, cache, caplog):
    first = gym.make("SeqLabel-v1", train=TRAIN, encoder=bert).reset(seed=0)[0]
    (file,) = cache.glob("vectors/*")
    file.write_bytes(b"not a database" * 100)
    assert gym.make("SeqLabel-v1", train=TRAIN, encoder=bert).reset(seed=0)[0] == first
    assert "not cached" in caplog.text


def test_large_vectors_are_memory_mapped(bert, monkeypatch):
    held = gym.make("SeqLabel-v1", train=TRAIN, encoder=bert).unwrapped.encoded.features.dense
    monkeypatch.setattr(encoder, "_IN_MEMORY", 0)
    mapped = gym.make("SeqLabel-v1", train=TRAIN, encoder=bert).unwrapped.encoded.features.dense
    assert isinstance(mapped.base, np.memmap)
    np.testing.assert_array_equal(mapped, held)


def test_a_saved_model_finds_its_encoder_and_checks_it(bert, tmp_path, monkeypatch):
    folder = shutil.copytree(bert, tmp_path / "here" / "tiny")
    env = gym.make("SeqLabel-v1", train=TRAIN, encoder=folder)
    Dagger().learn(env, 20).save(tmp_path / "model")
    inputs, labels = zip(*TRAIN, strict=True)
    assert load(tmp_path / "model").predict(inputs) == list(labels)

    (tmp_path / "here").rename(tmp_path / "there")
    encoder._pretrained.cache_clear()
    with pytest.raises(InputError, match="no such folder"):
        load(tmp_path / "model").predict(inputs)
    monkeypatch.chdir(tmp_path / "there")
    assert load(tmp_path / "model").predict(inputs) == list(labels)

    save_tiny_bert(tmp_path / "there" / "tiny", seed=1)
    encoder._pretrained.cache_clear()
    with pytest.raises(InputError, match="other weights"):
        load(tmp_path / "model").predict(inputs)


def test_a_changed_tokenizer_is_another_encoder(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "copy")
    before = pretrained.Pretrained(str(folder)).checksum
    assert before == pretrained.Pretrained(str(bert)).checksum
    file = folder / "tokenizer.json"
    file.write_text(file.read_text().replace('"lowercase": false', '"lowercase": true'))
    assert pretrained.Pretrained(str(folder)).checksum != before


def test_a_hub_model_is_held_at_the_commit_that_it_learned_with(bert, tmp_path, monkeypatch):
    repository, old, new = tmp_path / "hub/models--some--tiny", "a" * 40, "b" * 40
    shutil.copytree(bert, repository / "snapshots" / old)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(old)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    agent = Dagger().learn(gym.make("SeqLabel-v1", train=TRAIN, encoder="some/tiny"), 20)
    agent.save(tmp_path / "model")
    save_tiny_bert(repository / "snapshots" / new, seed=1)
    (repository / "refs/main").write_text(new)
    encoder._pretrained.cache_clear()
    inputs = [["ana", "is", "in", "rome"]]
    assert load(tmp_path / "model").n_best(inputs, 2) == agent.n_best(inputs, 2)


def test_a_model_goes_on_with_new_data_and_the_same_encoder(bert, tmp_path, monkeypatch):
    monkeypatch.chdir(bert.parent)
    agent = Dagger().learn(gym.make("SeqLabel-v1", train=TRAIN, encoder="tiny"), 1)
    same, other = {"encoder": "tiny"}, {"encoder": "tiny", "encoder_layer": 1}
    moved = in_vocabulary(agent, gym.make("SeqLabel-v1", train=TRAIN[:2], **same), same)
    assert moved.problem is agent.problem
    with pytest.raises(InputError, match="encoder_layer cannot be changed"):
        in_vocabulary(agent, gym.make("SeqLabel-v1", train=TRAIN[:2], **other), other)


@pytest.mark.parametrize("fault", ["model.safetensors", "config.json", "tokenizer.json", "cut"])
def test_an_encoder_that_cannot_be_loaded_gets_one_line(bert, tmp_path, fault):
    folder = shutil.copytree(bert, tmp_path / "broken")
    if fault == "cut":
        (folder / "model.safetensors").write_bytes((bert / "model.safetensors").read_bytes()[:999])
    else:
        (folder / fault).unlink()
    with pytest.raises(InputError, match=r"^The encoder '.*broken' cannot be loaded \(.*\)\. .*$"):
        gym.make("SeqLabel-v1", train=TRAIN, encoder=folder)


def test_settings_that_do_not_fit_are_refused(bert):
    with pytest.raises(InputError, match="layers 1 to 4"):
        gym.make("SeqLabel-v1", train=TRAIN, encoder=bert, encoder_layer=5)
    with pytest.raises(InputError, match="needs text"):
        gym.make("SeqLabel-Handwritten-v0", encoder=bert)
    with pytest.raises(InputError, match="needs an encoder"):
        gym.make("SeqLabel-v1", train=TRAIN, encoder_layer=1)


def test_the_input_view_has_the_vectors_and_points_at_open_positions(bert):
    env = gym.make("SeqLabel-v1", train=TRAIN, encoder=bert, order="free").unwrapped
    batch = env.batch(2)
    batch.start([0, 1], [0, 1])
    batch.step([1 * 3 + 2, 0])
    assert batch.focus().tolist() == [0, 2, 1, 2]
    elements = batch.elements()
    assert elements.firsts.tolist() == [0, 3, 6, 11]
    assert elements.dense.shape == (11, 16)
    first = elements.rows[: elements.starts[1]]
    assert "word[0]='ana'" in map(env.problem.feature_map.row_name, first.tolist())
