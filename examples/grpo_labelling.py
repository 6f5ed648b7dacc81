"""TRL's GRPO teaches a small language model to label names and places, from `TextTask`'s reward.

It needs `pip install '.[trl]'`, and downloads the model. The held-out sentences have other names
and places than the training ones. `--small` takes two steps.
"""

import argparse
import random
import tempfile
import time

import gymnasium as gym
import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer

from spmdp_gym import TextTask

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=70)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--bf16", action="store_true", help="Faster, if the hardware has bfloat16.")
parser.add_argument("--small", action="store_true")
options = parser.parse_args()

NAMES = "Anna Peter Maria John Sara David Emma Omar Laura James Nina Paul Alice Tom Lucy Mark"
PLACES = "Paris Rome Berlin Spain Tokyo Egypt Oslo Peru London India Madrid Cairo Japan Kenya Italy"
PATTERNS = [
    "person visited place",
    "place welcomed person",
    "person met person",
    "in place person sang",
    "we left place",
]
LONGEST = 16  # The most tokens of an answer.
TEMPERATURE = 0.7


def sentences(count, part, rng):
    """(words, labels) pairs, made with one part of the names and of the places."""
    choices = {"person": NAMES.split()[part], "place": PLACES.split()[part]}
    patterns = [rng.choice(PATTERNS).split() for _ in range(count)]
    return [
        (
            [rng.choice(choices.get(slot, [slot])) for slot in pattern],
            [slot if slot in choices else "other" for slot in pattern],
        )
        for pattern in patterns
    ]


rng = random.Random(0)
worked = (["then", "Ada", "saw", "Lima"], ["other", "person", "other", "place"])
data = {
    "train": [worked, *sentences(500, slice(10), rng)],
    "test": sentences(4 if options.small else 64, slice(10, None), rng),
}
train, test = (TextTask(gym.make("SeqLabel-v1", split=split, **data)) for split in data)


def chat(row):
    """A model this small needs one worked example, or it seldom earns any reward to learn from."""
    turns = [
        ("system", "You label words."),
        ("user", train.prompts[0]["prompt"]),
        ("assistant", train.answer(0)),
        ("user", row["prompt"]),
    ]
    return row | {"prompt": [{"role": role, "content": text} for role, text in turns]}


def mean_reward(task, **decoding):
    """The mean reward of one answer to each prompt."""
    prompts = [chat(row)["prompt"] for row in task.prompts]
    inputs = tokenizer.apply_chat_template(
        prompts, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
    ).to(model.device)
    written = model.eval().generate(**inputs, max_new_tokens=LONGEST, use_cache=True, **decoding)
    answers = tokenizer.batch_decode(written[:, inputs["input_ids"].shape[1] :], True)
    return sum(task.reward(answers, range(len(answers)))) / len(answers)


def report(when):
    set_seed(options.seed)
    sampled = mean_reward(test, do_sample=True, top_k=0, temperature=TEMPERATURE)
    greedy = mean_reward(test, do_sample=False)
    print(f"Mean held-out reward {when}: {sampled:.3f} sampled, {greedy:.3f} greedy", flush=True)
    return greedy


tokenizer = AutoTokenizer.from_pretrained(options.model, padding_side="left")
model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
# Training only the top third of the layers saves most of the backward pass.
model.requires_grad_(False)
model.model.layers[2 * len(model.model.layers) // 3 :].requires_grad_(True)
before = report("before")
with tempfile.TemporaryDirectory() as folder:
    settings = GRPOConfig(
        folder,
        max_steps=2 if options.small else options.steps,
        learning_rate=5e-5,
        per_device_train_batch_size=8,  # Each step compares 4 answers to each of 2 prompts.
        num_generations=4,
        max_completion_length=LONGEST,
        temperature=TEMPERATURE,
        activation_checkpointing=False,
        bf16=options.bf16,
        use_cpu=not torch.cuda.is_available(),
        logging_steps=5,
        save_strategy="no",
        report_to="none",
        seed=options.seed,
    )
    prompts = Dataset.from_list([chat(row) for row in train.prompts[1:]])
    GRPOTrainer(model, train.reward, settings, prompts, processing_class=tokenizer).train()
after = report("after")
print(f"{time.process_time() / 60:.1f} CPU minutes")
