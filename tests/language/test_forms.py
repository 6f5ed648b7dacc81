"""Each text form: awkward data, and answers whose scores are worked out by hand."""

import gymnasium as gym
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from spmdp_gym import TextTask
from spmdp_gym.data.corpora.compression import as_conllu
from spmdp_gym.data.tree import NOT_IN_XML, Tree
from tests.language.families import make

TRAPS = ["```", "``", "Answer:", "</think>", "<think>", "|", "-", "1", "1.", "a b", "a_b", "A", "a"]
TRAPS += [
    ":",
    ".",
    "/",
    '"',
    "none",
    "(nothing)",
    "(blank)",
    "is",
    "n't",
    "\x1b",
    "x\ny",
    "a#2",
    "[]",
    "<answer>",
    "</answer>",
    "\\boxed{",
    "}",
    "<|end|>",
]
AWKWARD = st.sampled_from(TRAPS) | st.text(min_size=1, max_size=4).filter(str.strip)


def is_perfect(task):
    return all(task.score(k, task.answer(k)) == 1 for k in range(len(task.prompts)))


def task_of(env_id, *examples, **keywords):
    return TextTask(gym.make(env_id, train=list(examples), **keywords))


@given(st.lists(st.tuples(AWKWARD, AWKWARD | st.integers(0, 1)), min_size=1, max_size=6))
def test_awkward_tokens_and_labels_can_be_written(pairs):
    test = [tuple(map(list, zip(*pairs, strict=True)))]
    assert is_perfect(task_of("SeqLabel-v1", (["x"], ["a"]), test=test, split="test"))


@given(st.lists(AWKWARD, min_size=1, max_size=6), st.data())
def test_spans_may_repeat_nest_and_cut_words(words, data):
    text = " ".join(words * 2).replace("\n", " ").replace("\r", " ")
    ends = st.integers(0, len(text))
    drawn = data.draw(st.lists(st.tuples(ends, ends, st.sampled_from(["A", "b c"])), max_size=4))
    spans = [(a, b, kind) for a, b, kind in drawn if text[a:b].strip()]
    train = ("Ada left", [(0, 3, "A")])
    assert is_perfect(
        task_of("SeqLabel-v1", train, test=[(text, spans)], split="test", ends="exclusive")
    )


@settings(max_examples=30)
@given(st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=5))
def test_awkward_words_and_relations_can_be_written(pairs):
    words, arcs = [word for word, _ in pairs], [(k, label) for k, (_, label) in enumerate(pairs)]
    assert is_perfect(task_of("DepParse-v0", (words, arcs), bits=14))


def compression(path, words, kept):
    arcs = [(k, "dep") for k in range(len(words))]
    path.write_text(as_conllu((words, kept), ["X"] * len(words), arcs), "utf-8")
    return TextTask(gym.make("Simplify-News-v0", train=path, encoding="utf-8"))


@settings(max_examples=100)
@given(st.lists(st.tuples(AWKWARD.filter(str.isprintable), st.booleans()), min_size=1, max_size=6))
def test_any_shortening_can_be_written(tmp_path, pairs):
    assert is_perfect(compression(tmp_path / "x.conllu", *zip(*pairs, strict=True)))


@settings(max_examples=15)
@given(st.lists(AWKWARD, min_size=3, max_size=3), AWKWARD, st.booleans())
def test_awkward_documents_and_records_can_be_written(texts, key, as_record):
    assume(not NOT_IN_XML.search("".join(texts)))
    source = Tree("doc", tuple(Tree("p", (text,)) for text in texts))
    inner = Tree("{urn:x}doc", (texts[0], texts[1]), (("id", texts[2]),))  # Two runs in a row.
    target = {key: texts[:2], "n": {key: texts[2]}} if as_record else Tree("{urn:x}doc", (inner,))
    assert is_perfect(task_of("TreeTransform-v1", (source, target)))


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("Ada/PER saw/O the/O Nile/LOC", 4),
        ("PER O O LOC", 4),
        ('Answer: ["PER", "O", "O", "O"]', 3),
        ("1. Ada: per\n2. saw: O\n3. the: O\n4. Nile: **LOC**", 4),
        ("| word | label |\n|---|---|\n| Ada | PER |\n| Nile | LOC |", 2),
        ("Ada -> PER\nthe -> O\nriver -> O\nNile -> LOC", 3),
        ("Ada O\nAda PER\nAda LOC", 0),  # Trying every label does not pay.
        ("Ada PERSON\nsaw O", 1),
        ("PER O O", 0),
    ],
)
def test_labels_are_matched_to_their_words(answer, right):
    task = task_of("SeqLabel-v1", (["Ada", "saw", "the", "Nile"], ["PER", "O", "O", "LOC"]))
    assert task.score(0, answer) == right / 4


def test_a_prompt_does_not_depend_on_the_gold():
    def prompt(labels):
        train, test = (["x", "y"], ["A", "B"]), [(["z"], labels)]
        return task_of("SeqLabel-v1", train, test=test, split="test").prompts[0]["prompt"]

    assert prompt(["A"]) == prompt(["new"]) and "are: A B\n" in prompt(["A"])


