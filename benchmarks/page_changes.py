"""Ways in which a site changes a page, for `changed_pages`. They know nothing of any model.

Each takes the element that holds a value, and changes the page around it. A value that the page
shows in several places is changed in all of them.
"""

import copy
import re

import lxml.html
from lxml.html import builder as make

_HEADINGS = ("Shipping", "Condition", "Seller", "Also known as", "Awards", "Reference")
_FILLERS = ("Free over $25.00", "Like new", "Northwind Ltd", "2 to 3 days", "October", "A-40312")
_OTHER_TAG = {"h1": "h2", "h2": "h3", "b": "strong", "strong": "b", "span": "div", "div": "section"}


def changed(page, values, change, rng):
    """The page's HTML, with `change` made wherever it shows one of these texts."""
    root = lxml.html.document_fromstring(page)
    for holder, slot, value in list(_showing(root, values)):
        if holder.getparent() is not None and root in holder.iterancestors():
            CHANGES[change](_Spot(holder, slot, value, values), rng)
    return lxml.html.tostring(root, encoding="unicode")


def _showing(root, values):
    """(the element, the node and attribute that has the text, the value) for each place."""
    for element in root.body.iter():
        for name, holder in (("text", element), ("tail", element.getparent())):
            text = " ".join((getattr(element, name) or "").split())
            if text in values and isinstance(holder.tag, str) and holder.tag != "body":
                yield holder, (element, name), text


def _words(element):
    return [text for text in element.itertext() if re.search(r"\w", text)]


class _Spot:
    """A value's place. Its `block` is its row with its label, or else the value alone."""

    def __init__(self, holder, slot, value, values):
        self.holder, self.slot, self.value, self.block = holder, slot, value, holder
        while len(_words(self.block)) < 2 and self.block.getparent().tag != "body":
            self.block = self.block.getparent()
        words = _words(self.block)
        shown = {" ".join(text.split()) for text in words} & values
        self.label = words[0] if 2 <= len(words) <= 4 and value not in words[0] else None
        if self.label is None or len(self.label.strip()) > 25 or len(shown) > 1:
            self.block, self.label = holder, None
            while len(_words(self.block.getparent())) == 1:
                self.block = self.block.getparent()

    def write(self, text):
        setattr(*self.slot, text)


def _rewrite(block, rewrite):
    for element in block.iter():
        element.text = element.text and rewrite(element.text)
        element.tail = None if element is block else element.tail and rewrite(element.tail)


def _other(text, rng):
    """Another text of the same shape."""
    text = re.sub(r"\d", lambda _: str(rng.randint(1, 9)), text)
    return re.sub(r"[a-z]", lambda _: rng.choice("aeinorst"), text)


def _new_row(spot, rng):
    """A row like the value's, under another label. With no label, its classes are others too."""
    row, heading = copy.deepcopy(spot.block), rng.choice(_HEADINGS)
    filler = rng.choice([_other(spot.value, rng), rng.choice(_FILLERS)])

    def rewrite(text):
        if text == spot.label:
            return heading + ":" * (":" in text)
        return filler if re.search(r"\w", text) else text

    _rewrite(row, rewrite)
    for element in row.iter("*"):
        element.attrib.pop("id", None)
        if not spot.label:
            element.attrib.clear()
            element.set("class", "extra")
    spot.block.addprevious(row)


def _badge(spot, rng):
    place = rng.choice([spot.block, spot.holder])
    badge = make.SPAN(rng.choice(["New", "Best seller", "Save $5.00"]), make.CLASS("flag"))
    if place.tag in ("tr", "td", "th"):
        place = next(place.iterancestors("table"), place)
    place.addprevious(badge)


def _remove(spot, rng):
    spot.block.drop_tree() if spot.label else spot.write("")


def _reverse(spot, rng):
    """The block and all its siblings come in the opposite order, unless text lies between them."""
    parent = spot.block.getparent()
    if spot.block.tag not in ("td", "th") and not any((x.tail or "").strip() for x in parent):
        parent[:] = parent[::-1]


