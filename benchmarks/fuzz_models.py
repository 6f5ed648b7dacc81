"""Feeds the model loader mutated copies of the stored models, and predicts with those that open.

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=/tmp/checked python -m benchmarks.fuzz_models [COUNT [SEED]]

A fault is any exception but `InputError`, a case that takes long, or one that runs out of memory.
Most cases get a valid checksum, since the loader refuses the others at once.
"""

import collections
import contextlib
import copy
import faulthandler
import io
import logging
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from spmdp_agents import loading
from spmdp_agents.storage import model_file

from spmdp_gym import InputError
from spmdp_gym.features.factors import OFFSET, WIDTH
from spmdp_gym.task_files import Job, convert
from tests.fixtures import stored_models as models

SECONDS = 5  # The CPU time that one case may take.
MEMORY = 2**31  # The bytes allowed, beyond what the libraries have taken.

NUMBERS = [0, 1, -1, 2, 3, 7, 100, 255, 2001, 10**4, 2**15, 10**6, 2**24, 2**31, 2**63, 10**30]
VALUES = [None, True, False, 0.5, -1e-300, 1e308, float("nan"), float("inf"), [], {}, [[]], [0]]
VALUES += ["", " ", "x", "free", "a\nb", "<&>", "\0", "\ud800", "@", "{", "#text", "é" * 999]
TYPES = ["f4", "f8", "f2", "i1", "i4", "i8", "u1", "u8", "?"]

# What `spmdp predict` is given, by the start of a model's name.
FILES = {
    "words": ("in.txt", "Alan\nleft\nKyiv\n\nNiels\n"),
    "spans": ("in.jsonl", '{"text": "Alan left Kyiv."}\n'),
    "trees": ("in.html", "<p>Menu</p><h1>Niels</h1><ul><li>Oslo</li><li>Kyiv</li></ul>"),
    "parsing": ("in.conllu", "1\tAlan\t_\tPROPN" + "\t_" * 6 + "\n2\tleft\t_\tVERB" + "\t_" * 6),
    "alignment": ("in.txt", "red dog ||| chien rouge\n"),
}


class TooLongError(BaseException):
    """A case took too long. It is not an `Exception`, so that the loader cannot catch it."""


def fuzz(count: int, seed: int, only: list[str] | None = None) -> list[str]:
    """One line for each distinct fault in `count` cases. `only` names the models to mutate."""
    names, faults = only or models.names(), {}
    seeds = {name: model_file.read(models.FOLDER / f"{name}.spmdp") for name in names}
    outcomes = collections.Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, _quietly():
        path = Path(scratch, "model.spmdp")
        for name in names:  # Compile and import before timing starts.
            if _use(name, models.FOLDER / f"{name}.spmdp", path.parent) == "refused":
                faults["A model is refused as it is"] = name
        with _limited():
            for case in range(count):
                name, change = names[case % len(names)], ""
                signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
                try:
                    change = _mutate(name, seeds[name], path, random.Random(f"{seed} {case}"))
                    outcomes[_use(name, path, path.parent)] += 1
                except (Exception, TooLongError) as error:
                    frames = traceback.extract_tb(error.__traceback__)
                    last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                    place = f"{type(error).__name__} in {Path(last.filename).name}:{last.lineno}"
                    faults.setdefault(place, f"{name}, case {case}, {change}: {error!s:.100}")
                    outcomes["faults"] += 1
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{count:,} mutated models: {dict(outcomes)}", file=sys.stderr)
    return [f"{place} ({example!a})" for place, example in faults.items()]


def _use(name: str, path: Path, scratch: Path) -> str:
    """Load the file and predict with it. Returns the stage that it reached."""
    stage = "refused"
    try:
        agent = models.opened(name, path)
        stage = "refused at prediction"
        if getattr(agent.problem, "encoder", None):
            return "opened"  # Predicting would look for the encoder that the file now names.
        if agent.problem.family == "gymnasium":
            agent.act(models.cart_pole().reset(seed=0)[0])
            return "predicted"
        inputs = models.stored(name)["inputs"]
        inputs = list(np.array(inputs, np.uint8)) if name.startswith("captions") else inputs
        _check_ids(agent.problem, inputs[0])
        agent.predict(inputs)
        if file := FILES.get(name.partition("-")[0]):
            (scratch / file[0]).write_text(file[1], "utf-8")
            convert(agent.problem, Job(agent.predict, scratch / file[0], None, io.StringIO(), str))
    except InputError as error:
        if "needs more memory" in str(error):
            raise MemoryError(str(error)) from None
        return stage
    return "predicted"


def _check_ids(problem: Any, x: Any) -> None:
    """Check feature ids, since numba's bounds check misses negative ones and the vector loops."""
    batch = problem.replay(x, [])
    for _ in range(4):
        if not batch.active[0]:
            break
        candidates = batch.candidates()
        rows, runs = candidates.factors.rows, candidates.factors.runs
        reach = int(rows.max(initial=0)) + int((runs[:, OFFSET] + runs[:, WIDTH]).max(initial=0))
        if rows.min(initial=0) < 0 or reach > problem.space.n_features:
            raise IndexError("a feature id lies outside the weights")
        batch.step(candidates.actions[-1:])


