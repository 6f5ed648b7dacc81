"""Sparse features: their ids, their compact form, and the compiled loops that score and update."""
