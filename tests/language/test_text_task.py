"""What holds for every family's text form."""

import json
import pickle
import time

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spmdp_agents import evaluate

from envs_registry import ENVS
from spmdp_gym import InputError, TextTask
from spmdp_gym.data.corpora.catalogue import CORPORA
from spmdp_gym.tasks.labelling.metrics import in_characters
from tests.language.families import FAMILIES, make
from tests.tasks.generation import generated


@pytest.fixture(scope="module", params=FAMILIES)
def case(request, tmp_path_factory):
    env = make(request.param, tmp_path_factory.mktemp("data"))
    return request.param, env, TextTask(env)


HABITS = [
    "{}",
    "```\n{}\n```",
    "Answer: {}",
    "**Answer:**\n\n{}\n",
    "Sure! Here is the result:\n\n```text\n{}\n```\n\nLet me know if you need more.",
    "<think>\nPerhaps [] or <trip/> or 0-2.\n</think>\n{}",
    "<answer>{}</answer>",
    "<think>I will put it in <answer> tags.</think><answer> {} </answer>",
    "<reasoning>\nPerhaps [] or <trip/> or 0-2.\n</reasoning>\n<ANSWER>{}</ANSWER>",
    "<answer>```text\n{}\n```</answer>",
    "```xml\n<answer>{}</answer>\n```",
    "<answer>{}",
    "{}</answer>",
    "<answer>{}</answer>\nI used <answer> tags, as you asked.",
    "<SOLUTION>{}</SOLUTION>",
    "<|channel|>analysis<|message|>0-2 []<|end|><|channel|>final<|message|>{}<|return|>",
    "<|begin_of_box|>{}<|end_of_box|>",
    r"So we get $\boxed{{{}}}$.",
    r"<answer>\[ \boxed{{{}}} \]</answer>",
    r"\boxed{{{}",
]


@pytest.mark.parametrize("habit", HABITS)
def test_the_gold_answer_scores_1_however_it_is_dressed(case, habit):
    _, env, task = case
    assert [row["index"] for row in task.prompts] == list(range(env.unwrapped.n_examples))
    for index in range(len(task.prompts)):
        assert task.score(index, habit.format(task.answer(index))) == 1


@pytest.mark.parametrize("wrapper", ["<answer>{}</answer>", r"\boxed{{{}}}"])
def test_only_the_marked_answer_counts_and_not_a_draft(case, wrapper):
    task = case[2]
    right = task.answer(0)
    draft = {"alignment": "0-1 1-0", "parsing": "1 Ada 0 obj"}.get(case[0], task.answer(1))
    assert task.score(0, draft) < 1
    for first, last in [(draft, right), (right, draft)]:
        text = f"A first try:\n{first}\n{'Let me see. ' * 2000}\n{wrapper.format(last)}"
        assert task.score(0, text) == task.score(0, last)


def test_an_answer_in_a_box_may_be_written_in_latex(case):
    task = case[2]
    escaped = task.answer(0).replace("{", r"\{").replace("}", r"\}").replace("_", r"\_")
    rows = r" \\ ".join(rf"&\text{{{line}}}" for line in escaped.splitlines())
    assert task.score(0, rf"$$\boxed{{\begin{{array}}{{l}} {rows} \end{{array}}}}$$") == 1


