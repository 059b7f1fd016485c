"""The RBF kernel."""

from math import factorial
from typing import Any

import numpy as np

from biofs._kernels import Array, summing_kernel

_EXP_SERIES = np.array([1 / factorial(power) for power in range(11, -1, -1)])


@summing_kernel
def decay(x: Any, n_terms: int) -> Any:
    """``exp(-x)`` for x up to 87: to 7 digits with 8 terms, to 14 with 12. Unlike libm's, it can be vectorised."""
    real = type(x)
    x = min(x, real(87))
    halvings = np.floor(x * real(1.4426950408889634) + real(0.5))
    rest, series = halvings * real(0.6931471805599453) - x, real(0)
    for term in range(len(_EXP_SERIES) - n_terms, len(_EXP_SERIES)):
        series = series * rest + real(_EXP_SERIES[term])
    return series * np.int32((127 - np.int32(halvings)) << 23).view(np.float32)


@summing_kernel
def fill_from_distances(distances: Array, gamma: float, K: Array) -> None:
    """``distances`` are squared, and ``K`` is in single precision."""
    for t in range(K.size):
        K.flat[t] = decay(np.float32(gamma * distances.flat[t]), 8)


@summing_kernel
def from_products(K: Array, gamma: float) -> None:
    """Turn the linear kernel into the RBF one, in place."""
    norms = np.empty(len(K), np.float32)
    for t in range(len(K)):
        norms[t] = K[t, t]
    for i in range(len(K)):
        row, own = K[i], norms[i]
        for t in range(len(row)):
            row[t] = decay(np.float32(gamma) * (own + norms[t] - np.float32(2) * row[t]), 8)


@summing_kernel
def add_margin_changes(
    X: Array, distances: Array, products: Array, gamma: float, start: int, stop: int, changes: Array
) -> None:
    """Add each gene's ``products[i, j] * (K[i, j] - K[i, j] without it)`` over j < i, for i in a range."""
    for i in range(start, stop):
        for j in range(i):
            product, distance = products[i, j], distances[i, j]
            if product:
                whole = decay(gamma * distance, 12)
                for g in range(len(changes)):
                    changes[g] += product * (whole - decay(gamma * (distance - (X[i, g] - X[j, g]) ** 2), 12))
