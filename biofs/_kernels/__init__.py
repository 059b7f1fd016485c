"""Compiled loops: arrays in, arrays out.

numba's disk cache watches only a kernel's own file, so kernels that call each other share one.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, serial and without the GIL, so that threads can run folds side by side."""
    return _compile(function, fastmath=False)


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be regrouped, which lets them use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract"})


def _compile(function: F, fastmath: Any) -> F:
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable, so there can be no cache
        return cast(F, numba.njit(**options)(function))
