"""Tree transformation (section 6 of the paper): convert a document, one leaf of text at a time.

Start with `plain.py`, which has the decision process in plain Python. `spmdp predict` takes a page
through these steps:

1. The `Converter` of `files/converter.py` has `TreeProblem.read` parse it into `Leaves`, its texts
   in order (`inputs/`).
2. The converter passes those to the `predict` that it was given, which is `Agent.predict`. So the
   agent calls `TreeProblem.encode`. That cuts some leaves into pieces and joins others
   (`targets/rewriting.py`, with `inputs/pieces.py`), and works out their features (`features/`).
   With `names=True` it also finds which leaves the page marks as a field, by a caption such as
   "Price:" or by a CSS class (`naming/`).
3. The agent plays an episode in a `TreeBatch`, whose rules are compiled (`kernels/`). For `Leaves`,
   the batch's output is a `Draft`: a *bare tree* of element names and texts, with no attributes or
   spacing, and how sure each decision was.
4. Back in the converter, `TreeProblem.conversion` leaves out the values that are in doubt
   (`confidence.py`). It turns the bare tree into XML, or into a *record*, which is a JSON object or
   list (`targets/`).
5. `files/writing.py` makes text of that, and `data/outputs.py` writes it to a file or to stdout.

Before training, `fitting.py` learns from the examples all that these steps need but the weights.
"""
