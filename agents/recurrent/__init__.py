"""The `recurrent` agent: a neural network that reads the input and remembers its past decisions.

Start with `agent.py`, then `network.py` and `training.py`. Only `agent.py` and `settings.py` can be
imported without PyTorch.
"""
