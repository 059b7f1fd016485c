"""Genes cut into three levels: their tables against one variable, and the entropies of those."""

import numpy as np

from biofs._kernels import Array, kernel


@kernel
def discretise(X: Array, low: Array, high: Array) -> Array:
    levels = np.empty(X.shape, np.uint8)
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            levels[i, j] = (X[i, j] >= low[j]) + (X[i, j] > high[j])
    return levels


@kernel
def tabulate(levels: Array, target: Array, n_values: int) -> Array:
    """Counts of samples: the target's values x levels x genes."""
    counts = np.zeros((n_values, 3, levels.shape[1]), np.uint32)
    sizes = np.zeros(n_values, np.uint32)
    for i in range(len(target)):
        row, middle, top = levels[i], counts[target[i], 1], counts[target[i], 2]
        sizes[target[i]] += 1
        for j in range(len(row)):
            middle[j] += row[j] & 1
            top[j] += row[j] >> 1
    for value in range(n_values):
        for j in range(levels.shape[1]):
            counts[value, 0, j] = sizes[value] - counts[value, 1, j] - counts[value, 2, j]
    return counts


@kernel
def entropies(counts: Array, terms: Array) -> Array:
    """The entropy of each column of counts, where a count of ``c`` adds ``terms[c]``."""
    total = np.zeros(counts.shape[1])
    for cell in range(len(counts)):
        for j in range(len(total)):
            total[j] += terms[counts[cell, j]]
    return total
