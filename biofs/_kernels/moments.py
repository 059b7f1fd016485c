"""Sums over genes and over samples, in one pass each."""

import numpy as np

from biofs._kernels import Array, kernel


@kernel
def add_dense(X: Array, y: Array, origin: Array, sums: Array, squares: Array) -> None:
    for i in range(X.shape[0]):
        row, class_sums = X[i], sums[y[i]]
        for j in range(X.shape[1]):
            offset = row[j] - origin[j]
            class_sums[j] += offset
            squares[j] += offset * offset


@kernel
def add_sparse(
    data: Array, indices: Array, indptr: Array, y: Array, origin: Array, sizes: Array, sums: Array, squares: Array
) -> None:
    stored = np.zeros(sums.shape, np.int64)
    for i in range(len(y)):
        for k in range(indptr[i], indptr[i + 1]):
            j = indices[k]
            offset = data[k] - origin[j]
            sums[y[i], j] += offset
            squares[j] += offset * offset
            stored[y[i], j] += 1
    for c in range(len(sizes)):
        for j in range(len(origin)):
            zeros = sizes[c] - stored[c, j]
            sums[c, j] -= zeros * origin[j]
            squares[j] += zeros * origin[j] ** 2


@kernel
def finish(origin: Array, sizes: Array, sums: Array, squares: Array) -> tuple[Array, Array, Array]:
    """Turn ``sums`` into class means. Return the mean and the between-class and total sums of squares."""
    mean, between = np.zeros(len(origin)), np.zeros(len(origin))
    n = 0
    for c in range(len(sizes)):
        n += sizes[c]
        for j in range(len(origin)):
            mean[j] += sums[c, j]
    for j in range(len(origin)):
        mean[j] /= n
        squares[j] = max(squares[j] - n * mean[j] ** 2, 0.0)
    for c in range(len(sizes)):
        for j in range(len(origin)):
            class_mean = sums[c, j] / max(sizes[c], 1)
            between[j] += sizes[c] * (class_mean - mean[j]) ** 2
            sums[c, j] = class_mean + origin[j]
    for j in range(len(origin)):
        mean[j] += origin[j]
    return mean, between, squares


@kernel
def describe_samples(values: Array, indptr: Array, n_genes: int) -> tuple[Array, Array, Array, Array]:
    """Each sample's least, greatest and mean value, and whether all are whole. Gaps are skipped.

    Sample ``i`` holds ``values[indptr[i]:indptr[i + 1]]``, and zeros for the rest of its genes.
    """
    n = len(indptr) - 1
    least, greatest, mean, whole = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n, np.bool_)
    for i in range(n):
        row = values[indptr[i] : indptr[i + 1]]
        low, high = (0.0, 0.0) if len(row) < n_genes else (np.inf, -np.inf)
        total, gaps, fractions = 0.0, 0, 0
        for value in row:
            if np.isnan(value):
                gaps += 1
            else:
                low, high, total = min(low, value), max(high, value), total + value
                fractions += value != np.floor(value)
        least[i], greatest[i], mean[i], whole[i] = low, high, total / (n_genes - gaps), not fractions
    return least, greatest, mean, whole
