"""Sparse features: their ids, their compact form, and the compiled loops that score and update."""

import time

import lazy_loader

IMPORTED_AT = time.time()  # With `spmdp_gym` itself. `jit` looks for files that changed since.

# These are imported on first use, so that `import spmdp_gym` does not import numba.
__getattr__ = lazy_loader.attach(__name__, ["kernels", "selection", "terms"])[0]
