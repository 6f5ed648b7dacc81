"""A shortcut in how our kernels, and no others, hand arrays back to Python.

For each array that it returns, numba calls back into Python to unpickle the class `ndarray`. That
is a fifth of a single env's step, so we give it the class's address. With a numba that works
otherwise, the shortcut does nothing.
"""

import copy
import re
from typing import Any

import numpy as np
from llvmlite import binding
from numba.core.pythonapi import PythonAPI

_METHOD = "nrt_adapt_ndarray_to_python"
_OURS = re.compile("9spmdp_gym|12spmdp_agents")  # Our packages, in a mangled name.
_SYMBOL = "spmdp_ndarray"  # Resolved when a kernel is loaded, so kernels can still be cached.


def return_arrays_quickly() -> None:
    """Call this once, before any kernel is compiled or loaded."""
    usual: Any = getattr(PythonAPI, _METHOD, None)

    def to_python(api: Any, array_type: Any, *rest: Any) -> Any:
        if _OURS.search(api.builder.function.name) and array_type.box_type is np.ndarray:
            api, ndarray = copy.copy(api), api.get_c_object(_SYMBOL)
            api.incref(ndarray)
            api.unserialize = lambda _: ndarray
        return usual(api, array_type, *rest)

    binding.add_symbol(_SYMBOL, id(np.ndarray))
    if usual:
        setattr(PythonAPI, _METHOD, to_python)
