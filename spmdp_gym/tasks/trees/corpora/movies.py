"""Film records as pages in two synthetic layouts, and in one XML schema.

They stand in for the paper's Mixed-Movie corpus: two sites, with clutter and moved fields.
"""

from collections.abc import Mapping
from html import escape
from random import Random

from ....data.documents.reading import HtmlParser, parse_document
from ....data.tree import Tree

Film = Mapping[str, str | list[str]]

# Each group of the target, with its elements and the record's fields that fill them.
_SCHEMA = {
    "crew": {
        "director": ["Directed by"],
        "producer": ["Produced by"],
        "writer": ["Written by", "Screenplay by", "Story by"],
    },
    "cast": {"actor": ["Starring"], "narrator": ["Narrated by"]},
    "craft": {
        "composer": ["Music by"],
        "cinematographer": ["Cinematography"],
        "editor": ["Edited by"],
    },
    "release": {
        "distributor": ["Distributed by"],
        "date": ["Release date"],
        "runtime": ["Running time"],
        "country": ["Country"],
        "language": ["Language"],
    },
    "finance": {"budget": ["Budget"], "gross": ["Box office"]},
}
_FIELDS = {name: fields for group in _SCHEMA.values() for name, fields in group.items()}
_LINKS = ("Home", "Top rated", "Coming soon", "Trailers", "News", "Sign in", "Help")


def render(films: list[Film], html: HtmlParser) -> list[tuple[Tree, Tree]]:
    """(page, target) for each film."""
    random, pairs = Random(0), []
    for film in films:
        others = [str(films[int(random.random() * len(films))]["title"]) for _ in range(4)]
        layout = _encyclopedia if random.random() < 0.5 else _catalogue
        page = layout(film, others[: 1 + int(random.random() * 4)], random)
        pairs.append((parse_document(page, "html", html=html), _target(film)))
    return pairs


def _values(film: Film, *fields: str) -> list[str]:
    found = (value for field, value in film.items() if field in fields)
    return [value for some in found for value in ([some] if isinstance(some, str) else some)]


def _target(film: Film) -> Tree:
    groups = (
        Tree(
            group,
            tuple(
                Tree(name, (v,)) for name, fields in names.items() for v in _values(film, *fields)
            ),
        )
        for group, names in _SCHEMA.items()
    )
    return Tree("movie", (Tree("title", (str(film["title"]),)), *(g for g in groups if g.children)))


def _each(template: str, values: list[str]) -> str:
    return "".join(template.format(escape(value)) for value in values)


def _menu(random: Random) -> str:
    links = [link for link in _LINKS if random.random() < 0.6]
    return f"<nav>{_each('<a>{}</a> ', links)}</nav>"


def _encyclopedia(film: Film, others: list[str], random: Random) -> str:
    """An infobox in the record's own order. Only a row's heading says what the row holds."""
    title, rows = escape(str(film["title"])), list[str]()
    for field in list(film)[1:]:
        values = _values(film, field)
        cell = (
            f"<ul>{_each('<li>{}</li>', values)}</ul>" if len(values) > 1 else _each("{}", values)
        )
        note = f"<sup>[{len(rows)}]</sup>" * (random.random() < 0.15)
        rows.append(f"<tr><th>{escape(field)}</th><td>{cell}{note}</td></tr>")
    return (
        f"<html><head><title>{title} - Film encyclopedia</title></head><body>{_menu(random)}"
        f"<h1>{title}</h1><table class=infobox>{''.join(rows)}</table>"
        f"<h2>See also</h2><ul>{_each('<li><a>{}</a></li>', others)}</ul>"
        "<footer>This page was last edited some time ago.</footer></body></html>"
    )


def _catalogue(film: Film, others: list[str], random: Random) -> str:
    """A shop's page, with microdata. It moves the running time, date, writers and distributor."""

    def block(heading: str, name: str) -> str:
        links = _each(f"<span itemprop={name}><a>{{}}</a></span> ", _values(film, *_FIELDS[name]))
        return f"<div class=credit><h4>{heading}</h4>{links}</div>" if links else ""

    def blocks(*pairs: str) -> str:
        return "".join(block(*pair.split(":")) for pair in pairs)

    rating = f"<p class=rating><b>{4 + 5 * random.random():.1f}</b> out of 10</p>"
    advert = "<aside><a>Watch it tonight</a></aside>" * (random.random() < 0.5)
    return (
        f"<html><head><title>Film catalogue</title></head><body>{_menu(random)}<main>"
        f"<header><h2>{escape(str(film['title']))}</h2>{blocks('Length:runtime', 'Out:date')}"
        f"{rating}</header><section>"
        + blocks("Director:director", "Writers:writer", "Producers:producer", "Voice:narrator")
        + blocks("Stars:actor")
        + f"</section>{advert}<section>"
        + blocks("Camera:cinematographer", "Editing:editor", "Music:composer")
        + blocks("Language:language", "Country:country", "Gross:gross", "Budget:budget")
        + blocks("Distributor:distributor")
        + f"</section></main><aside><h3>More like this</h3>{_each('<p><a>{}</a></p>', others)}"
        "</aside></body></html>"
    )
