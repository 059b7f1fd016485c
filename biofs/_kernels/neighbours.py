"""Look-ups among a sample's nearest neighbours."""

import numpy as np

from biofs._kernels import Array, kernel


@kernel
def fill_from_neighbours(X: Array, nearest: Array, n_neighbours: int) -> Array:
    """Give each gap the mean of the nearest samples that have the gene. ``nearest[i]`` is in distance order."""
    filled = X.copy()
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            if not np.isnan(X[i, j]):
                continue
            total, found = 0.0, 0
            for donor in nearest[i]:
                if not np.isnan(X[donor, j]):
                    total += X[donor, j]
                    found += 1
                    if found == n_neighbours:
                        break
            filled[i, j] = total / found if found else 0.0
    return filled


@kernel
def nearest_miss_distance(first: Array, second: Array, y: Array) -> float:
    """Mean Manhattan distance, on two genes, from each sample to the nearest one of another class."""
    total = 0.0
    for i in range(len(y)):
        least = np.inf
        for j in range(len(y)):
            if y[j] != y[i]:
                least = min(least, abs(first[i] - first[j]) + abs(second[i] - second[j]))
        total += least
    return total / len(y)
