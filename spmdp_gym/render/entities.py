"""A page of texts with their entities marked. It has no script, and is written as it comes."""

import html
import itertools
from collections.abc import Iterable, Iterator, Sequence

_HEAD = """<!DOCTYPE html>
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ max-width: 52rem; margin: 2rem auto; padding: 0 1rem; color: #111827; background: #fff;
  font: 1rem/2 system-ui, sans-serif; overflow-wrap: anywhere }}
h1 {{ font-size: 1.25rem }}
h2 {{ font-size: 1rem; margin: 2rem 0 0 }}
p {{ white-space: pre-wrap; margin: 0; padding: .5rem 0; border-top: 1px solid #e5e7eb }}
mark {{ padding: .15em .3em; border-radius: .3em; color: inherit;
  background: hsl(var(--hue) 85% 86%); box-decoration-break: clone }}
p mark::after {{ content: attr(data-label); margin-left: .4em; font-size: .65em; font-weight: 700;
  unicode-bidi: isolate }}
nav {{ margin-bottom: 1rem; font-size: .8rem }}
</style></head><body>
<h1>{title}</h1>
<nav>{legend}</nav>
"""


class EntityPage:
    """The parts of a page whose entities have these `types`. All text in it is escaped."""

    def __init__(self, title: str, types: Iterable[str]) -> None:
        self._title = title
        # Steps of the golden angle keep neighbouring colours far apart.
        self._hues = dict(zip(sorted(types), itertools.count(45, 137), strict=False))

    def around(self, body: Iterable[str]) -> Iterator[str]:
        """The whole page. It begins only once the body has, so an early error writes nothing."""
        legend = " ".join(self._mark(kind, kind) for kind in self._hues)
        parts = iter(body)
        yield _HEAD.format(title=html.escape(self._title), legend=legend) + next(parts, "")
        yield from parts
        yield "</body></html>\n"

    def heading(self, name: str) -> str:
        """The name of one of a folder's files."""
        return f"<h2>{html.escape(name)}</h2>\n"

    def paragraph(self, text: str, spans: Sequence[tuple[int, int, str]]) -> str:
        """A text with its spans, which are in order and do not overlap."""
        parts, at = [], 0
        for start, end, kind in spans:
            parts += [html.escape(text[at:start]), self._mark(text[start:end], kind)]
            at = end
        return f'<p dir="auto">{"".join(parts)}{html.escape(text[at:].rstrip())}</p>\n'

    def _mark(self, text: str, kind: str) -> str:
        style = f"--hue: {self._hues.get(kind, 45) % 360}"
        return f'<mark data-label="{html.escape(kind)}" style="{style}">{html.escape(text)}</mark>'
