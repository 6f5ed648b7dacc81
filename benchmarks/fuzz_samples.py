"""The valid files that the fuzzer mutates: one of each form that a reader takes."""

import csv
import io
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from PIL import Image

from spmdp_gym.data.tree import Tree
from spmdp_gym.tasks.trees.confidence import Draft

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
PLUS = "# global.columns = ID FORM UPOS HEAD DEPREL NE\n1\tAl\tPROPN\t0\troot\tB-PER\n\n"
CROSSING = "".join(
    f"{k}\tw{k}\tl{k}\tX\t_\tCase=Nom|N={k}\t{head}\tdep\t_\t_\n"
    for k, head in enumerate([3, 4, 0, 3], 1)
)
USD = {"constants": ["currency"]}
SWAPS = {"projective": False, "reads": "upos,lemma,feats"}
TEXT = "Zoë Lee left \U0001f600 New York.\nAl ran."
SPANS = [(0, 7, "PER"), (15, 23, "LOC"), (25, 27, "PER")]
PUBTATOR = "7|t|Zoë Lee left.\n7|a|Al ran.\n7\t0\t7\tZoë Lee\tPER\tD1\n7\tCID\tD1\tD2\n\n"
BRAT = "T1\tPER 0 7\tZoë Lee\nT2\tLOC 15 18;19 23\tNew York\nR1\tIn Arg1:T1 Arg2:T2\n"
SHOP = (
    "<!DOCTYPE html><meta charset=utf-8><h1>{}</h1><p>Price: ${}<table><tr><th>Out<td>{} May 2010"
    '</table><a href="/{}">More</a><ul><li>red<li>oak, tin</ul><template><b>x</template>'
).format
PAGES = {
    "input/a.html": SHOP("Zoë", "1,299.50", 3, "z"),
    "input/b.html": SHOP("Al", "8.25", 14, "a"),
}


class Family(NamedTuple):
    """One kind of task, and valid `files`. The model learns from the first, or from all of them."""

    env_id: str
    files: dict[str, str | bytes]
    guess: Callable[[Any], Any] | None = None  # Takes the model's place in most cases, for speed.
    keywords: Mapping[str, Any] = {}
    is_folder: bool = False  # Whether the files are one data set. `predict` then gets the first.


def picture(kind):
    stream = io.BytesIO()
    Image.new("RGB", (9, 7), "red").save(stream, kind)
    return stream.getvalue()


def exports():
    """One text with spans, as each annotation tool writes it."""
    marked = [{"start": start, "end": end, "label": label} for start, end, label in SPANS]
    offsets = [{"start_offset": a, "end_offset": b, "label": label} for a, b, label in SPANS]
    values = [{"start": a, "end": b, "text": TEXT[a:b], "labels": [label]} for a, b, label in SPANS]
    results = [{"type": "labels", "value": value} for value in values]
    found = {
        "doccano.jsonl": {"text": TEXT, "label": SPANS},
        "relations.jsonl": {"text": TEXT, "entities": offsets, "relations": []},
        "prodigy.jsonl": {"text": TEXT, "spans": marked, "answer": "accept"},
        "studio.json": [{"data": {"text": TEXT}, "annotations": [{"result": results}]}],
        "short.json": [{"text": TEXT, "label": values}],
        "spacy.json": [[TEXT, {"entities": SPANS}]],
        "by-type.jsonl": {"text": TEXT, "label": {"PER": {"Zoë Lee": [[0, 6]]}}},
        "pairs.json": [
            {"text": TEXT, "entities": [{"name": "Al", "span": [25, 27], "type": "PER"}]}
        ],
    }
    files = {name: json.dumps(value, ensure_ascii=False) for name, value in found.items()}
    sheet = table([{"text": TEXT, "label": json.dumps(values)}])
    return files | {"studio.csv": sheet, "a.txt": TEXT, "a.pubtator": PUBTATOR}


def copying(leaves):
    """An episode that puts every leaf under the root."""
    return Draft(Tree("trip", tuple(leaf.text for leaf in leaves)), range(len(leaves)), leaves)


