"""`spmdp list`."""

from envs_registry import ENVS

from ..catalogue import AGENTS
from .output import print_table


def list_all() -> None:
    """List the environments and the agents."""
    print_table(("ENVIRONMENT", "DATA"), [(name, each.summary) for name, each in ENVS.items()])
    print()
    print_table(("AGENT", "METHOD"), [(name, each.summary) for name, each in AGENTS.items()])
