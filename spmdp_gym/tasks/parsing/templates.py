"""The parser's feature templates. Each joins up to four *atoms*, such as `s0.tag`.

    s0 s1 ..   the stack, from its top          b0 b1 ..   the buffer, from its front
    s0l s0r    s0's outermost children          s0l2 s0r2  the children next to those
    s0- s0+    the words before and after s0

A word has the `ATTRIBUTES` of the lexicon, its arc's `label`, its numbers of children `nl` and
`nr`, and the sets of their labels `ls` and `rs`. `s0.gap` and `s1.gap` are the distances from s0
to b0 and from s1 to s0, and `s0~b1.gap` is that from s0 to b1.

Where lemmas or features are read, a word has the lexicon's `MORPHOLOGY` too, and there is more:

    s0a s0u       the first word that agrees with s0, ahead in the buffer and under it in the stack
    s0~b0.agree   which of case, number and gender s0 and b0 share
"""

from typing import NamedTuple

Template = tuple[str, ...]

SIGHT = 8  # How many words of the stack or the buffer are searched for one that agrees.


class Templates(NamedTuple):
    """A parser's templates."""

    move: list[Template]  # These choose the move, so that all labels share what is learned.
    left: list[Template]  # These choose a left arc's label.
    right: list[Template]

    @property
    def all(self) -> list[Template]:
        """In the order of a state's entries."""
        return [*self.move, *self.left, *self.right]

    @property
    def atoms(self) -> list[str]:
        """Every atom, once."""
        return sorted({atom for template in self.all for atom in template})


def parts(atom: str) -> tuple[str, str, str]:
    """An atom's node, the node that it is compared with or "", and its attribute."""
    nodes, attribute = atom.split(".")
    node, _, other = nodes.partition("~")
    return node, other or {"s0.gap": "b0", "s1.gap": "s0"}.get(atom, ""), attribute


def _templates(text: str, left: str = "", right: str = "", gap: str = "") -> list[Template]:
    text = text.format(a=left, b=right, gap=gap)
    return [tuple(part.split()) for part in text.replace("\n", ",").split(",") if part.strip()]


_WORDS = """
s0.word, s0.tag, s0.kind, s0.word s0.tag, s0.suffix s0.tag, s0.shape s0.tag
s1.word, s1.tag, s1.kind, s1.word s1.tag, s1.suffix s1.tag
b0.word, b0.tag, b0.kind, b0.word b0.tag, b0.suffix b0.tag
b1.word, b1.kind, b2.word, b2.kind, s2.kind
"""

# For the two words, a before b, that an arc could join now.
_PAIR = """
{a}.word {b}.word, {a}.word {b}.tag, {a}.tag {b}.word, {a}.word {a}.tag {b}.tag
{a}.tag {b}.tag, {a}.kind {b}.kind, {a}.kind {b}.tag, {a}.tag {b}.kind
{a}.shape {b}.shape {a}.tag {b}.tag
{gap} {a}.tag {b}.tag, {gap} {a}.kind, {gap} {b}.kind, {gap} {a}.word
{a}.tag {b}.tag {a}l.label, {a}.tag {b}.tag {a}r.label, {a}.tag {b}.tag {b}l.label
{a}.tag {b}.tag {a}l.kind, {a}.tag {b}.tag {a}r.kind, {a}.tag {b}.tag {b}l.kind
{a}.word {b}l.kind {b}.tag, {a}.kind {b}l.kind {b}.kind, {b}.word {a}l.kind {a}.tag
{a}l.kind {b}l.kind {a}.tag {b}.tag
{a}.tag {b}.tag {a}.ls, {a}.tag {b}.tag {a}.rs, {a}.tag {b}.tag {b}.ls
{a}.tag {b}.tag {a}.ls {b}.ls
{a}.tag {a}+.tag {b}-.tag {b}.tag, {a}-.tag {a}.tag {b}-.tag {b}.tag
{a}.tag {a}+.tag {b}.tag {b}+.tag
"""

_CONTEXT = """
s1.tag s0.tag b0.tag, s1.kind s0.tag b0.tag, s1.tag s0.kind b0.tag, s1.tag s0.tag b0.kind
s2.tag s1.tag s0.tag, s2.kind s1.tag s0.tag, s2.tag s1.tag s0.tag b0.tag
s3.tag s2.tag s1.tag s0.tag
s0.tag b0.tag b1.tag, s0.kind b0.tag b1.tag, s0.tag b0.kind b1.tag, s0.tag b0.tag b1.kind
s1.tag s0.tag b0.tag b1.tag, s0.tag b0.tag b1.tag b2.tag, b0.tag b1.tag b2.tag b3.tag
s0.tag b0.kind b1.kind, b0.word b1.word, s0.word b1.word, s0.tag b0.kind b1.tag b2.tag
s2.word s0l.kind s0.tag, s1.word b0.kind s0.tag, s0.word b0.kind b1.tag
s0.tag b0.kind b0.ahead, s1.tag s0.tag b0.tag b0.ahead, s0.kind b0.tag b0.ahead
s0.tag b0.kind b0.phrase, s1.tag s0.tag b0.tag b0.phrase, s0.tag s0.ls b0.tag b0.ahead
s1.tag s0.tag s0.ls b0.kind, s1.tag s1.ls s0.tag b0.kind, s2.tag s1.tag s1.ls s0.ls
"""

