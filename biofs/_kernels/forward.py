"""Forward selection for a linear discriminant, one Cholesky column per step."""

import numpy as np

from biofs._kernels import Array, kernel
from biofs._kernels.vectors import add


@kernel
def forward_select(root: Array, means: Array, shares: Array, noise: Array, n_steps: int) -> tuple[Array, Array]:
    """Add, one by one, the gene that most lowers the confusion summed over all pairs of classes.

    ``root.T @ root`` is the genes' correlation matrix, ``means`` is classes x genes and ``noise`` is added to
    each gene's variance. A pair at squared Mahalanobis distance q counts (1 + q / 2) ** -2, which falls much as
    its error rate does. Returns the genes, and the mean fall in confusion that each brought.
    """
    n_classes, n_genes = means.shape
    n_pairs = n_classes * (n_classes - 1) // 2
    residual, variance, confusion = means.copy(), np.empty(n_genes), np.empty(n_genes)
    for j in range(n_genes):
        variance[j] = 1 + noise[j]
        for c in range(n_classes):
            variance[j] -= shares[c] * means[c, j] ** 2
    distance, factor = np.zeros((n_classes, n_classes)), np.zeros((n_steps, n_genes))
    order, gains, before = np.zeros(n_steps, np.int64), np.zeros(n_steps), 1.0 * n_pairs
    for step in range(n_steps):
        for j in range(n_genes):
            confusion[j] = 0.0
        for a in range(n_classes):
            for b in range(a):
                so_far = distance[a, b]
                for j in range(n_genes):
                    q = so_far + (residual[a, j] - residual[b, j]) ** 2 / variance[j]
                    confusion[j] += 4 / (2 + q) ** 2
        for earlier in range(step):
            confusion[order[earlier]] = np.inf
        best = 0
        for j in range(n_genes):
            if confusion[j] < confusion[best]:
                best = j
        order[step], gains[step], before = best, (before - confusion[best]) / n_pairs, confusion[best]

        column, sd = factor[step], np.sqrt(variance[best])
        for i in range(len(root)):
            add(column, root[i, best] / sd, root[i])
        for c in range(n_classes):
            add(column, -shares[c] * means[c, best] / sd, means[c])
            for b in range(c):
                distance[c, b] += ((residual[c, best] - residual[b, best]) / sd) ** 2
        for earlier in range(step):
            add(column, -factor[earlier, best] / sd, factor[earlier])
        for c in range(n_classes):
            add(residual[c], -residual[c, best] / sd, column)
        for j in range(n_genes):
            variance[j] = max(variance[j] - column[j] ** 2, 1e-12)
    return order, gains