def targets():
    """The targets of `PAGES` in each form, with values that are cut, respelled and constant."""
    fixed = {"tags": ["red", "oak", "tin"], "currency": "USD", "note": None}
    records = {
        "a": {"name": "Zoë", "price": 1299.5, "day": "2010-05-03", "link": {"to": "/z"}} | fixed,
        "b": {"name": "Al", "price": 8.25, "day": "2010-05-14", "link": {"to": "/a"}} | fixed,
    }
    xml = (
        '<!DOCTYPE item SYSTEM "item.dtd"><item xmlns="u:n" to="{link[to]}"><price>{price}</price>'
        "<name>{name}</name><day>{day}</day><currency>{currency}</currency><new/></item>"
    )
    rows = [{"file": name} | record for name, record in records.items()]
    nested = ({key: json.dumps(row[key]) for key in ("tags", "link")} for row in rows)
    return [
        {f"target/{name}.xml": xml.format_map(record) for name, record in records.items()},
        {f"target/{name}.json": json.dumps(record) for name, record in records.items()},
        {"targets.jsonl": "".join(f"{json.dumps(row)}\n" for row in rows)},
        {"targets.csv": table([row | cells for row, cells in zip(rows, nested, strict=True)])},
    ]


def table(rows):
    writer = csv.DictWriter(stream := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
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
        "plus.conllu": PLUS,
        "a.json": json.dumps([record, {"tokens": ["Al", "##s"], "tags": ["B-PER", "I-PER"]}]),
        "ints.jsonl": json.dumps({"tokens": ["Al", "s", "ran"], "ner_tags": [1, -100, 0]}),
        "rows.csv": "text,labels\nAl left New York,B-PER O B-LOC I-LOC\nBo ran,B-PER O\n",
        "lists.csv": "tokens,tags\n\"['Al', 'ran']\",\"['B-PER' 'O']\"\n",
        "tagged.txt": "Al/B-PER ran/O 1/2/O\nJosé/B-PER left/O ./O\n",
    }
    rows = {"rows": "0.5 1 up\n2 -1 down\n\n1e3 0 up\n", "rows.jsonl": numbers}
    treebanks = {
        "a.conllu": CONLLU,
        "sheet": CONLLU.replace("\t", ","),
        "a": "Al PROPN\nran VERB\n",
        "plus.conllu": PLUS,
        "a.conll": "1\tAl\tAl\tN\tNP\t_\t2\tsubj\n2\tran\trun\tV\tVD\t_\t0\tROOT\n",
    }
    pairs = "the café ||| le café ||| 0-0 1-1\n\na dog ||| un chien ||| 0-0 1?1\n"
    documents = {"a.html": PAGE, "a.xml": TRIP, "a.txt": "Menu\nZoë & Al\nOslo\nLima", "a": TRIP}
    captions = {
        "a.tsv": "red.png\ta red square\n" * 2,
        "a.png": picture("PNG"),
        "a.jpg": picture("JPEG"),
    }
    return [
        Family("SeqLabel-v1", words, lambda x: ["O"] * len(x)),
        Family("SeqLabel-v1", words),
        Family("SeqLabel-v1", rows, lambda x: ["up"] * len(x)),
        Family("SeqLabel-v1", exports()),
        Family("SeqLabel-v1", {"a.txt": TEXT, "a.ann": BRAT}, is_folder=True),
        Family("DepParse-v0", treebanks, lambda x: [(0, "root")] * len(x)),
        Family("DepParse-v0", {"a.conllu": CROSSING}, keywords=SWAPS),
        Family("Simplify-News-v0", {"a.conllu": CONLLU}, lambda x: [True] * len(x)),
        Family("Align-Hansards-v0", {"pairs": pairs}, lambda x: [[1]]),
        Family("TreeTransform-v1", documents, copying),
        Family("TreeTransform-v1", documents),
        *(
            Family("TreeTransform-v1", PAGES | each, is_folder=True, keywords=USD)
            for each in targets()
        ),
        Family("Generate-Text-v0", {"a.txt": PROSE}, lambda x: "ran."),
        Family("Caption-Emoji-v0", captions, lambda x: "a square"),
    ]
