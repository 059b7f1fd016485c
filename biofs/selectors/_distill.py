"""The default method."""

import numpy as np

from biofs._kernels.forward import forward_select
from biofs._matrix import Array, Matrix, Moments, dense_columns, largest, zscores
from biofs.selectors._base import RankingSelector

_POOL_SIZE = 1000
_SHRINKAGE = 0.5


class Distill(RankingSelector):
    """Choose the few genes that best reproduce a model of many."""

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        moments = Moments.of(X, y)
        relevance = moments.fisher
        pool = largest(relevance, max(_POOL_SIZE, n_genes))
        Z = zscores(dense_columns(X, pool))
        target = _teacher_output(Z, relevance[pool] / (relevance.sum() or 1), y)
        order, gains = forward_select(Z, target.T @ Z / len(y), _SHRINKAGE, n_genes)
        scores = np.full(X.shape[1], np.nan)
        scores[pool[order]] = gains
        return pool[order], scores


def _teacher_output(Z: Array, weights: Array, y: Array) -> Array:
    """Fitted values of a ridge regression of the standardised one-hot labels on the weighted genes."""
    labels = zscores(np.eye(y.max() + 1)[y])
    A = Z * np.sqrt(weights)
    if len(A) <= A.shape[1]:
        return labels - np.linalg.solve(A @ A.T + np.eye(len(A)), labels)
    return A @ np.linalg.solve(A.T @ A + np.eye(A.shape[1]), A.T @ labels)
