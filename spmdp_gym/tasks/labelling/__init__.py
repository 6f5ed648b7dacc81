"""Sequence labelling (section 5 of the paper)."""
