"""Feeds mutated files to every reader, and mutated models to the loader, in this process.

Each must be read, or refused with a short InputError. Anything else is a fault, and so is
taking more than a few seconds. Every file is read as `evaluate` and `predict` read it. One in ten
also reaches a real model's kernels, and one in twenty is trained on.
"""

import argparse
import collections
import contextlib
import faulthandler
import functools
import gzip
import io
import logging
import random
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import gymnasium as gym
from spmdp_agents import Dagger
from spmdp_agents.evaluation import score

from spmdp_gym import InputError
from spmdp_gym.task_files import Job, breakdown, convert, read_examples

from .fuzz_samples import TRIP, families, picture

HANG_SECONDS = 5

PIECES = [
    *(bytes([byte]) for byte in b'\0\t\n\r "#,;<>&{}[]:\\|_-019\x1b\x80\xa0\xc3\xff'),
    *(b"\n\n", b"\r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"\x1f\x8b", b"-DOCSTART-", b"word,tag\n"),
    *(b"1e999", b"nan", b"9" * 30, b"null", b"[[", b"\\ud800", b"|||", b"sentence,", b"id\t"),
    *(b"<!--", b"<![CDATA[", b"&#0;", b"&o;", b"<a>" * 250, b"</", b" xmlns='", b" encoding='"),
    *(text.encode() for text in ("\u2028", "\xa0", "\u0301", "²", "٣", "\ufffe", "\U0001f600")),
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
        self.is_document = "Tree" in family.env_id and not family.is_folder
        self.paths = [self.write(*file) for file in family.files.items()]
        if "Caption" in family.env_id:
            self.write("red.png", picture("PNG"))
        self.agent = self.train(self.paths[0])

    def write(self, name, data):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    def data(self, path):
        """A document is tried as an input, and an XML one as a target too."""
        if self.is_document:
            return [(path, path if path.suffix == ".xml" else TRIP)]
        return self.folder if self.family.is_folder else path

    def train(self, path):
        env_id = self.family.env_id
        keywords = {"train": self.data(path), **self.family.keywords}
        keywords |= {"bitext": path} if "Align" in env_id else {}
        keywords |= {"max_length": 12} if env_id.startswith(("Generate", "Caption")) else {}
        return Dagger(beam=1).learn(gym.make(env_id, **keywords), passes=1)

    def read(self, path, real):
        if not self.is_document:
            problem = self.agent.problem
            examples = read_examples(problem, self.data(path))
            if real:
                score(self.agent, examples, problem, functools.partial(breakdown, problem))

    def convert(self, path, real):
        guess, errors = None if real else self.family.guess, []
        predict = (lambda xs: list(map(guess, xs))) if guess else self.agent.predict
        source = self.paths[0] if self.family.is_folder else path
        convert(self.agent.problem, Job(predict, source, None, io.StringIO(), errors.append))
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
        for target, name, _ in samples:  # Compile the kernels before timing starts.
            with contextlib.suppress(InputError):
                target.convert(target.folder / name, real=True)
        for number in range(count):
            target, name, sample = rng.choice(samples)
            path, real = target.write(name, data := mutated(sample, rng)), number % 10 == 0
            results = [outcome(target.read, path, real), outcome(target.convert, path, real)]
            if number % 20 == 0:
                results.append(outcome(target.train, path))
            target.write(name, sample)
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
    faulthandler.enable()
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
