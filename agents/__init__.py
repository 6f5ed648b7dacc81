"""Agents for the spmdp_gym environments. `__init__.pyi` lists the public names."""

import lazy_loader

# Each name is imported on first use, so that `spmdp --help` waits for none of them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
