"""The matrix of an AnnData, checked, in memory, and with one column for each identifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from biofs._backed import is_on_disk, read_rows
from biofs._errors import BiofsError, listing
from biofs._matrix import Array, Matrix, append_means, stored_values, take_columns

_LARGEST_VALUE = 1e30
_EXACT_IN_FLOAT32 = 2**24
_MISSING_CALL = -127  # in one-byte genotypes


def require_anndata(adata: Any) -> None:
    if not isinstance(adata, AnnData):
        raise BiofsError(
            f"Expected an AnnData, but got a {type(adata).__name__}. For a samples x genes table, use "
            "anndata.AnnData(table); for a file, biofs.read(path)."
        )


@dataclass(frozen=True, eq=False)
class Expression:
    X: Matrix
    """It may be the caller's own matrix, so it is never written to."""
    genes: pd.Index
    column_of: Array
    """For each of the AnnData's variables, its column in ``X``."""

    @classmethod
    def of(cls, adata: AnnData, layer: str | None = None, rows: Array | None = None) -> "Expression":
        """All samples, or those at some increasing positions. Of a backed matrix, only these are kept in memory."""
        return cls.reader(adata, layer)(rows)

    @classmethod
    def reader(cls, adata: AnnData, layer: str | None) -> Callable[[Array | None], "Expression"]:
        """:meth:`of` as a function of the rows, to go through the samples a part at a time."""
        stored = _stored(adata, layer)
        if adata.var_names.isna().any():
            raise BiofsError("Some genes have no identifier. Drop them: adata[:, adata.var_names.notna()].")
        column_of, genes = pd.factorize(adata.var_names.astype(str))

        def read(rows: Array | None) -> "Expression":
            X = _read(stored, rows)
            _require_finite(X, adata.var_names)
            return cls(X if len(genes) == adata.n_vars else _average_repeats(X, column_of), genes, column_of)

        return read


def in_memory(adata: AnnData, layer: str | None) -> Matrix:
    return _read(_stored(adata, layer), None)


def _stored(adata: AnnData, layer: str | None) -> Any:
    layers = [name for name in adata.layers if name is not None]
    if layer is not None and layer not in layers:
        raise BiofsError(f"There is no layer {layer!r}. The layers are: {listing(layers)}.")
    X: Any = adata.X if layer is None else adata.layers[layer]
    if X is None:
        raise BiofsError(f"The AnnData has no .X. Set it, or name one of its layers ({listing(layers)}) as layer.")
    if 0 in adata.shape:
        raise BiofsError(f"The AnnData is empty: {adata.n_obs} samples x {adata.n_vars} genes. Check any filters.")
    if X.dtype.kind not in "biufO":
        raise BiofsError(f"The matrix holds {X.dtype} values, not real numbers. Convert it to floats.")
    return X


def _read(X: Any, rows: Array | None) -> Matrix:
    if is_on_disk(X):
        rows = np.arange(X.shape[0]) if rows is None else rows
        return read_rows(X, rows, _as_floats if hasattr(X, "format") else _dense_floats)
    if rows is not None and len(rows) < X.shape[0]:
        X = X[rows]
    if not sparse.issparse(X):
        return _dense_floats(X)
    rowwise = sparse.csr_array(X)
    X = sparse.csr_array((_as_floats(rowwise.data), rowwise.indices, rowwise.indptr), X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _dense_floats(values: Array) -> Array:
    floats = _as_floats(values)
    if values.dtype == np.int8:
        floats[floats == _MISSING_CALL] = np.nan
    return floats


def _as_floats(values: Array) -> Array:
    """In single precision where that loses nothing."""
    is_single = values.dtype.itemsize <= 4
    if values.dtype.kind in "iu":
        values = np.asarray(values)
        is_single = max(int(values.max(initial=0)), -int(values.min(initial=0))) <= _EXACT_IN_FLOAT32
    try:
        return np.ascontiguousarray(values, dtype=np.float32 if is_single else np.float64)
    except (TypeError, ValueError) as error:
        raise BiofsError(f"The matrix is not all numbers ({error}). Move text columns to .obs.") from error


def _require_finite(X: Matrix, genes: pd.Index) -> None:
    values = stored_values(X)
    extremes = np.fmin.reduce(values, None, initial=0), np.fmax.reduce(values, None, initial=0)
    if np.abs(extremes).max() > _LARGEST_VALUE:
        where = np.nonzero(np.abs(values) > _LARGEST_VALUE)
        columns = np.unique(X.indices[where] if sparse.issparse(X) else where[1])
        raise BiofsError(
            f"There are infinite or absurdly large values in {listing(genes[columns])}, as the log of 0 gives. "
            "Give the values from before the log, or set these to NaN to have them treated as missing."
        )


def _average_repeats(X: Matrix, column_of: Array) -> Matrix:
    _, kept, copies = np.unique(column_of, return_index=True, return_counts=True)
    members = np.split(np.argsort(column_of, kind="stable"), np.cumsum(copies)[:-1])
    repeated = np.flatnonzero(copies > 1)
    kept[repeated] = X.shape[1] + np.arange(len(repeated))
    merged = take_columns(append_means(X, [members[gene] for gene in repeated]), kept)
    return merged.sorted_indices() if sparse.issparse(merged) else merged


def symbols_of(var: pd.DataFrame) -> Array:
    """Each variable's symbol, or an empty string."""
    if "symbol" not in var:
        return np.full(len(var), "", dtype=object)
    return var["symbol"].astype("string").fillna("").to_numpy(dtype=object)