def test_where_there_is_no_span_only_saying_so_scores():
    task = task_of("SeqLabel-v1", (["it", "is"], ["O", "O"]), (["Ada"], ["B-PER"]))
    assert task.reward(["it O\nis O", "it B-PER\nis O", "it O", ""], [0] * 4) == [1, 0, 0, 0]
    task = task_of("SeqLabel-v1", ("It is.", []), ("Ada", [(0, 3, "PER")]))
    assert task.reward(["[]", '[{"text": "It", "label": "PER"}]', "[1]"], [0] * 3) == [1, 0, 0]


def test_a_quote_means_a_whole_word_unless_it_has_a_number():
    task = task_of("SeqLabel-v1", ("Anna told Ann of Ann.", [(17, 20, "PER")]))
    assert task.answer(0) == '[{"text": "Ann", "label": "PER", "occurrence": 2}]'
    item, invented = '{"text": "Ann", "label": "PER"}', '{"text": "Bob", "label": "PER"}'
    answers = [f"[{item}]", f"[{item}, {item}]", f'{{"spans": [{item}, {item}, {invented}]}}']
    assert task.reward(answers, [0] * 3) == pytest.approx([0, 2 / 3, 1 / 2])


def test_a_parse_may_be_a_table_or_conllu():
    env = gym.make("DepParse-v0", train=[(["Ada", "left"], [(2, "nsubj"), (0, "root")])])
    answers = [
        "| 1 | Ada | 2 | nsubj |\n| 2 | left | 0 | root |",
        "1\tAda\t_\tX\t_\t_\t2\tnsubj\t_\t_\n2\tleft\t_\tX\t_\t_\t0\tROOT\t_\t_",
        "1. Ada 2 subject\n2. left 0 root",
        "1 Ada 7 nsubj\n2 left 0 root\n3 more 2 obj",
    ]
    assert TextTask(env).reward(answers, [0] * 4) == [1, 1, 0.5, 0.5]
    assert TextTask(env, "uas").reward(answers, [0] * 4) == [1, 1, 1, 0.5]


def test_possible_links_are_free_and_impossible_ones_are_wrong(tmp_path):
    task = TextTask(make("alignment", tmp_path))
    answers = [
        "0-0, 1-2, 2-1",
        "1-2 (red)\n2-1",
        "1-2 2-1 7-7 0-9",
        "None.",
        "Not 0-1 but\n1-2 2-1",
    ]
    assert task.reward(answers, [0] * 5) == pytest.approx([1, 1, 4 / 6, 0, 1])


def test_a_shortened_sentence_is_read_as_people_write_it(tmp_path):
    words = ["The", "cat", "and", "the", "dog", "did", "n't", "go", "."]
    task = compression(tmp_path / "x.conllu", words, [False] * 3 + [True] * 6)
    answers = [
        '"The dog didn\'t go."',
        "The big dog didn't go.",
        " ".join(words),
        "Bananas are the best",
    ]
    assert task.reward(answers, [0] * 4) == pytest.approx([1, 12 / 13, 12 / 15, 0])


def test_a_prompt_gives_the_form_of_a_document_or_a_record(tmp_path):
    xml, record = (TextTask(make(x, tmp_path / x)).prompts[0]["prompt"] for x in ("xml", "json"))
    assert "<trip>: <who> <route>\n<who>: text\n<route>: <stop>*\n" in xml and "\np: Menu\n" in xml
    assert '{"who": "text", "days": "number", "route": {"all stops": ["text"]}}' in record


def test_an_answer_s_entities_are_not_expanded(tmp_path):
    task = task_of("TreeTransform-v1", ("<doc><p>Ada</p></doc>", "<who>Ada</who>"))
    (path := tmp_path / "name.txt").write_text("Ada")
    assert task.score(0, f'<!DOCTYPE who [<!ENTITY x SYSTEM "{path}">]><who>&x;</who>') == 0
    assert task.score(0, 'The <who> is:\n<?xml version="1.0"?>\n<who>\n Ada </who>') == 1


@pytest.mark.parametrize(
    "document",
    [
        "<answer><who>Ada</who><to>Oslo</to></answer>",
        "<faq><answer>Ada</answer><answer>Oslo</answer></faq>",
        "<faq>\n<answer>Ada</answer>\n<output>Oslo</output>\n</faq>",
    ],
)
@pytest.mark.parametrize(
    "habit", ["{}", "<answer>{}</answer>", "So:\n<answer>\n{}", r"\boxed{{{}}}"]
)
def test_an_element_named_answer_is_not_taken_for_a_wrapper(document, habit):
    task = task_of("TreeTransform-v1", ("<doc><p>Ada</p><p>Oslo</p></doc>", document))
    assert task.score(0, habit.format(document)) == 1
    wrong = document.replace("Oslo", "Lima")
    assert task.score(0, habit.format(wrong)) == pytest.approx(1 / 3)  # One subtree of three.


def test_an_invented_answer_element_is_one_mistake():
    task = task_of("TreeTransform-v1", ("<doc><p>Ada</p></doc>", "<r><who>Ada</who></r>"))
    assert task.score(0, "<r><who>Ada</who><answer>yes</answer></r>") == pytest.approx(2 / 5)


def test_a_box_may_share_its_braces_with_json_or_come_in_a_row(tmp_path):
    record = TextTask(make("json", tmp_path / "json"))
    assert record.score(0, r"\boxed" + record.answer(0)) == 1
    links = TextTask(make("alignment", tmp_path / "links"))
    assert links.score(0, r"They are $\boxed{1-2}$, $\boxed{2-1}$.") == 1
