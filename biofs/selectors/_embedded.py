"""Baselines that read a ranking from one model."""

from abc import abstractmethod
from math import isqrt
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.ensemble import RandomForestClassifier

from biofs._errors import BiofsError, require_number
from biofs._interrupts import batches, checkpoint
from biofs._matrix import (
    MAX_DENSIFIED_CELLS,
    Array,
    Matrix,
    Moments,
    column_blocks,
    dense_columns,
    gram,
    largest,
    standardised,
    take_columns,
)
from biofs.selectors._base import RankingSelector

_LEAST_EIGENVALUE = 1e-12


class _ModelRanking(RankingSelector):
    @abstractmethod
    def _weights(self, Z: Matrix, y: Array) -> Array:
        """Each gene's weight in a model of the z-scores, which are not centred if sparse."""

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        scores = self._weights(standardised(X), y)
        # The genes that a model leaves out would otherwise follow in the order of the file.
        best = np.flatnonzero(scores >= scores[largest(scores, n_genes)[-1]])
        return best[np.lexsort((-Moments.of(take_columns(X, best), y).fisher, -scores[best]))[:n_genes]], scores


def _targets(y: Array) -> Array:
    """Samples x indicators: one for two classes, else one for each."""
    return np.eye(y.max() + 1)[y][:, int(y.max() == 1) :]


def _coefficient_sizes(Z: Matrix, y: Array, alpha: float) -> Array:
    """By the smaller Gram matrix. scikit-learn's SVD is slower and holds the GIL, and its sparse solvers crawl."""
    targets = _targets(y) - _targets(y).mean(axis=0)
    if Z.shape[0] < Z.shape[1]:
        duals = _solve(gram(Z), targets, alpha)
        return np.abs(Z.T @ (duals - duals.mean(axis=0))).sum(axis=1)
    means, scatter = Moments.of(Z).mean, np.zeros((Z.shape[1],) * 2)
    for _, samples in column_blocks(Z.T):
        centred = samples - means[:, None]
        scatter += centred @ centred.T
    return np.abs(_solve(scatter, Z.T @ targets, alpha)).sum(axis=1)


def _solve(products: Array, right: Array, alpha: float) -> Array:
    if alpha <= _LEAST_EIGENVALUE * products.trace():
        return np.linalg.pinv(products, rcond=_LEAST_EIGENVALUE, hermitian=True) @ right
    products[np.diag_indices_from(products)] += alpha
    return np.linalg.solve(products, right)


class _LeastSquares(_ModelRanking):
    def require_size(self, n_samples: int, n_genes: int) -> None:
        if min(n_samples, n_genes) ** 2 > MAX_DENSIFIED_CELLS:
            raise BiofsError(
                f"{type(self).__name__} needs at most {isqrt(MAX_DENSIFIED_CELLS):,} samples or as few genes, but "
                f"there are {n_samples:,} and {n_genes:,}. Use fewer genes, or the method 'distill' or 'lasso'."
            )


class LinearRegression(_LeastSquares):
    """Rank genes by the size of their least-squares coefficients, the shortest solution if there are many."""

    citation: ClassVar[str] = "Least squares as in scikit-learn's LinearRegression, on class indicators"

    def _weights(self, Z: Matrix, y: Array) -> Array:
        return _coefficient_sizes(Z, y, 0)


class Ridge(_LeastSquares):
    """Rank genes by the size of their ridge coefficients.

    Parameters
    ----------
    n_genes, cv, random_state
        As for :class:`RankingSelector`.
    alpha
        The penalty, as for scikit-learn's ``Ridge``.
    """

    citation: ClassVar[str] = "Ridge regression as in scikit-learn's Ridge, on class indicators"

    def __init__(
        self, n_genes: int | None = None, *, alpha: float = 10.0, cv: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(n_genes, cv=cv, random_state=random_state)
        self.alpha = alpha

    def _weights(self, Z: Matrix, y: Array) -> Array:
        require_number("alpha", self.alpha, 0)
        return _coefficient_sizes(Z, y, self.alpha)


class Lasso(_ModelRanking):
    """Rank genes by the size of their lasso coefficients.

    Parameters
    ----------
    n_genes, cv, random_state
        As for :class:`RankingSelector`.
    alpha
        The penalty, as for scikit-learn's ``Lasso``.
    """

    citation: ClassVar[str] = "scikit-learn's Lasso, on class indicators"

    def __init__(
        self, n_genes: int | None = None, *, alpha: float = 0.01, cv: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(n_genes, cv=cv, random_state=random_state)
        self.alpha = alpha

    def _weights(self, Z: Matrix, y: Array) -> Array:
        require_number("alpha", self.alpha, 1e-6)
        return sum((np.abs(self._solve(Z, target - target.mean())) for target in _targets(y).T), np.zeros(Z.shape[1]))

    def _solve(self, Z: Matrix, target: Array) -> Array:
        """Solve on a few genes, adding those that ought to be in the model until there are none."""
        coef, working, residual = np.zeros(Z.shape[1]), np.empty(0, np.intp), target
        while True:
            checkpoint()
            pull = np.abs(residual @ Z) / len(target)
            pull[working] = 0
            entering = largest(pull, max(len(working), 100))
            if pull[entering[0]] <= self.alpha:
                return coef
            working = np.union1d(working, entering[pull[entering] > self.alpha])
            genes = np.asfortranarray(dense_columns(Z, working))
            genes -= genes.mean(axis=0)
            options = {"precompute": False, "max_iter": 100_000, "tol": 1e-6, "check_input": False}
            path = linear_model.lasso_path(genes, target, alphas=[self.alpha], coef_init=coef[working], **options)
            coef[working] = path[1][:, 0]
            residual = target - genes @ coef[working]


class RandomForest(_ModelRanking):
    """Rank genes by their Gini importance in scikit-learn's random forest.

    Parameters
    ----------
    n_genes, cv
        As for :class:`RankingSelector`.
    n_trees
        The size of the forest.
    random_state
        Seeds the inner folds and the forest.
    """

    citation: ClassVar[str] = "scikit-learn's RandomForestClassifier, by Gini importance"

    def __init__(
        self, n_genes: int | None = None, *, n_trees: int = 100, cv: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(n_genes, cv=cv, random_state=random_state)
        self.n_trees = n_trees

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        require_number("n_trees", self.n_trees, 1, whole=True)
        self._seed = random.randint(2**31)
        return super()._select(X, y, groups, random)

    def _weights(self, Z: Matrix, y: Array) -> Array:
        forest, Z = RandomForestClassifier(warm_start=True, random_state=self._seed), Z.astype(np.float32)
        if sparse.issparse(Z):
            Z = Z.tocsc()
            Z.indices, Z.indptr = Z.indices.astype(np.int32), Z.indptr.astype(np.int32)  # its trees take no others
        for part in batches(self.n_trees, 100 * len(y) * np.sqrt(Z.shape[1])):
            forest.set_params(n_estimators=part.stop).fit(Z, y)
        return forest.feature_importances_
