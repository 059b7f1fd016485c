"""Outliers and gaps in training data. Nothing here sees the labels."""

import numpy as np
from scipy import sparse

from biofs._kernels.neighbours import fill_from_neighbours
from biofs._matrix import (
    Array,
    Matrix,
    column_blocks,
    column_quantiles,
    dense_columns,
    has_gaps,
    map_columns,
    stored_values,
)

_N_NEIGHBOURS = 3
_BLOCK_CELLS = 10_000_000


def blank_outliers(X: Matrix) -> Matrix:
    """Tukey's rule. Genes whose quartiles coincide are left alone."""

    def blank(block: Array) -> Array:
        first, third = column_quantiles(block, [0.25, 0.75])
        reach = np.where(third > first, 1.5 * (third - first), np.inf)
        return np.where((first - reach > block) | (third + reach < block), np.nan, block)

    return map_columns(blank, X)


def fill_by_neighbours(X: Matrix) -> Matrix:
    """``KNNImputer(n_neighbors=3)`` without its Python loop over the genes."""
    nearest = np.argsort(_mean_squared_differences(X), axis=1, kind="stable")
    return map_columns(lambda block: fill_from_neighbours(np.ascontiguousarray(block), nearest, _N_NEIGHBOURS), X)


def _mean_squared_differences(X: Matrix) -> Array:
    """Over the genes that both samples have. scikit-learn counts those without BLAS, which takes ten times as long."""
    halves, shared = np.zeros((2, X.shape[0], X.shape[0]))
    for _, block in column_blocks(X):
        given = ~np.isnan(block)
        values, marks = np.where(given, block, np.float64(0)), given.astype(np.float32)
        halves += values**2 @ given.T.astype(np.float64)
        halves -= values @ values.T
        shared += marks @ marks.T
    return np.maximum(halves + halves.T, 0) / np.where(shared > 0, shared, np.nan)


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
