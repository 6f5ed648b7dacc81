"""Generated property listings in two XML schemas, after the paper's RealEstate corpus.

Fields are renamed, regrouped, reordered and dropped. Some are optional and some repeat.
"""

from random import Random

from ....data.tree import Tree

_FIRST_NAMES = "Ada Bruno Chen Dara Emil Fatima Goran Hana Ivo Jun Kira Luis Mona Nils Omar Pia"
_SURNAMES = "Abbott Baptiste Costa Duval Engel Ferrer Grant Haddad Ito Jansen Kovac Lund Moreau"
_PLACES = "Alder Birch Cedar Dune Elm Fern Granite Harbour Iris Juniper Lake Mill Orchard Quarry"
_AMENITIES = "balcony cellar fireplace garden garage lift patio pool sauna terrace workshop"
_ROOMS = "kitchen lounge study bedroom attic hall dining-room"


def generate(count: int) -> list[tuple[Tree, Tree]]:
    """(input, target) pairs. They are the same in every release."""
    random = Random(0)
    return [(_source(fields), _target(fields)) for fields in (_draw(random) for _ in range(count))]


def _draw(random: Random) -> dict[str, list[str]]:
    """Each field's values. Only `Random.random` promises a stable stream, so all comes from it."""

    def number(low: int, high: int) -> int:
        return low + int(random.random() * (high - low + 1))

    def word(words: str) -> str:
        return words.split()[number(0, words.count(" "))]

    def maybe(chance: float, value: str) -> list[str]:
        return [value] * (random.random() < chance)

    def phone() -> str:
        return f"({number(200, 989)}) 555-01{number(10, 99)}"

    rooms = number(0, 3)
    return {
        "ref": [f"L{number(10000, 99999)}"],
        "posted": [f"{number(2001, 2008)}-{number(1, 12):02}-{number(1, 28):02}"],
        "agent": [f"{word(_FIRST_NAMES)} {word(_SURNAMES)}"],
        "agent_phone": [phone()],
        "agent_fax": maybe(0.4, phone()),
        "firm": [f"{word(_SURNAMES)} & {word(_SURNAMES)}"],
        "firm_phone": maybe(0.7, phone()),
        "price": [f"${number(80, 990)},000"],
        "tax": maybe(0.5, f"${number(900, 9000):,}"),
        "street": [f"{number(1, 240)} {word(_PLACES)} {word('Street Road Lane Avenue')}"],
        "town": [word(_PLACES) + word("ton field bury ford")],
        "zip": maybe(0.8, str(number(10000, 99999))),
        "beds": [str(number(1, 6))],
        "baths": maybe(0.8, str(number(1, 4))),
        "area": maybe(0.7, f"{number(40, 400)} m²"),
        "built": maybe(0.6, str(number(1890, 2008))),
        "extra": list(dict.fromkeys(word(_AMENITIES) for _ in range(number(0, 4)))),
        "room": [word(_ROOMS) for _ in range(rooms)],
        "size": [f"{number(2, 8)} x {number(2, 8)} m" for _ in range(rooms)],
        "remarks": maybe(
            0.7, f"{word('Bright Quiet Roomy Restored')} home near {word(_PLACES)} Park."
        ),
        "views": maybe(0.6, str(number(0, 5000))),
    }


def _group(label: str, *parts: list[Tree]) -> list[Tree]:
    """An element, or none if it would be empty."""
    children = tuple(child for part in parts for child in part)
    return [Tree(label, children)] if children else []


def _each(label: str, values: list[str]) -> list[Tree]:
    return [Tree(label, (value,)) for value in values]


def _source(fields: dict[str, list[str]]) -> Tree:
    def named(names: str) -> list[Tree]:
        return [element for name in names.split() for element in _each(name, fields[name])]

    rooms = [
        _group("room", _each("kind", [kind]), _each("size", [size]))
        for kind, size in zip(fields["room"], fields["size"], strict=True)
    ]
    return _group(
        "house_listing",
        named("ref posted price"),
        _group("broker", _each("name", fields["firm"]), _each("phone", fields["firm_phone"])),
        _group(
            "agent",
            _each("name", fields["agent"]),
            _each("fax", fields["agent_fax"]),
            _each("phone", fields["agent_phone"]),
        ),
        named("remarks town street zip built area beds baths extra"),
        *rooms,
        named("tax views"),
    )[0]


def _target(fields: dict[str, list[str]]) -> Tree:
    def renamed(**names: str) -> list[Tree]:
        return [element for new, old in names.items() for element in _each(new, fields[old])]

    spaces = [
        _group("space", _each("use", [kind]), _each("dimensions", [size]))
        for kind, size in zip(fields["room"], fields["size"], strict=True)
    ]
    return _group(
        "property",
        _group("location", _group("address", renamed(line="street", city="town", postcode="zip"))),
        _group(
            "building",
            _group("counts", renamed(bedrooms="beds", bathrooms="baths")),
            renamed(surface="area", year="built"),
            _group("interior", *spaces),
            _group("amenities", renamed(amenity="extra")),
        ),
        renamed(description="remarks"),
        _group("costs", renamed(asking="price", yearly="tax")),
        _group(
            "contact",
            _group("person", renamed(name="agent", telephone="agent_phone")),
            _group("office", renamed(name="firm", telephone="firm_phone")),
        ),
    )[0]
