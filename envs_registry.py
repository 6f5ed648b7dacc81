"""Every built-in environment, as data. Importing `spmdp_gym` registers this table."""

import importlib
from collections.abc import Mapping
from types import ModuleType
from typing import NamedTuple


class Family(NamedTuple):
    """Environments that share rules.

    `package` has the modules `env`, `problem`, `view`, `files` and `text_form`, unless `instead`
    names the module that does that one's job. `env` and `problem` are the names of the classes in
    those two modules.
    """

    package: str
    env: str
    problem: str
    instead: Mapping[str, str] = {}

    def module(self, name: str) -> ModuleType:
        """Import one of the package's modules. Nothing of a family is imported before its use."""
        return importlib.import_module(self.instead.get(name, f".{name}"), self.package)


class Entry(NamedTuple):
    """One id. `corpus` is None where the user brings the data."""

    family: str
    corpus: str | None
    summary: str


# The generation families are small, and share most of their view and their wording.
_GENERATION = {"files": ".env", "view": "..problem", "text_form": "..problem"}

# A model file names its family by one of these keys, never by an import path.
FAMILIES = {
    "labelling": Family("spmdp_gym.tasks.labelling", "SeqLabelEnv", "LabellingProblem"),
    "trees": Family("spmdp_gym.tasks.trees", "TreeTransformEnv", "TreeProblem"),
    "parsing": Family("spmdp_gym.tasks.parsing", "DepParseEnv", "ParsingProblem"),
    "alignment": Family("spmdp_gym.tasks.alignment", "AlignEnv", "AlignmentProblem"),
    "simplification": Family(
        "spmdp_gym.tasks.simplification", "SimplifyEnv", "SimplificationProblem"
    ),
    "text": Family(
        "spmdp_gym.tasks.generation.text", "GenerateTextEnv", "TextProblem", _GENERATION
    ),
    "kanji": Family(
        "spmdp_gym.tasks.generation.kanji", "GenerateKanjiEnv", "KanjiProblem", _GENERATION
    ),
    "captions": Family(
        "spmdp_gym.tasks.generation.captions", "CaptionEnv", "CaptionProblem", _GENERATION
    ),
    "diagnostics": Family(
        "spmdp_gym.tasks.diagnostics",
        "DiagnosticEnv",
        "DiagnosticProblem",
        dict.fromkeys(("files", "view", "text_form"), ".env"),
    ),
}

_TABLE: dict[tuple[str, str], dict[str | None, str]] = {
    ("SeqLabel", "labelling"): {
        "Handwritten": "Handwritten words, the paper's small split",
        "HandwrittenLarge": "Handwritten words, the paper's large split",
        "HandwrittenUnseen": "Handwritten words, tested on words not seen in training",
        "NERSmall": "Spanish named entities, 300 training sentences",
        "NERLarge": "Spanish named entities (CoNLL-2002)",
        "Chunk": "English noun phrases (CoNLL-2000)",
        "POS": "English parts of speech (Universal Dependencies)",
        None: "Your own column files, CoNLL-U files or lists",
    },
    ("TreeTransform", "trees"): {
        "Listings": "Generated property listings, XML to XML",
        "Shakespeare": "Scenes from the plays, text to XML",
        "GeoRecords": "Map catalogue records, XML to XML",
        "Movies": "Film pages in two synthetic layouts, HTML to XML",
        "Articles": "Scientific articles, text to XML",
        "RefPages": "OpenGL reference pages, XHTML to DocBook",
        "Cameras": "Real pages of two camera shops, HTML to XML",
        None: "Your own folders of input and target documents",
    },
    ("DepParse", "parsing"): {
        "English": "English dependencies (Universal Dependencies, EWT)",
        "Latin": "Latin dependencies, mostly non-projective (CIRCSE)",
        None: "Your own CoNLL-U files or lists",
    },
    ("Align", "alignment"): {"Hansards": "English to French word alignment"},
    ("Simplify", "simplification"): {"News": "Sentence compression on predicted parses"},
    ("Generate", "text"): {"Text": "Sentences of inaugural addresses, or of your own text"},
    ("Generate", "kanji"): {"Kanji": "Made-up kanji, one pen move at a time"},
    ("Caption", "captions"): {"Emoji": "Names for emoji, from their pixels"},
    ("Diagnostic", "diagnostics"): {
        "Credit": "Generated: more and more decisions share one reward",
        "Actions": "Generated: more and more legal actions",
        "Exposure": "Generated: a mistake leads ever further from the oracle's states",
        "Lookahead": "Generated: a decision's evidence comes later and later",
        "Oracle": "Generated: the oracle is wrong more and more often",
        "Noise": "Generated: more and more noise in the reward",
    },
}

_VERSIONS = {"SeqLabel": 1, "TreeTransform": 1}  # Every other id is at version 0.

ENVS: dict[str, Entry] = {}
for (_prefix, _family), _corpora in _TABLE.items():
    for _corpus, _summary in _corpora.items():
        _name = f"{_prefix}-{_corpus}" if _corpus else _prefix
        ENVS[f"{_name}-v{_VERSIONS.get(_name, 0)}"] = Entry(_family, _corpus, _summary)
