"""A symmetric matrix that gets many rank-one updates. They wait and go in together, which spares passes over memory.

Rows are indexed in place: on small matrices, making a view of each costs more than the arithmetic.
"""

from typing import TypeAlias

import numpy as np

from biofs._kernels import Array, kernel, summing_kernel

Deferred: TypeAlias = tuple[Array, Array, Array]
"""The matrix without its waiting updates, their vectors, and their factors, which are 0 for a free place."""


@summing_kernel
def settle(matrix: Deferred) -> Array:
    """Apply the waiting updates, and return the matrix."""
    base, vectors, factors = matrix
    if factors[0]:
        for i in range(len(base)):
            for place in range(len(factors)):
                factor = factors[place] * vectors[place, i]
                if factor:
                    for t in range(len(base)):
                        base[i, t] += factor * vectors[place, t]
        for place in range(len(factors)):
            factors[place] = 0.0
    return base


@kernel
def add_outer(matrix: Deferred, factor: float, vector: Array) -> None:
    _, vectors, factors = matrix
    place = 0
    while factors[place]:
        place += 1
    factors[place] = factor
    for t in range(len(vector)):
        vectors[place, t] = vector[t]
    if place == len(factors) - 1:
        settle(matrix)


@kernel
def clear(matrix: Deferred, i: int) -> None:
    """Zero a row and its column."""
    base, vectors, _ = matrix
    for t in range(len(base)):
        base[i, t] = base[t, i] = 0.0
    for place in range(len(vectors)):
        vectors[place, i] = 0.0


@summing_kernel
def multiply(matrix: Deferred, given: Array, rows: Array, products: Array) -> None:
    """The product with each row of ``given``. Outside the marked ``rows``, either it or the matrix must be 0."""
    base, vectors, factors = matrix
    n = len(base)
    for v in range(len(given)):
        for t in range(n):
            products[v, t] = 0.0
        for place in range(len(factors)):
            if factors[place]:
                overlap = 0.0
                for t in range(n):
                    overlap += vectors[place, t] * given[v, t]
                overlap *= factors[place]
                for t in range(n):
                    products[v, t] += overlap * vectors[place, t]
    marked = np.flatnonzero(rows)
    for start in range(0, len(marked) - 3, 4):  # four rows for each store
        a, b, c, d = marked[start], marked[start + 1], marked[start + 2], marked[start + 3]
        for v in range(len(given)):
            w, x, y, z = given[v, a], given[v, b], given[v, c], given[v, d]
            if w or x or y or z:
                for t in range(n):
                    products[v, t] += w * base[a, t] + x * base[b, t] + y * base[c, t] + z * base[d, t]
    for i in marked[len(marked) // 4 * 4 :]:
        for v in range(len(given)):
            w = given[v, i]
            for t in range(n):
                products[v, t] += w * base[i, t]
