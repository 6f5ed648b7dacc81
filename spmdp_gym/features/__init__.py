"""Sparse features: their ids, their compact form, and the compiled loops that score and update."""

import time

IMPORTED_AT = time.time()  # With `spmdp_gym` itself. `jit` looks for files that changed since.
