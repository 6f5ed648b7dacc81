"""The parser's feature templates. Each joins up to four *atoms*, such as `s0.tag`.

    s0 s1 ..   the stack, from its top          b0 b1 ..   the buffer, from its front
    s0l s0r    s0's outermost children          s0l2 s0r2  the children next to those
    s0- s0+    the words before and after s0

A word has the `ATTRIBUTES` of the lexicon, its arc's `label`, its numbers of children `nl` and
`nr`, and the sets of their labels `ls` and `rs`. `s0.gap` and `s1.gap` are the distances from s0
to b0 and from s1 to s0.
"""

Template = tuple[str, ...]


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

# These choose the move, whatever its label, so that all labels share what is learned.
MOVE = [
    *_templates(_WORDS),
    *_templates(_PAIR, "s0", "b0", "s0.gap"),
    *_templates(_PAIR, "s1", "s0", "s1.gap"),
    *_templates(_CONTEXT),
    *_templates(_CHILDREN),
]
LEFT_LABEL = _templates(_LABEL, "b0", "s0", "s0.gap")
RIGHT_LABEL = _templates(_LABEL, "s1", "s0", "s1.gap")
