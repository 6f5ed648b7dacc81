"""`cut=True`: target values that are not a whole leaf of the input.

The decision process stays the paper's. Before it, some leaves are cut into *pieces*, each of which
is placed or skipped like any leaf: skipping `Price:` trims `Price: $5`. After it, numbers and
dates are respelled and constants are added. `rewriting.py` ties these together.
"""
