"""The values of a page's JSON-LD, which search engines read, as attributes of its script."""

import html
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..limits import MAX_DEPTH, MAX_LEAVES

PREFIX = "ld:"
MEDIA_TYPE = "application/ld+json"


def linked_values(text: str) -> tuple[tuple[str, str], ...]:
    """Pairs such as `("ld:product.offers.price", "19.50")`, in order. Broken JSON has none."""
    try:
        data = json.loads(text, strict=False, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        return ()
    return tuple(islice(_values(data, ()), MAX_LEAVES + 1))


def _values(value: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, list | dict) and depth > MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value:
            yield from _values(item, path, depth + 1)
    elif isinstance(value, dict):
        own = path or (_type_of(value),)
        for key, member in value.items():
            if key != "@context":
                yield from _values(member, () if key == "@graph" else (*own, key[:60]), depth + 1)
    elif value is not None and path:
        text = html.unescape(value) if isinstance(value, str) else json.dumps(value)
        yield PREFIX + ".".join(path[:8]).lower().replace("}", ""), text


def _type_of(item: dict[str, Any]) -> str:
    """A site's articles differ in type, as `NewsArticle` and `BlogPosting`, but not in keys."""
    types = item.get("@type")
    first = types[0] if isinstance(types, list) and types else types
    name = first[:60] if isinstance(first, str) else "thing"
    return "article" if name.endswith(("Article", "Posting")) and name != "JobPosting" else name
