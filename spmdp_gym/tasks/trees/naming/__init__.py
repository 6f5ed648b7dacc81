"""`names=True`: what names each field's values, such as a label, a column's header or a class.

A few pages of one site never vary, so they cannot show that a label lasts and a position does not.
That knowledge is in `weighing`. `cues` describes a leaf, and `matching` finds the leaves that a
field's cues name. The result is a constraint on actions (`facts`), and each value's confidence.
"""
