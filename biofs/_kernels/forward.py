"""Forward selection for a regression, one Cholesky column per step."""

import numpy as np

from biofs._kernels import Array, kernel


@kernel
def forward_select(Z: Array, covariance: Array, shrinkage: float, n_steps: int) -> tuple[Array, Array]:
    """Pick columns of the z-scores ``Z`` to explain targets whose ``covariance`` with them is targets x genes.

    The genes' correlation matrix is shrunk towards the identity. Returns the genes and what each explained.
    """
    n, n_genes = Z.shape
    residual, unexplained = covariance.copy(), np.ones(n_genes)
    factor, gain = np.zeros((n_steps, n_genes)), np.zeros(n_genes)
    order, gains = np.zeros(n_steps, np.int64), np.zeros(n_steps)
    for step in range(n_steps):
        for j in range(n_genes):
            gain[j] = 0.0
        for target in residual:
            for j in range(n_genes):
                gain[j] += target[j] ** 2 / unexplained[j]
        for earlier in range(step):
            gain[order[earlier]] = -1.0
        best = 0
        for j in range(n_genes):
            if gain[j] > gain[best]:
                best = j
        order[step], gains[step] = best, gain[best]

        column, root = factor[step], np.sqrt(unexplained[best])
        for i in range(n):
            row, own = Z[i], Z[i, best] * (1 - shrinkage) / n
            for j in range(n_genes):
                column[j] += own * row[j]
        for earlier in range(step):
            own = factor[earlier, best]
            for j in range(n_genes):
                column[j] -= own * factor[earlier, j]
        for j in range(n_genes):
            column[j] /= root
            unexplained[j] = max(unexplained[j] - column[j] ** 2, 1e-12)
        for target in residual:
            own = target[best] / root
            for j in range(n_genes):
                target[j] -= own * column[j]
    return order, gains
