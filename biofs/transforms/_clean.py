"""Outliers and gaps in training data. Nothing here sees the labels."""

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import nan_euclidean_distances

from biofs._kernels.neighbours import fill_from_neighbours
from biofs._matrix import Array, Matrix, column_quantiles, dense_columns, has_gaps, require_pairwise_size, stored_values

_N_NEIGHBOURS = 3
_BLOCK_CELLS = 10_000_000


def blank_outliers(X: Array) -> None:
    """Tukey's rule, in place. Genes whose quartiles coincide are left alone."""
    first, third = column_quantiles(X, [0.25, 0.75])
    reach = np.where(third > first, 1.5 * (third - first), np.inf)
    X[(first - reach > X) | (third + reach < X)] = np.nan


def fill_by_neighbours(X: Array) -> Array:
    """``KNNImputer(n_neighbors=3)`` without its Python loop over the genes."""
    require_pairwise_size(len(X), "Filling gaps from neighbours")
    nearest = np.argsort(nan_euclidean_distances(X.astype(np.float64)), axis=1, kind="stable")
    return fill_from_neighbours(X, nearest, _N_NEIGHBOURS)


def fill_by_medians(X: Matrix) -> None:
    """In place. A gene without any value becomes 0."""
    if not has_gaps(X):
        return
    values = stored_values(X)
    gaps = np.nonzero(np.isnan(values))
    columns, column_of_gap = np.unique(X.indices[gaps] if sparse.issparse(X) else gaps[1], return_inverse=True)
    blocks = np.array_split(columns, -(-len(columns) * X.shape[0] // _BLOCK_CELLS))
    medians = np.concatenate([column_quantiles(dense_columns(X, block), [0.5])[0] for block in blocks])
    values[gaps] = np.nan_to_num(medians)[column_of_gap]
