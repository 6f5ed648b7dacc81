"""Keeps `from spmdp_agents.selection import ...` working. The code is in `search/selection.py`."""

from .search.selection import best, gibbs, sample

__all__ = ["best", "gibbs", "sample"]