def _swap(spot, rng):
    before = rng.random() < 0.5
    other = next(spot.block.itersiblings("*", preceding=before), None)
    if other is not None and spot.block.tag != "td" and not (spot.block.tail or "").strip():
        (other.addprevious if before else other.addnext)(spot.block)


def _wrap(spot, rng):
    inner = rng.choice([spot.block, spot.holder, spot.block.getparent()])
    if inner.tag in ("tr", "td", "th", "tbody"):
        inner = next(inner.iterancestors("table"), inner)
    if inner.tag != "body":
        wrapper = make.SPAN() if inner.tag in ("a", "b", "span") else make.DIV(make.CLASS("box"))
        inner.addprevious(wrapper)
        wrapper.tail, inner.tail = inner.tail, None
        wrapper.append(inner)


def _insert(spot, element):
    """Put an element just after the value's text."""
    node, name = spot.slot
    if name == "text":
        node.insert(0, element)
    else:
        node.getparent().insert(node.getparent().index(node) + 1, element)


def _wrap_text(spot, rng):
    spot.write("")
    _insert(spot, make.SPAN(spot.value, make.CLASS("txt")))


def _emphasise(spot, rng):
    words = spot.value.split(" ")
    if len(words) > 2:
        at = rng.randrange(1, len(words))
        spot.write(" ".join(words[:at]) + " ")
        element = make.EM(words[at])
        element.tail = " " + " ".join(words[at + 1 :])
        _insert(spot, element)


def _strike(spot, rng):
    """An old value, struck out, stands before the new one."""
    spot.write("")
    element = make.DEL(_other(spot.value, rng))
    element.tail = " " + spot.value
    _insert(spot, element)


def _retag(spot, rng):
    for element in spot.block.iter(*_OTHER_TAG):
        element.tag = _OTHER_TAG[element.tag]


def _restyle(spot, rng):
    for element in [*spot.block.iter("*"), spot.block.getparent()]:
        element.set("class", f"is-new {element.get('class', '')} mt-2")


def _rename_classes(spot, rng):
    for element in spot.block.iter("*"):
        if names := element.get("class", "").split():
            element.set("class", " ".join(f"v2-{name}" for name in names))


def _reword(spot, rng):
    if spot.label:
        tail = spot.block.tail
        _rewrite(spot.block, lambda t: t.upper().replace(":", "") if t == spot.label else t)
        spot.block.tail = tail


def _related(spot, rng):
    """A box of other items, with the value's own markup, comes first on the page."""
    card = copy.deepcopy(spot.block)
    _rewrite(card, lambda text: text if text == spot.label else _other(text, rng))
    for element in card.iter("*"):
        element.attrib.pop("id", None)
    card = make.TABLE(card) if card.tag in ("tr", "td") else card
    box = make.DIV(make.H4("You may also like"), card, make.CLASS("related"))
    spot.holder.getroottree().getroot().body.insert(0, box)


def _drop_neighbours(spot, rng):
    """What stood around the block's parent is gone, unless it holds a heading or a list."""
    for other in list(spot.block.getparent().itersiblings("div", "p", preceding=True))[:2]:
        if not other.xpath(".//h1|.//h2|.//h3|.//li|.//td|.//a"):
            other.drop_tree()


CHANGES = {
    "new row": _new_row,
    "badge": _badge,
    "missing row": _remove,
    "empty cell": lambda spot, rng: spot.write(""),
    "swapped rows": _swap,
    "reversed rows": _reverse,
    "wrapper": _wrap,
    "wrapped text": _wrap_text,
    "emphasis": _emphasise,
    "struck value": _strike,
    "other tags": _retag,
    "more classes": _restyle,
    "renamed classes": _rename_classes,
    "label in capitals": _reword,
    "related items": _related,
    "fewer neighbours": _drop_neighbours,
}
REMOVING = ("missing row", "empty cell")
"""After these, the page no longer has the value."""
