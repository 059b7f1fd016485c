"""What genes add to predictors that the panel holds anyway: covariates and included genes."""

import numpy as np
from scipy import sparse
from scipy.linalg import orth
from scipy.stats import rankdata

from biofs._matrix import Array, Matrix, Moments, dense, largest

_MAX_RESIDUALS = 50_000_000
_LEAST_GENES = 500
_LEAST_SPREAD = 1e-4


def unexplained(Z: Matrix, given: Array) -> tuple[Array, Array]:
    """Each gene's residuals as z-scores, and the share of its spread that they are."""
    Z, basis = dense(Z), _basis(given)
    residuals = basis @ (basis.T @ Z)
    np.subtract(Z, residuals, out=residuals)
    left = Moments.of(residuals).sd
    residuals /= np.where(left > _LEAST_SPREAD, left, np.inf)
    return residuals, left


def shortlist(Z: Matrix, candidates: Array, given: Array, y: Array, n_wanted: int) -> Array:
    """Residuals are dense, so of a large sparse matrix keep the genes whose residuals best mark each class."""
    count = max(_MAX_RESIDUALS // len(y), _LEAST_GENES, n_wanted)
    if not sparse.issparse(Z) or len(candidates) <= count:
        return candidates
    basis, moments = _basis(given), Moments.of(Z, y)
    explained = basis.T @ Z - np.outer(basis.sum(axis=0), moments.mean)
    class_means = moments.class_means - moments.mean - Moments.of(basis, y).class_means @ explained
    left = moments.total - (explained**2).sum(axis=0)
    marks = class_means**2 / np.where(left > _LEAST_SPREAD**2 * len(y), left, np.inf)
    return np.sort(candidates[largest(-rankdata(-marks[:, candidates], axis=1).min(axis=0), count)])


def _basis(given: Array) -> Array:
    return np.ascontiguousarray(orth(np.column_stack([np.ones(len(given)), given])))
