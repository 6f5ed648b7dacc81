"""Tree transformation (section 6 of the paper): convert a document, one leaf of text at a time.

Start with `plain.py`, which has the decision process in plain Python. `spmdp predict` takes a page
through these steps:

1. `files/converter.py` has `TreeProblem.read` parse it into a sequence of leaves (`inputs/`).
2. `TreeProblem.encode` cuts some leaves into pieces (`inputs/pieces.py`), finds those that a label
   or a class names (`naming/`), and works out each leaf's features (`features/`).
3. The agent plays an episode in a `TreeBatch`, whose rules are compiled (`kernels/`). The result is
   a *bare tree*: labels and texts, with no attributes or spacing.
4. `TreeProblem.conversion` leaves out the values that are in doubt (`confidence.py`), and turns the
   bare tree into XML or a record (`targets/`).
5. `files/writing.py` writes that.

Before training, `fitting.py` learns from the examples all that these steps need but the weights.
"""
