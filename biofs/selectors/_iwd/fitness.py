"""The fitness of a subset of the pool."""

from typing import Any

import numpy as np

from biofs._kernels.iwd import prefix_f1
from biofs._matrix import Array
from biofs.scoring import NaiveBayes, splits_of

_SIZE_WEIGHT = 0.01


class Fitness:
    """The macro F1 of naive Bayes's pooled held-out predictions, with a small reward for few genes.

    Each gene's log densities are computed once, so that a subset's class scores are a sum.
    """

    def __init__(self, Z: Array, y: Array, fold_of: Array) -> None:
        self.n_genes = Z.shape[1]
        densities, priors = np.zeros((self.n_genes, y.max() + 1, len(y))), np.zeros((y.max() + 1, len(y)))
        for train, test in splits_of(fold_of):
            model = NaiveBayes().fit(Z[train], y[train])
            densities[..., test], priors[:, test] = model.log_densities(Z[test]).T, model.log_prior[:, None]
        scored = np.flatnonzero(fold_of >= 0)
        self._problem = densities.take(scored, axis=2), priors.take(scored, axis=1), y[scored]

    def __call__(self, subset: list[int]) -> float:
        return round(self._reward(self._f1(np.array([subset]), len(subset)).item(), len(subset)), 12)

    def of_prefixes(self, paths: Array) -> Array:
        return self._reward(self._f1(paths, 1), np.arange(1, paths.shape[1] + 1)).round(12)

    def _f1(self, paths: Array, shortest: int) -> Array:
        return prefix_f1(*self._problem, paths, shortest)

    def _reward(self, f1: Any, size: Any) -> Any:
        return (1 - _SIZE_WEIGHT) * f1 + _SIZE_WEIGHT * (1 - size / self.n_genes)
