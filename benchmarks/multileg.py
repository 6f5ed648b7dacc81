"""A tagger of entities in raw text, against spaCy's, on MultiLeg's English legal texts.

`python -m benchmarks.multileg [ours|spacy]` runs one of the two, or else both. The
folder `multileg` must be in SPMDP_GYM_DATA. Scores are F1 of exact character spans.
"""

import json
import os
import random
import sys
import time
from pathlib import Path

SPACY_PASSES = 20


def read(folder):
    lines = (x for path in sorted(folder.iterdir()) for x in path.read_text("utf-8").split("\n"))
    return [(each["text"], each["label"]) for each in map(json.loads, filter(str.strip, lines))]


def ours(folder):
    import gymnasium as gym
    from spmdp_agents import make_agent
    from spmdp_agents.presets import default_agent

    import spmdp_gym  # noqa: F401

    env = gym.make("SeqLabel-v1", train=folder)
    return make_agent(default_agent(env.unwrapped.traits)).learn(env, seed=0).predict


def spacy(folder):
    """spaCy's default entity recogniser, from blank, with no word vectors."""
    from spacy import blank, util
    from spacy.training import Example

    util.fix_random_seed(0)
    nlp, examples = blank("en"), []
    nlp.add_pipe("ner")
    for text, spans in read(folder):
        doc = nlp.make_doc(text)
        found = (doc.char_span(*span, alignment_mode="expand") for span in spans)
        doc.ents = util.filter_spans([span for span in found if span])
        examples.append(Example(nlp.make_doc(text), doc))
    optimiser = nlp.initialize(lambda: examples)
    for _ in range(SPACY_PASSES):
        random.shuffle(examples)
        for batch in util.minibatch(examples, 16):
            nlp.update(batch, drop=0.1, sgd=optimiser)
    return lambda texts: [
        [(each.start_char, each.end_char, each.label_) for each in doc.ents]
        for doc in nlp.pipe(texts)
    ]


def main(learn):
    folder = Path(os.environ["SPMDP_GYM_DATA"]) / "multileg"
    texts, golds = zip(*read(folder / "test"), strict=True)
    began = time.process_time()
    predict = learn(folder / "train")
    trained = time.process_time()
    outputs = predict(texts)
    done = time.process_time()
    found, wanted = (
        {(k, *span) for k, spans in enumerate(side) for span in spans} for side in (outputs, golds)
    )
    print(
        f"{learn.__name__}: F1 {200 * len(found & wanted) / (len(found) + len(wanted)):.2f}, "
        f"{trained - began:.1f} CPU seconds to import, read and train, "
        f"{done - trained:.2f} to predict {len(texts)} texts"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["ours", "spacy"]:
        main({"ours": ours, "spacy": spacy}[name])
