"""Simplification as labelling the edges of a dependency tree: keep or delete."""
