"""The water drops' walks, and the naive Bayes score of what they collect."""

import numpy as np

from biofs._kernels import Array, kernel

SOIL_LIMIT = 1e6
_EROSION = 0.9
_EPSILON = 0.01


@kernel
def walk(soil: Array, correlation: Array, velocity: float, draws: Array) -> tuple[Array, Array]:
    """Walk one drop for each row of uniform ``draws``, eroding ``soil``. Returns paths, and loads on the way."""
    n_genes = len(soil)
    paths, loads = np.zeros(draws.shape, np.int64), np.zeros(draws.shape)
    cumulative = np.zeros(n_genes)
    for drop in range(len(draws)):
        here, speed = int(draws[drop, 0] * n_genes), velocity
        unvisited, likeness = np.ones(n_genes, np.bool_), np.zeros(n_genes)
        paths[drop, 0] = here
        for step in range(1, draws.shape[1]):
            unvisited[here], least, total = False, 0.0, 0.0
            for j in range(n_genes):
                likeness[j] += correlation[here, j]
                if unvisited[j]:
                    least = min(least, soil[here, j])
            for j in range(n_genes):
                if unvisited[j]:
                    total += (1.01 - likeness[j] / step) / (_EPSILON + (soil[here, j] - least))
                cumulative[j] = total
            there = 0
            while cumulative[there] < (1 - draws[drop, step]) * total:
                there += 1
            speed += 1 / (0.01 + soil[here, there] ** 2)
            taken = 1 / (0.01 + (likeness[there] / step / speed) ** 2)
            soil[here, there] = soil[there, here] = (1 - _EROSION) * soil[here, there] - _EROSION * taken
            paths[drop, step], loads[drop, step], here = there, loads[drop, step - 1] + taken, there
    return paths, loads


@kernel
def prefix_f1(log_densities: Array, log_priors: Array, y: Array, paths: Array, shortest: int) -> Array:
    """The macro F1 of each path's prefixes from ``shortest`` genes up.

    ``log_densities`` is genes x classes x samples, and ``log_priors`` classes x samples.
    """
    n_classes, n = log_priors.shape
    f1, scores = np.zeros((len(paths), paths.shape[1] - shortest + 1)), np.empty((n_classes, n))
    hits, mentions = np.zeros(n_classes), np.zeros(n_classes)
    for p in range(len(paths)):
        for step in range(paths.shape[1]):
            so_far, gene = scores if step else log_priors, paths[p, step]
            for c in range(n_classes):
                for i in range(n):
                    scores[c, i] = so_far[c, i] + log_densities[gene, c, i]
            if step + 1 < shortest:
                continue
            for i in range(n):
                called = 0
                for c in range(1, n_classes):
                    called = c if scores[c, i] > scores[called, i] else called
                hits[called] += called == y[i]
                mentions[called] += 1
                mentions[y[i]] += 1
            total, seen = 0.0, 0
            for c in range(n_classes):
                total += 2 * hits[c] / max(mentions[c], 1)
                seen += mentions[c] > 0
                hits[c] = mentions[c] = 0
            f1[p, step + 1 - shortest] = total / seen
    return f1
