"""Compiled loops: arrays in, arrays out."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from inspect import getsource
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.extending import is_jitted
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, serial and without the GIL, so that threads can run folds side by side."""
    return _compile(function, fastmath=False)


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be regrouped, which lets them use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract"})


def brief_kernel(function: F) -> F:
    """A kernel that keeps the GIL, because handing it to another thread and back would take longer than the call."""
    return _compile(function, fastmath=False, nogil=False)


def _compile(function: F, fastmath: Any, nogil: bool = True) -> F:
    function.__qualname__ += _stamp(function.__module__)
    options = {"nogil": nogil, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable, so there can be no cache
        return cast(F, numba.njit(**options)(function))


@cache
def _stamp(name: str) -> str:
    """A digest of a module and of the kernels that it imports.

    numba's disk cache watches only a kernel's own file, but is keyed by its name.
    """
    module = sys.modules[name]
    imported = [value.__qualname__ for value in vars(module).values() if is_jitted(value)]
    return f"_{zlib.crc32(''.join([getsource(module), *imported]).encode()):08x}"
