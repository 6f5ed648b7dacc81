"""What the targets declare, which outputs must repeat to be valid against the same schema."""

from collections import Counter
from collections.abc import Iterable

from ....data.tree import Declarations, Tree


def fit_declarations(targets: Iterable[Tree]) -> Declarations:
    """The commonest DOCTYPE, and every prefix that an attribute's value uses."""
    found = [target.declarations for target in targets]
    doctypes = Counter(each.doctype for each in found if each.doctype)
    doctype = max(doctypes, key=doctypes.__getitem__, default="")
    values = dict(pair for each in reversed(found) for pair in each.value_prefixes)
    inner = {uri for each in found if each.doctype == doctype for uri in each.inner_namespaces}
    return Declarations(doctype, tuple(sorted(values.items())), tuple(sorted(inner)), bool(doctype))
