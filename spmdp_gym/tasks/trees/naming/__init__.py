"""`names=True`: what names each field's values, such as a label, a column's header or a class.

A few pages of one site never vary, so they cannot show that a label lasts and a position does not.
This folder supplies that knowledge. `cues` describes each leaf. A *selector* is a weighted set of
cues that picks a field's values (`selectors`). `cue_weights` and `fitting` learn the selectors,
and `matching` applies them to a page. The result limits the actions, and gives each value its
confidence.
"""