def _mutate(name: str, contents: dict[str, Any], path: Path, rng: random.Random) -> str:
    """Write one case to `path`, and describe it."""
    original, draw = models.FOLDER / f"{name}.spmdp", rng.random()
    if draw < 0.2:
        data = _garbled(original.read_bytes(), rng)
        path.write_bytes(data if draw < 0.05 else _sealed(data))
        return "the zip's bytes"
    if draw < 0.35:
        stream = io.BytesIO()
        with zipfile.ZipFile(original) as old, zipfile.ZipFile(stream, "w") as new:
            new.comment, chosen = (
                old.comment,
                rng.choice(["model.json", rng.choice(old.namelist())]),
            )
            for member in old.namelist():
                data = old.read(member)
                new.writestr(member, _garbled(data, rng) if member == chosen else data)
        path.write_bytes(_sealed(stream.getvalue()))
        return f"the bytes of {chosen}"
    contents, changes = dict(contents), []
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        part = rng.choice([*contents, *["problem"] * 12, *["weights"] * 4, *["settings"] * 3])
        contents[part], change = _changed(contents[part], rng)
        changes.append(f"{part}{change}")
    _fit_weights(contents)
    model_file.write(path, contents)
    return " and ".join(changes)


def _sealed(data: bytes) -> bytes:
    return data[:-8] + b"%08x" % zlib.crc32(data[:-8])


def _garbled(data: bytes, rng: random.Random) -> bytes:
    """Damage one place, most often near an end of the file, where the headers are."""
    at = rng.choice([rng.randrange(len(data)), rng.randrange(128), -rng.randrange(1, 200)])
    at %= len(data)
    digits = str(rng.choice(NUMBERS)).encode()
    piece = rng.choice([b"", rng.randbytes(1), rng.randbytes(4), b"\xff\xff\xff\x7f", digits])
    return data[:at] + piece + data[at + rng.choice([len(piece), len(piece), 0, 1, len(data)]) :]


def _changed(value: Any, rng: random.Random) -> tuple[Any, str]:
    """A copy of `value` that is wrong in one place, and that place."""
    if isinstance(value, dict | list) and value and rng.random() < 0.92:
        value = copy.copy(value)
        key: Any = rng.choice([*value] if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.06:
            del value[key]
            return value, f".{key} deleted"
        value[key], change = _changed(value[key], rng)
        return value, f".{key}{change}"
    options = [rng.choice(NUMBERS), rng.choice(VALUES), np.arange(rng.randrange(4))]
    if isinstance(value, np.ndarray) and value.ndim:
        options += _changed_arrays(value, rng)
    elif isinstance(value, list):
        options += [value[::-1], value[:1], value[1:], value * 2, value * 200, [value], []]
    elif isinstance(value, int | float):
        options += [value + 1, value - 1, -value, value * 1000, *rng.sample(NUMBERS, 3)]
    new = rng.choice(options)
    return new, f" = {' '.join(repr(new)[:50].split())}"


def _changed_arrays(array: np.ndarray, rng: random.Random) -> list[Any]:
    extreme = np.array(rng.choice([*NUMBERS[:-2], 1e14, -1e14, 3e38, np.nan])).astype(array.dtype)
    poked = array.copy()
    if array.size:
        poked.flat[rng.randrange(array.size)] = extreme
    shapes = [array[1:], array[:0], array[None], array.T, array[::-1], array.ravel()]
    return [*shapes, poked, poked, np.full_like(array, extreme), array.astype(rng.choice(TYPES))]


def _fit_weights(contents: dict[str, Any]) -> None:
    """Resize a linear model's weights to its changed problem, so that it reaches the kernels."""
    with contextlib.suppress(Exception):
        space = loading._problem_class(contents["family"]).from_state(contents["problem"]).space
        if space.n_features != contents["space"][0]:
            theta = np.resize(contents["weights"]["theta"][:999].astype("f"), space.n_features)
            contents["weights"] = {"theta": theta}
        contents["space"] = space[:3]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    logging.disable()
    with warnings.catch_warnings(action="ignore"):
        yield
    logging.disable(logging.NOTSET)


@contextlib.contextmanager
def _limited() -> Iterator[None]:
    def too_long(*_: Any) -> None:
        raise TooLongError

    limits, handler = (
        resource.getrlimit(resource.RLIMIT_AS),
        signal.signal(signal.SIGVTALRM, too_long),
    )
    if sys.platform == "linux":
        taken = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        resource.setrlimit(resource.RLIMIT_AS, (taken + MEMORY, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGVTALRM, handler)


if __name__ == "__main__":
    faulthandler.enable()
    count, seed = [*map(int, sys.argv[1:3]), *[20_000, 0][len(sys.argv[1:3]) :]]
    found = fuzz(count, seed, sys.argv[3:])
    print("\n".join(found) or "No faults.")
    sys.exit(bool(found))
