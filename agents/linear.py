"""Keeps `from spmdp_agents.linear import ...` working. The code is in `base/linear.py`."""

from .base.linear import LinearAgent, LinearSettings

__all__ = ["LinearAgent", "LinearSettings"]
