"""Reading part of a matrix on disk a block at a time, so that memory holds little more than what is kept."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from biofs._interrupts import batches
from biofs._matrix import Array, Matrix

_OPERATIONS_PER_VALUE = 100  # which makes a block a million values


def is_on_disk(X: Any) -> bool:
    return not (isinstance(X, np.ndarray) or sparse.issparse(X))


def _is_by_column(X: Any) -> bool:
    return getattr(X, "format", None) == "csc"


def read_rows(X: Any, rows: Array, convert: Callable[[Array], Array]) -> Matrix:
    """Some increasing rows, dense or CSR. ``convert`` is applied to each block's values, and the widest type wins."""
    if hasattr(X, "format"):
        return _sparse_rows(X, rows, convert)
    kept = np.empty((len(rows), X.shape[1]), convert(np.asarray(X[:1])).dtype)
    for place, block in _row_blocks(X, rows, X.shape[1]):
        kept = _put(kept, place, convert(np.asarray(block)))
    return kept


def read_columns(X: Any, columns: Array) -> Any:
    """A few increasing columns of any matrix, as they are stored."""
    if not is_on_disk(X) or getattr(X, "format", None) != "csr":
        return X[:, columns]
    # anndata would load every row first.
    blocks = _row_blocks(X, np.arange(X.shape[0]), np.diff(X.group["indptr"]).mean())
    return sparse.vstack([block[:, columns] for _, block in blocks])


def _sparse_rows(X: Any, rows: Array, convert: Callable[[Array], Array]) -> Matrix:
    sizes = _row_sizes(X)[rows]
    index_type = np.int32 if max(sizes.sum(), *X.shape) < 2**31 else np.int64
    indptr = np.r_[0, np.cumsum(sizes)].astype(index_type)
    data, indices = np.empty(indptr[-1], convert(np.zeros(0, X.dtype)).dtype), np.empty(indptr[-1], index_type)
    if _is_by_column(X):
        free = indptr[:-1].copy()
        for part in _runs(X.shape[1], X.group["indptr"][-1] / X.shape[1]):
            block = X[:, part][rows].tocsr()
            added = np.diff(block.indptr)
            places = np.repeat(free - block.indptr[:-1], added) + np.arange(block.nnz)
            data, indices[places] = _put(data, places, convert(block.data)), block.indices + part.start
            free += added
    else:
        for part, block in _row_blocks(X, rows, X.group["indptr"][-1] / X.shape[0]):
            place = slice(indptr[part.start], indptr[part.stop])
            data, indices[place] = _put(data, place, convert(block.data)), block.indices
    kept = sparse.csr_array((data, indices, indptr), (len(rows), X.shape[1]))
    kept.sum_duplicates()
    return kept


def _row_sizes(X: Any) -> Array:
    if not _is_by_column(X):
        return np.diff(X.group["indptr"])
    sizes, indices = np.zeros(X.shape[0], np.int64), X.group["indices"]
    for part in _runs(X.group["indptr"][-1], 1):
        sizes += np.bincount(indices[part], minlength=len(sizes))
    return sizes


def _row_blocks(X: Any, rows: Array, values_each: float) -> Iterator[tuple[slice, Any]]:
    """Runs of ``rows``, and their values. A whole stretch is read, which is far quicker than row by row."""
    for part in _runs(X.shape[0], values_each):
        first, end = np.searchsorted(rows, [part.start, part.stop])
        if end > first:
            wanted = rows[first:end]
            block = X[int(wanted[0]) : int(wanted[-1]) + 1]
            yield slice(first, end), block if block.shape[0] == len(wanted) else block[wanted - wanted[0]]


def _runs(count: int, values_each: float) -> Iterator[slice]:
    return batches(count, _OPERATIONS_PER_VALUE * max(values_each, 1))


def _put(target: Array, place: Any, values: Array) -> Array:
    target = target.astype(np.promote_types(target.dtype, values.dtype), copy=False)
    target[place] = values
    return target
