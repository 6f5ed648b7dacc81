"""A user's task in plain Python: its interface, its env and its checker."""
