"""Vowpal Wabbit and CRFsuite as taggers, from a column file, with our `rich` features.

    python benchmarks/peers.py vw|crfsuite TRAIN MODEL

It imports nothing of ours, so that their times leave out our start-up. What depends on a word
alone is computed once for each word, as we do.
"""

import functools
import itertools
import sys
from pathlib import Path

VW_PASSES = 5
# CRFsuite's fastest good trainer. Its default, L-BFGS, takes several times as long.
CRFSUITE = {"algorithm": "ap", "params": {"max_iterations": 10}}
WINDOW = range(-2, 3)


def read(path):
    """The (words, labels) of each sentence."""
    blocks = Path(path).read_text("utf-8").strip().split("\n\n")
    return [tuple(zip(*map(str.split, block.split("\n")), strict=True)) for block in blocks]


@functools.cache
def of_word(word):
    """A word's features at each distance, its lower-case form and its shape."""
    word = word.replace(":", ";").replace("|", "/")  # These are Vowpal Wabbit's syntax.
    types = "".join(
        "l" if c.islower() else "u" if c.isupper() else "d" if c.isdigit() else "o" for c in word
    )
    lower, shape = word.lower(), "".join(kind for kind, _ in itertools.groupby(types))
    views = [word, word[:1], word[:2], word[:3], word[-1:], word[-2:], word[-3:], lower, shape]
    seen = [[f"{d}{k}={view}" for k, view in enumerate(views)] for d in WINDOW]
    seen[2] += [f"p={lower[:4]}", f"s={lower[-4:]}", f"t={types[:12]}"]
    return seen, lower, shape


def features(words):
    """A list of names for each token."""
    seen, lower, shape = zip(*map(of_word, ["", "", *words, "", ""]), strict=True)
    return [
        [
            *seen[i - 2][0],
            *seen[i - 1][1],
            *seen[i][2],
            *seen[i + 1][3],
            *seen[i + 2][4],
            f"a={lower[i - 2]}_{lower[i - 1]}",
            f"b={lower[i - 1]}_{lower[i]}",
            f"c={lower[i]}_{lower[i + 1]}",
            f"d={lower[i + 1]}_{lower[i + 2]}",
            f"e={shape[i - 1]}_{shape[i]}",
            f"f={shape[i]}_{shape[i + 1]}",
            f"g={shape[i - 1]}_{shape[i]}_{shape[i + 1]}",
            f"h={lower[i - 1]}_{shape[i]}",
            f"i={lower[i + 1]}_{shape[i]}",
        ]
        for i in range(2, len(words) + 2)
    ]


def train_crfsuite(sentences, model):
    import pycrfsuite

    trainer = pycrfsuite.Trainer(**CRFSUITE, verbose=False)
    for words, labels in sentences:
        trainer.append(features(words), labels)
    trainer.train(model)


def crfsuite_tagger(model):
    """A function from sentences to their labels."""
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    return lambda sentences: [tagger.tag(features(words)) for words in sentences]


def write_vw(sentences, path):
    with Path(path).open("w", encoding="utf-8") as stream:
        for words, numbers in sentences:
            for number, names in zip(numbers, features(words), strict=True):
                stream.write(f"{number} |f {' '.join(names)}\n")
            stream.write("\n")


def train_vw(sentences, model):
    import vowpalwabbit

    labels = sorted({label for _, each in sentences for label in each})
    Path(f"{model}.labels").write_text("\n".join(labels))
    write_vw([(x, [labels.index(label) + 1 for label in y]) for x, y in sentences], f"{model}.in")
    vowpalwabbit.Workspace(
        f"--search {len(labels)} --search_task sequence --search_rollin learn -b 24 -c -k "
        f"--search_rollout none --search_history_length 2 --holdout_off --quiet "
        f"--passes {VW_PASSES} -d {model}.in -f {model}"
    ).finish()


def vw_tagger(model):
    """A function from sentences to their labels."""
    import vowpalwabbit

    def tag(sentences):
        labels = Path(f"{model}.labels").read_text().split("\n")
        write_vw([(words, [1] * len(words)) for words in sentences], f"{model}.in")
        vowpalwabbit.Workspace(f"-t -i {model} -d {model}.in -p {model}.out --quiet").finish()
        lines = filter(str.strip, Path(f"{model}.out").read_text().splitlines())
        return [[labels[int(number) - 1] for number in line.split()] for line in lines]

    return tag


if __name__ == "__main__":
    {"vw": train_vw, "crfsuite": train_crfsuite}[sys.argv[1]](read(sys.argv[2]), sys.argv[3])
