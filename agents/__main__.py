"""`python -m spmdp_agents` is `spmdp`."""

from .cli import main

main()
