"""Feeds mutated files to every reader, and mutated models to the loader, in this process.

Each must be read, or refused with a short InputError. Anything else is a fault, and so is
taking more than a few seconds. Every file is read as `evaluate` and `predict` read it. One in ten
also reaches a real model's kernels, and one in a hundred is trained on.
"""

import argparse
import collections
import contextlib
import gzip
import io
import json
import logging
import random
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
from PIL import Image
from spmdp_agents import Dagger

from spmdp_gym import InputError
from spmdp_gym.data.tree import Tree
from spmdp_gym.task_files import Job, convert, read_examples

HANG_SECONDS = 5

COLUMNS = 'José B-PER\nleft O\nNew B-LOC\nYork I-LOC\n\n# O\n" O\n, O\n\nAl B-PER\nran O\n'
CONLLU = (
    "# sent_id = a\n1-2\tAl's\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tAl\t_\tPROPN\t_\t_\t2\tnsubj\t_\tKeep=Yes\n"
    "2\t's\t_\tVERB\t_\t_\t0\troot\t_\tKeep=Yes\n3\tsée\t_\tADV\t_\t_\t2\tadvmod\t_\tKeep=No\n\n"
) * 2
PROSE = (
    "Mr. José didn't leave New York, (it's \"big\").\nAl ran... 3.5 km!\n\nWhy not? 我在北京。\n"
)
PAGE = '<meta charset="utf-8"><p class=a>Menu<!-- x --><h1>Zoë &amp; Al</h1><ul><li>Oslo<li>Lima'
TRIP = (
    '<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE trip [<!ENTITY o "Oslo">]><trip xmlns:n="u:n">'
    '<who n:k="v">Zo&euml; <![CDATA[&]]> Al</who><stop>&o;</stop><stop>Lima</stop></trip>'
)
PIECES = [
    *(bytes([byte]) for byte in b'\0\t\n\r "#,;<>&{}[]:\\|_-019\x1b\x80\xa0\xc3\xff'),
    *(b"\n\n", b"\r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"\x1f\x8b", b"-DOCSTART-", b"word,tag\n"),
    *(b"1e999", b"nan", b"9" * 30, b"null", b"[[", b"\\ud800", b"|||", b"sentence,", b"id\t"),
    *(b"<!--", b"<![CDATA[", b"&#0;", b"&o;", b"<a>" * 250, b"</", b" xmlns='", b" encoding='"),
    *(text.encode() for text in ("\u2028", "\xa0", "\u0301", "²", "٣", "\ufffe", "\U0001f600")),
]


class Family(NamedTuple):
    """One kind of task: valid `files`, the first for training, and a `guess` in a model's place."""

    env_id: str
    files: dict[str, str | bytes]
    guess: Callable[[Any], Any]


def picture(kind):
    stream = io.BytesIO()
    Image.new("RGB", (9, 7), "red").save(stream, kind)
    return stream.getvalue()


def families():
    tabs = COLUMNS.replace(" ", "\t")
    sheet = 'sentence;word;tag\n1;José;B-PER\n;";";O\n;"""";O\n;;\n2;New York;B-LOC\n'
    record = {"id": 1, "tokens": ["José", "left"], "tags": ["B-PER", "O"]}
    numbers = json.dumps({"tokens": [[0.5, 1], [2, -1]], "tags": ["up", "down"]})
    words = {
        "a.conll": COLUMNS,
        "a.tsv": f"-DOCSTART-\n# note = 1\nword\ttag\n{tabs}",
        "a.csv": sheet,
        "b.csv": ",word,tag,note\n0,Al,B-PER,\n1,ran,O,\n2,,,\n3,Bo,B-PER,\n",
        "numbered": "1 Al B-PER\n2 ran O\n3 off O\n",
        "a.jsonl": f"{json.dumps(record)}\n" * 2,
        "a.conllu": CONLLU,
        "a.txt": PROSE,
    }
    rows = {"rows": "0.5 1 up\n2 -1 down\n\n1e3 0 up\n", "rows.jsonl": numbers}
    treebanks = {
        "a.conllu": CONLLU,
        "sheet": CONLLU.replace("\t", ","),
        "a": "Al PROPN\nran VERB\n",
    }
    pairs = "the café ||| le café ||| 0-0 1-1\n\na dog ||| un chien ||| 0-0 1?1\n"
    documents = {"a.html": PAGE, "a.xml": TRIP, "a.txt": "Menu\nZoë & Al\nOslo\nLima", "a": TRIP}
    captions = {
        "a.tsv": "red.png\ta red square\n" * 2,
        "a.png": picture("PNG"),
        "a.jpg": picture("JPEG"),
    }
    return [
        Family("SeqLabel-v0", words, lambda x: ["O"] * len(x)),
        Family("SeqLabel-v0", rows, lambda x: ["up"] * len(x)),
        Family("DepParse-v0", treebanks, lambda x: [(0, "root")] * len(x)),
        Family("Simplify-News-v0", {"a.conllu": CONLLU}, lambda x: [True] * len(x)),
        Family("Align-Hansards-v0", {"pairs": pairs}, lambda x: [[1]]),
        Family("TreeTransform-v0", documents, lambda x: Tree("trip", tuple(y.text for y in x))),
        Family("Generate-Text-v0", {"a.txt": PROSE}, lambda x: "ran."),
        Family("Caption-Emoji-v0", captions, lambda x: "a square"),
    ]


def mutated(sample, rng):
    """A copy with a few random edits, made before or after it is encoded or compressed."""
    encoding = rng.choice(["utf-8"] * 12 + ["utf-16", "utf-16-be", "cp1252"])
    data = sample if isinstance(sample, bytes) else sample.encode(encoding, "replace")
    packing = rng.choice(["before", "after", *[None] * 20])
    data = bytearray(gzip.compress(data, mtime=0) if packing == "before" else data)
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        at = rng.randrange(len(data) + 1)
        span = slice(at, at + rng.choice([0, 1, 1, 2, 5, 20]))
        match rng.randrange(8):
            case 0:
                data[span] = rng.randbytes(rng.randint(1, 2))
            case 1:
                del data[span]
            case 2:
                data[span] *= rng.choice([2, 3, 50])
            case 3:
                lines = data.splitlines(keepends=True)
                data[:] = b"".join(rng.choices(lines, k=len(lines))) if lines else b""
            case 4:
                data[:] = rng.choice([data[:at], data[at:], data.replace(data[at : at + 1], b"")])
            case 5:
                data[:] = data.replace(data[at : at + 1] or b"\n", rng.choice(PIECES), 20)
            case _:
                data[span] = rng.choice(PIECES)
    return gzip.compress(data, mtime=0) if packing == "after" else bytes(data)


class Target:
    """A family's model, and the three ways in which a file can reach it."""

    def __init__(self, family, folder):
        self.family, self.folder = family, folder
        folder.mkdir()
        (folder / "red.png").write_bytes(picture("PNG"))
        name, text = next(iter(family.files.items()))
        self.agent = self.train(self.write(name, text.encode()))

    def write(self, name, data):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def pairs(self, path):
        """A document is tried as an input, and an XML one as a target too."""
        return [(path, path if path.suffix == ".xml" else TRIP)]

    def train(self, path):
        env_id = self.family.env_id
        keywords = {"train": self.pairs(path) if "Tree" in env_id else path}
        keywords |= {"bitext": path} if "Align" in env_id else {}
        keywords |= {"max_length": 12} if env_id.startswith(("Generate", "Caption")) else {}
        return Dagger(beam=1).learn(gym.make(env_id, **keywords), passes=1)

    def read(self, path, real):
        if "Tree" not in self.family.env_id:
            examples = read_examples(self.agent.problem, path)
            if real:
                self.agent.problem.metrics(self.agent.predict(examples.inputs), examples.golds)

    def convert(self, path, real):
        predict = self.agent.predict if real else lambda xs: list(map(self.family.guess, xs))
        errors = []
        convert(self.agent.problem, Job(predict, path, None, io.StringIO(), errors.append))
        for error in errors:
            raise error


@contextlib.contextmanager
def deadline(seconds):
    """Limit CPU time, so that a busy machine does not look like a hang. Not on Windows."""

    def stop(*_):
        raise Hang

    if not hasattr(signal, "setitimer"):
        yield
        return
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


class Hang(BaseException):
    """A case took too long. It is not an `Exception`, so that no reader catches it."""


def outcome(call, *arguments):
    """`read`, `refused`, or what went wrong."""
    try:
        with deadline(HANG_SECONDS):
            call(*arguments)
    except InputError as error:
        return "refused" if len(str(error)) < 1000 else f"a long message: {error!s:.200}"
    except (Exception, Hang) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    return "read"


def fuzz_readers(count, seed):
    """How often each outcome came, and one input for each kind of fault."""
    rng, counts, faults = random.Random(seed), collections.Counter(), {}
    with tempfile.TemporaryDirectory() as root:
        targets = [Target(each, Path(root, str(k))) for k, each in enumerate(families())]
        samples = [(target, *file) for target in targets for file in target.family.files.items()]
        for target, name, sample in samples:  # Compile the kernels before timing starts.
            with contextlib.suppress(InputError):
                target.convert(target.write(name, mutated(sample, rng)), real=True)
        for number in range(count):
            target, name, sample = rng.choice(samples)
            path, real = target.write(name, data := mutated(sample, rng)), number % 10 == 0
            results = [outcome(target.read, path, real), outcome(target.convert, path, real)]
            if number % 100 == 0:
                results.append(outcome(target.train, path))
            counts[results[1] if results[1] in ("read", "refused") else "fault"] += 1
            for result in set(results) - {"read", "refused"}:
                faults.setdefault(result, f"{target.family.env_id}, {name}: {data!r:.600}")
    return counts, [f"{fault}\n  {example}" for fault, example in faults.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=80_000)
    parser.add_argument("--models", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.getLogger("spmdp_gym").setLevel(logging.ERROR)
    counts, faults = fuzz_readers(arguments.files, arguments.seed)
    print(f"{arguments.files:,} files: {dict(counts)}, {len(faults)} kinds of fault", flush=True)
    if arguments.models:
        from .fuzz_models import fuzz

        faults += fuzz(arguments.models, arguments.seed)
        print(f"{arguments.models:,} models")
    print(*faults, f"{len(faults)} kinds of fault, in {time.process_time():.0f} s", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
