"""The example runs the real TRL, on a tiny model with random weights."""

import runpy
import sys
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed

from spmdp_gym import TextTask

EXAMPLE = Path(__file__).parents[2] / "examples" / "grpo_labelling.py"
# With so few words, some random answers are three labels in a row, and earn a reward.
WORDS = ["<unk>", "<end>", "person", "place", "other"]


def test_grpo_gets_its_rewards_from_the_task(tmp_path, monkeypatch, capsys):
    words = Tokenizer(models.WordLevel({word: k for k, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    special = {"unk_token": "<unk>", "eos_token": "<end>", "pad_token": "<end>"}
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, **special)
    tokenizer.chat_template = "{% for turn in messages %}{{ turn.content }} {% endfor %}"
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    set_seed(0)
    config = LlamaConfig(vocab_size=len(WORDS), num_hidden_layers=1, eos_token_id=1, **sizes)
    LlamaForCausalLM(config).save_pretrained(tmp_path)

    scored, score = [], TextTask.score

    def noting(self, index, text):
        scored.append((text, score(self, index, text)))
        return scored[-1][1]

    monkeypatch.setattr(TextTask, "score", noting)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "--small", "--model", str(tmp_path)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    rewards = [reward for completion, reward in scored if isinstance(completion, list)]
    assert len(rewards) == 2 * 8 and max(rewards) > 0
    assert "Mean held-out reward after" in capsys.readouterr().out