def test_empty_garbled_and_long_text_scores_0_quickly(case):
    task = case[2]
    units = ["banana ", "[", "{", '{"a":', "<a>", "<trip>", "9", "\n", ": ", "`", "\ud800\0", "a\n"]
    units += ["<answer>", "</answer>", "\\boxed{", "\\boxed{\\text{"]
    texts = [unit * count for unit in units for count in (0, 1, 9000 // len(unit), 10**6)]
    texts += [(task.answer(0) + "\n") * 10**5, task.prompts[0]["prompt"][:60]]
    for text in texts:
        start = time.process_time()
        assert task.score(0, text) == 0, text[:30]
        assert time.process_time() - start < 0.5, text[:30]


@given(data=st.data())
def test_a_damaged_answer_never_raises(case, data):
    task = case[2]
    answer = task.answer(0)
    start, stop = (data.draw(st.integers(0, len(answer))) for _ in range(2))
    assert 0 <= task.score(0, answer[:start] + data.draw(st.text(max_size=5)) + answer[stop:]) <= 1


def written(family, x, gold, y):
    """An output of the env, written as the prompt asks, without the product's writer."""
    if family == "tokens":
        return "\n".join(map(" ".join, zip(x, y, strict=True)))
    if family == "texts":
        text = [" "] * gold.offsets[-1][1]
        for word, (start, stop) in zip(x, gold.offsets, strict=True):
            text[start:stop] = word
        found = in_characters(y, gold.offsets)
        return json.dumps([{"text": "".join(text[a:b]), "label": kind} for a, b, kind in found])
    if family == "parsing":
        return "\n".join(f"{k + 1} {x[k][0]} {head} {label}" for k, (head, label) in enumerate(y))
    if family == "alignment":
        return " ".join(f"{i}-{j}" for i, j in np.argwhere(y)) or "none"
    if family == "simplification":
        return " ".join(word[0] for word, kept in zip(x, y, strict=True) if kept) or "(nothing)"
    return y.to_xml() if family == "xml" else json.dumps(y)


def test_scores_agree_with_evaluate_on_a_random_policys_outputs(case):
    family, env, task = case
    rng, outputs = np.random.default_rng(0), []

    costs = []

    class Keep(gym.ObservationWrapper):
        def observation(self, observation):
            costs[:] = self.unwrapped.oracle_costs()  # A policy could not ask for them itself.
            return observation

        def step(self, action):
            *rest, info = super().step(action)
            outputs.extend([self.unwrapped.live_batch.output(0)] * ("prediction" in info))
            return *rest, info

    def act(observation):
        best = observation.actions[np.argmin(costs)]
        return rng.choice(observation.actions) if rng.random() < 0.4 else best

    wanted, examples = evaluate(act, Keep(env)), env.unwrapped.examples
    answers = [
        written(family, *x) for x in zip(examples.inputs, examples.golds, outputs, strict=True)
    ]
    ours = task.metrics(answers)
    assert ours.pop("unreadable") == 0 and 0 < ours[task.metric] < 100
    assert ours == pytest.approx({name: wanted[name] for name in ours})
    for index, answer in enumerate(answers):
        share = (
            env.unwrapped.problem.metrics([outputs[index]], [examples.golds[index]])[task.metric]
            / 100
        )
        assert task.score(index, answer) == pytest.approx(
            1 - share if task.metric == "aer" else share
        )


def test_an_unreadable_answer_counts_as_an_empty_output(case):
    task = case[2]
    scores = task.metrics(["", ""])
    assert (scores[task.metric], scores["unreadable"]) == (100 * (task.metric == "aer"), 100)


def test_a_task_can_go_to_another_process(case):
    task = case[2]
    assert pickle.loads(pickle.dumps(task.reward))([task.answer(1)], [1]) == [1]


def tokens(**keywords):
    train = [(["Ada", "left"], ["B-PER", "O"])]
    return TextTask(gym.make("SeqLabel-v1", train=train), **keywords)


def test_reward_takes_strings_and_chat_messages():
    right, half = "Ada B-PER\nleft O", "Ada O\nleft O"
    completions = [
        right,
        [{"role": "assistant", "content": half}],
        [{"role": "assistant", "content": [{"type": "text", "text": right}]}],
        [{"role": "assistant", "content": half}, {"role": "tool", "content": right}],
        [{"role": "assistant", "tool_calls": []}],
    ]
    rest = {"prompts": [""] * 5, "completion_ids": [[]] * 5, "trainer_state": None}
    rewards = tokens(metric="accuracy").reward(completions=completions, index=[0] * 5, **rest)
    assert rewards == [1, 0.5, 1, 0.5, 0]
    assert tokens().reward([half], np.zeros(1, int)) == [0]


def test_mistakes_of_the_caller_are_refused():
    task = tokens()
    for call, message in [
        (lambda: task.score(1, ""), "outside 0..0"),
        (lambda: task.answer(-1), "index"),
        (lambda: task.score(0, 3), "string or chat messages"),
        (lambda: task.reward("text", [0]), "a list of answers"),
        (lambda: task.reward(["a", "b"], [0]), "an index for each"),
        (lambda: task.metrics(["a", "b"]), "do not fit"),
        (lambda: tokens(metric="las"), "accuracy, span_f1"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_what_has_no_text_form_is_refused():
    envs = [gym.make(env_id, **keywords) for env_id, keywords in generated.keywords().items()]
    for env in [*envs, gym.make("SeqLabel-Handwritten-v0")]:
        with pytest.raises(InputError, match=r"no text form.*TextObservation"):
            TextTask(env)


def corpora():
    needs = {env: name for name, corpus in CORPORA.items() for env in corpus.envs}
    for env_id, entry in ENVS.items():
        has_form = entry.family in ("labelling", "trees", "parsing", "alignment", "simplification")
        if has_form and entry.corpus and "Handwritten" not in env_id:
            marks = [pytest.mark.corpus(needs[env_id])] if env_id in needs else []
            yield pytest.param(env_id, marks=[*marks, pytest.mark.full])


@pytest.mark.parametrize("env_id", list(corpora()))
def test_a_corpus_s_gold_answers_score_1(env_id):
    if env_id == "Simplify-News-v0":
        from spmdp_agents.preparation import prepare

        prepare(env_id)
    env = gym.make(env_id, split="test")
    task, indices = TextTask(env), range(min(env.unwrapped.n_examples, 500))
    assert [k for k in indices if task.score(k, task.answer(k)) != 1] == []