_CHILDREN = """
s0.kind s0.ls, s0.kind s0.rs, s0.tag s0.ls s0.rs, s0.word s0.rs, s0.tag s0.nl s0.nr
s1.kind s1.ls, s1.kind s1.rs, s1.tag s1.ls s1.rs, s1.word s1.rs, s1.tag s1.nl s1.nr
b0.kind b0.ls, b0.tag b0.nl
s0.tag s0l.label s0l2.label, s0.tag s0r.label s0r2.label, b0.tag b0l.label b0l2.label
s1.tag s1l.label s1l2.label, s1.tag s1r.label s1r2.label
s0l.word, s0r.word, s1l.word, s1r.word, b0l.word
s1.tag s0.tag s0l2.kind, s0.tag b0.tag b0l2.kind, s1.tag s0.tag s0.rs, s0l.word s0.word
"""

# For the label of an arc from {a} to s0.
_LABEL = """
s0.tag, s0.word, s0.kind, {a}.word s0.tag, {a}.tag s0.tag {gap}, {a}.kind s0.tag, {a}.tag s0.kind
{a}.tag s0.tag s0.ls, s0.tag s0.rs, {a}.tag s0.tag s0l.kind, {a}.tag s0.tag {a}.ls
{a}.tag s0.tag {a}.rs, s0.tag s0-.kind, s0.tag s0+.kind, s1.tag s0.tag b0.tag
s0.tag s0.shape {a}.shape, s0.tag {a}l.kind, s0.tag s0l2.kind
"""

# The rest are for a parser that reads lemmas or features.

_INFLECTED_PAIR = """
{a}~{b}.agree, {a}~{b}.agree {a}.tag {b}.tag, {a}~{b}.agree {a}.role {b}.role
{a}~{b}.agree {gap} {a}.tag {b}.tag, {a}.role {b}.role, {a}.case {b}.case
{a}~{b}.agree {a}.tag {b}.tag s0.ls, {a}~{b}.agree {a}.tag {b}.tag s0a.tag
"""

_INFLECTED = """
s0.role, s1.role, b0.role, b1.role, s0.feats, s1.feats, b0.feats, s0.form, b0.form
s1.role b0.role, s0.role b1.role, b0.role b1.role, s0.role b2.role
s2.role s1.role s0.role, s1.role s0.role b0.role, s0.role b0.role b1.role
s1.case s0.case b0.case, s0.case b0.case b1.case
"""

# Where word order is free, an adjective may stand far from its noun, and only agreement links them.
_AGREEMENT = """
s0.role s0a.tag, s0.kind s0a.tag, s0.tag s0a.tag b0~s0a.gap, s0.tag s0a.tag s0~s0a.gap
s0.tag s0a.tag b0.tag, s0.role s0a.tag b0.role, s0.tag s0a.tag b0.role s0~b0.agree
s0.tag s0.ls s0a.tag, s0.tag s0.rs s0a.tag b0~s0a.gap
s0.role s0u.tag, s0.tag s0u.tag s0u~s0.gap, s0.tag s0u.tag s1.tag s1~s0.agree
s0.tag s0u.tag s0a.tag, s0.tag s0u.tag s0a.tag b0.tag, s0.role s0u.role s0a.role
b0.tag b0u.tag b0u~s0.gap, b0.tag b0u.tag s0.tag s0~b0.agree, b0.tag b0u.tag s0.tag s0a.tag
b0.tag b0u.tag b0a.tag, b0.kind b0u.tag b0a.tag, b0.tag b0a.tag b0~b0a.gap, b0.role b0a.tag s0.role
s1.tag s1a.tag b0~s1a.gap, s1.tag s1a.tag s0.tag s1~s0.agree
s0~b0.agree s0.tag b0.tag b0.ls, s0~b0.agree s0.tag b0.tag s0u.tag
s0~b0.agree s0.tag b0.tag b0a.tag
s1~b0.agree s1.tag b0.tag, s1~b0.agree s1.tag s0.tag b0.tag, s2~b0.agree s2.tag b0.tag
s0~b1.agree s0.tag b1.tag, s0~b1.agree s0.tag b0.tag b1.tag, s0~b2.agree s0.tag b2.tag
b0~b1.agree b0.tag b1.tag s0.tag, s2~s0.agree s2.tag s0.tag
"""

_INFLECTED_LABEL = """
s0.role, s0.case, s0.feats, s0.form, s0.suffix, s0.case s0.word, s0.word {a}.word
s0.role {a}.role, s0.role {a}.word, s0.role {a}.verb, s0.case {a}.word, s0.role {gap}
{a}~s0.agree s0.tag {a}.tag, {a}~s0.agree s0.role {a}.role, {a}~s0.agree s0.case {a}.verb
s0.role s0.ls, s0.role s0.ls {a}.tag, s0.role s0.ls {a}.role, s0.role {a}.ls {a}.rs
s0.role s0l.word, s0.case s0l.word {a}.tag, s0.role s0r.kind, s0.role s0.verb {a}.tag
s0.role s0a.tag s0u.tag
"""


def chosen(morphology: bool) -> Templates:
    """The templates of a parser that reads lemmas or features, or of one that does not."""
    pairs = ("s0", "b0", "s0.gap"), ("s1", "s0", "s1.gap")
    move = _templates(_WORDS) + _templates(_PAIR, *pairs[0]) + _templates(_PAIR, *pairs[1])
    move += _templates(_CONTEXT + _CHILDREN)
    if morphology:
        move += _templates(_INFLECTED_PAIR, *pairs[0]) + _templates(_INFLECTED_PAIR, *pairs[1])
        move += _templates(_INFLECTED + _AGREEMENT)
    label = _LABEL + _INFLECTED_LABEL * morphology
    left, right = _templates(label, "b0", "s0", "s0.gap"), _templates(label, "s1", "s0", "s1.gap")
    return Templates(move, left, right)
