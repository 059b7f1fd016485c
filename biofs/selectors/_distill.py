"""The default method."""

from typing import Any, ClassVar

import numpy as np

from biofs._kernels.forward import forward_select
from biofs._matrix import Array, Matrix, Moments, dense_columns, largest
from biofs.scoring import Classifier, Logistic
from biofs.selectors._base import RankingSelector
from biofs.transforms._normalise import GENOME_WIDE

_POOL_SIZE = 1000
_NOISE = 16.0
_BLOCK_ROWS = 4000


class Distill(RankingSelector):
    """Choose the few genes that best reproduce a model of many.

    A *teacher*, ridge regression on the 1,000 genes of highest F statistic, replaces the noisy class means by
    those that its own output implies. Genes are then added one by one to part the teacher's classes, closest
    pairs first, as if each gene will be measured with fresh noise. The classifier is logistic regression on the
    teacher's directions. A gene's score is the confusion between classes that it removed.

    Parameters
    ----------
    n_genes, cv, random_state
        As for :class:`RankingSelector`.
    favour_variable
        In genome-wide data, take genes that vary little on the log scale to be the noisier ones. Turn it off
        for 1,000 or more columns in unlike units. It has no effect on z-scores.
    """

    always_calibrates: ClassVar[bool] = True

    def __init__(
        self, n_genes: int | None = None, *, favour_variable: bool = True, cv: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(n_genes, cv=cv, random_state=random_state)
        self.favour_variable = favour_variable

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        moments = Moments.of(X, y)
        relevance, shares = moments.fisher, moments.class_sizes / len(y)
        pool = largest(relevance, max(_POOL_SIZE, n_genes))
        mean, sd = moments.mean[pool], np.sqrt(moments.total[pool] / len(y))
        sd[sd == 0] = np.inf
        root = _correlation_root(X, pool, mean, sd)
        means = _teacher_means(root, (moments.class_means[:, pool] - mean) / sd, relevance[pool], len(y))
        noise = _NOISE / np.sqrt(len(y)) * self._relative_noise(moments, pool)
        order, gains = forward_select(root, means, shares, noise, n_genes)
        covariance = root[:, order].T @ root[:, order] + np.diag(noise[order])
        self._whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        self._whitened_means = self._whitener @ (means[:1] if len(means) == 2 else means)[:, order].T
        scores = np.full(X.shape[1], np.nan)
        scores[pool[order]] = gains
        return pool[order], scores

    def _relative_noise(self, moments: Moments, pool: Array) -> Array:
        """About 1 for a typical gene, up to 2 for a flat one and near 0 for a highly variable one."""
        if not self.favour_variable or len(moments.total) < GENOME_WIDE:
            return np.ones(len(pool))
        units = np.ones(len(moments.total)) if self._units is None else self._units**2
        within = (moments.total - moments.between) * units
        within = within[within > 0]
        if not len(within):
            return np.ones(len(pool))
        typical = np.partition(within, len(within) // 2)[len(within) // 2]
        return 0.025 + 2 * typical / (typical + moments.total[pool] * units[pool])

    def classifier(self) -> Classifier:
        return self.prefix_classifier(len(self.selected_))

    def prefix_classifier(self, size: int) -> Classifier:
        # The whitener is triangular, so its corner is that of the first genes.
        return Logistic(directions=self._whitened_means[:size].T @ self._whitener[:size, :size])


def _correlation_root(X: Matrix, pool: Array, mean: Array, sd: Array) -> Array:
    """A matrix with ``root.T @ root`` the pool's correlations, and no more rows than samples or genes."""
    n = X.shape[0]
    if n <= len(pool):
        return (dense_columns(X, pool) - mean) / (sd * np.sqrt(n))
    correlation = 1e-9 * np.eye(len(pool))
    for start in range(0, n, _BLOCK_ROWS):
        block = (dense_columns(X[start : start + _BLOCK_ROWS], pool) - mean) / (sd * np.sqrt(n))
        correlation += block.T @ block
    return np.ascontiguousarray(np.linalg.cholesky(correlation).T)


def _teacher_means(root: Array, means: Array, relevance: Array, n_samples: int) -> Array:
    """Each gene's covariance with the fitted values of a ridge regression of the classes on the weighted genes."""
    weighted = root * (relevance / (relevance.sum() or 1))
    gram = weighted @ root.T + np.eye(len(root)) / n_samples
    return np.linalg.solve(gram, weighted @ means.T).T @ root
