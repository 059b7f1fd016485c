"""ReliefF's passes over one block of genes. Single precision doubles the vector width, and blocks are short."""

import numpy as np

from biofs._kernels import Array, kernel, summing_kernel


@kernel
def scale_block(X: Array, start: int, stop: int) -> Array:
    """Some columns, each mapped to the range from 0 to 1."""
    low, high = X[0, start:stop].copy(), X[0, start:stop].copy()
    for i in range(len(X)):
        row = X[i, start:stop]
        for g in range(len(row)):
            low[g], high[g] = min(low[g], row[g]), max(high[g], row[g])
    for g in range(len(low)):
        high[g] = 1 / (high[g] - low[g]) if high[g] > low[g] else 0
    block = np.empty((len(X), len(low)), np.float32)
    for i in range(len(X)):
        row = X[i, start:stop]
        for g in range(len(row)):
            block[i, g] = (row[g] - low[g]) * high[g]
    return block


@summing_kernel
def add_distances(block: Array, distances: Array) -> None:
    """Add Manhattan distances to the lower triangle, four rows at a time so that each load serves four."""
    n = len(block)
    for i in range(n - 1, 0, -4):
        rows = (i, max(i - 1, 0), max(i - 2, 0), max(i - 3, 0))
        for j in range(i):
            a = b = c = d = np.float32(0)
            for g in range(block.shape[1]):
                other = block[j, g]
                a += abs(block[rows[0], g] - other)
                b += abs(block[rows[1], g] - other)
                c += abs(block[rows[2], g] - other)
                d += abs(block[rows[3], g] - other)
            for back, total in enumerate((a, b, c, d)):
                if i - back > j:
                    distances[i - back, j] += total


@kernel
def neighbour_pairs(distances: Array, y: Array, sizes: Array, n_neighbors: int) -> tuple[Array, Array, Array]:
    """Each pair of neighbours once, and what their difference adds to a score. Those that tie share a place."""
    n, n_pairs = len(y), 0
    weights, by_class, nearest = np.zeros((n, n)), np.zeros((len(sizes), n), np.uint32), np.zeros(n_neighbors)
    filled = np.zeros(len(sizes), np.int64)
    for i in range(n):
        by_class[y[i], filled[y[i]]] = i
        filled[y[i]] += 1
        distances[i, i] = np.inf
    for i in range(n):
        for label in range(len(sizes)):
            members, places = by_class[label, : sizes[label]], min(n_neighbors, sizes[label] - (label == y[i]))
            if not places:
                continue
            for place in range(places):
                nearest[place] = np.inf
            for j in members:
                carried = distances[i, j]
                if carried < nearest[places - 1]:
                    for place in range(places):
                        nearest[place], carried = min(nearest[place], carried), max(nearest[place], carried)
            edge, nearer, tied = nearest[places - 1], 0, 0
            for j in members:
                nearer += distances[i, j] < edge
                tied += distances[i, j] == edge
            weight = (-1 if label == y[i] else sizes[label] / (n - sizes[y[i]])) / (n * places)
            for j in members:
                if distances[i, j] <= edge:
                    weights[max(i, j), min(i, j)] += weight * (
                        1 if distances[i, j] < edge else (places - nearer) / tied
                    )
                    n_pairs += 1
    first, second, values = np.zeros(n_pairs, np.int64), np.zeros(n_pairs, np.int64), np.zeros(n_pairs)
    n_pairs = 0
    for i in range(n):
        for j in range(i):
            if weights[i, j]:
                first[n_pairs], second[n_pairs], values[n_pairs] = i, j, weights[i, j]
                n_pairs += 1
    return first[:n_pairs], second[:n_pairs], values[:n_pairs]


@summing_kernel
def weigh_differences(block: Array, first: Array, second: Array, weights: Array) -> Array:
    """Each gene's weighted sum of absolute differences over pairs of samples."""
    scores, partial = np.zeros(block.shape[1]), np.zeros(block.shape[1], np.float32)
    for pair in range(len(weights)):
        i, j, weight = first[pair], second[pair], np.float32(weights[pair])
        for g in range(len(partial)):
            partial[g] += weight * abs(block[i, g] - block[j, g])
        if pair % 64 == 63 or pair == len(weights) - 1:
            for g in range(len(partial)):
                scores[g] += partial[g]
                partial[g] = 0
    return scores
