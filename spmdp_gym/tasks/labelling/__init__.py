"""Sequence labelling (section 5 of the paper).

Start with `plain.py`, which has the whole task in plain Python. `env.py` reads the data,
`problem.py` fits the labels and the features on it, and `batch.py` plays episodes with `kernels/`.
"""
