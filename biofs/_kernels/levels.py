"""Genes cut into three levels: their tables against one variable, and the entropies of those."""

import numpy as np

from biofs._kernels import Array, kernel


@kernel
def _level(value: float, low: float, high: float) -> int:
    return (value >= low) + (value > high)


@kernel
def discretise(X: Array, low: Array, high: Array) -> Array:
    levels = np.empty(X.shape, np.uint8)
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            levels[i, j] = _level(X[i, j], low[j], high[j])
    return levels


@kernel
def discretise_sparse(data: Array, indices: Array, low: Array, high: Array) -> Array:
    """Each gene's levels are numbered round from that of zero, which so need not be stored."""
    levels = np.empty(len(data), np.uint8)
    for k, j in enumerate(indices):
        levels[k] = (_level(data[k], low[j], high[j]) - _level(0.0, low[j], high[j])) % 3
    return levels


@kernel
def tally(levels: Array, target: Array, counts: Array) -> None:
    """Add the samples at levels 1 and 2 to ``counts``: the target's values x levels x genes."""
    for i in range(len(target)):
        row, middle, top = levels[i], counts[target[i], 1], counts[target[i], 2]
        for j in range(len(row)):
            middle[j] += row[j] & 1
            top[j] += row[j] >> 1


@kernel
def tally_sparse(levels: Array, indices: Array, indptr: Array, target: Array, counts: Array) -> None:
    for i, value in enumerate(target):
        for k in range(indptr[i], indptr[i + 1]):
            counts[value, levels[k], np.uint32(indices[k])] += 1


@kernel
def entropies(counts: Array, terms: Array) -> Array:
    """The entropy of each column of counts, where a count of ``c`` adds ``terms[c]``."""
    total = np.zeros(counts.shape[1])
    for cell in range(len(counts)):
        for j in range(len(total)):
            total[j] += terms[counts[cell, j]]
    return total
