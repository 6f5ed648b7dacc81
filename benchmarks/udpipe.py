"""The parser beside UDPipe 1's, both trained here on one treebank, in processor time.

Each has its default settings, and reads the gold columns. Times are from CoNLL-U text to a model,
and from CoNLL-U text to CoNLL-U text. UDPipe trains for minutes on Latin and an hour on English.
"""

import argparse
import io
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
from spmdp_agents import make_agent
from ufal import udpipe

from spmdp_gym.data.corpora.catalogue import fetch
from spmdp_gym.data.tokens.conllu import parse_conllu
from spmdp_gym.task_files import Job, convert
from spmdp_gym.tasks.parsing import treebanks

# UDPipe reads forms, tags and features. Its default system is projective.
OURS = {
    "default": {},
    "the same columns": {"reads": "upos,feats"},
    "lemmas and swaps": {"reads": "upos,lemma,feats", "projective": False},
}
ROUNDS, NARROW = 5, 2


def timed(work, *arguments):
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def our_training(paths, keywords):
    return make_agent("dagger").learn(gym.make("DepParse-v0", train=paths["train"], **keywords))


def our_parser(agent):
    def parse(path):
        out = io.StringIO()
        convert(agent.problem, Job(agent.predict, path, None, out, print))
        return out.getvalue()

    return parse


def their_training(paths, options):
    def read(path):
        reader, found = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
        reader.setText(path.read_text("utf-8"))
        while reader.nextSentence(sentence := udpipe.Sentence()):
            found.push_back(sentence)
        return found

    error, data = udpipe.ProcessingError(), map(read, (paths["train"], paths["dev"]))
    model = udpipe.Trainer.train("morphodita_parsito", *data, "none", "none", options, error)
    if error.occurred():
        sys.exit(error.message)
    return model


def their_parser(model):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(model)
        loaded = udpipe.Model.load(os.fspath(Path(folder, "model")))

    def parse(path):
        pipeline = udpipe.Pipeline(loaded, "conllu", "none", udpipe.Pipeline.DEFAULT, "conllu")
        return pipeline.process(path.read_text("utf-8"))

    return parse


def unparsed(treebank):
    """The text without its trees, so that neither parser can pass them through."""
    blanks = (["_"] * len(sentence.words) for sentence in treebank.sentences)
    return treebank.rewritten({"head": each, "deprel": each} for each in blanks)


def main(paths, options, folder):
    test = parse_conllu(paths["test"].read_text("utf-8"), "test")
    (raw := folder / "raw.conllu").write_text(unparsed(test), "utf-8")
    golds = treebanks.parsed(test).golds
    parsers, training = {}, {}
    for name, keywords in OURS.items():
        our_training({"train": paths["dev"]}, keywords)  # Loads the kernels.
        agent, training[name] = timed(our_training, paths, keywords)
        parsers[name] = our_parser(agent)
        if not keywords:
            narrow = f"{name}, with a beam of {NARROW}"
            parsers[narrow] = our_parser(agent.decoding(beam=NARROW))
            training[narrow] = training[name]
    model, training["UDPipe"] = timed(their_training, paths, options)
    parsers["UDPipe"] = their_parser(model)
    outputs = {name: parse(raw) for name, parse in parsers.items()}
    rounds = [
        {name: timed(parse, raw)[1] for name, parse in parsers.items()} for _ in range(ROUNDS)
    ]
    parsing = {name: statistics.median(each[name] for each in rounds) for name in parsers}
    for name, text in outputs.items():
        scores = agent.problem.metrics(treebanks.parsed(parse_conllu(text, name)).golds, golds)
        print(
            f"{name}: trains in {training[name]:.1f} s "
            f"({training['UDPipe'] / training[name]:.0f} times as fast), "
            f"parses {sum(map(len, golds)) / parsing[name]:,.0f} words a second "
            f"({parsing['UDPipe'] / parsing[name]:.1f} times), "
            + ", ".join(f"{metric} {value:.2f}" for metric, value in scores.items())
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "treebank",
        nargs="?",
        default="Latin",
        help="Latin, English, or the STEM of the files STEM-train.conllu, -dev and -test.",
    )
    parser.add_argument("--options", default="", help="UDPipe's, such as transition_system=swap.")
    given = parser.parse_args()
    stem = given.treebank
    if stem in treebanks.CORPORA:
        corpus, prefix = treebanks.CORPORA[stem]
        stem = fetch(corpus) / f"{prefix}-ud"
    files = {split: Path(f"{stem}-{split}.conllu") for split in ("train", "dev", "test")}
    with tempfile.TemporaryDirectory() as scratch:
        main(files, given.options, Path(scratch))
