"""The matrix of an AnnData, checked, in memory, and with one column for each identifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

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
        X = in_memory(adata, layer)
        if rows is not None and len(rows) < adata.n_obs:
            X = X[rows]
        _require_finite(X, adata.var_names)
        if adata.var_names.isna().any():
            raise BiofsError("Some genes have no identifier. Drop them: adata[:, adata.var_names.notna()].")
        column_of, genes = pd.factorize(adata.var_names.astype(str))
        return cls(X if len(genes) == adata.n_vars else _average_repeats(X, column_of), genes, column_of)


def in_memory(adata: AnnData, layer: str | None) -> Matrix:
    layers = [name for name in adata.layers if name is not None]
    if layer is not None and layer not in layers:
        raise BiofsError(f"There is no layer {layer!r}. The layers are: {listing(layers)}.")
    X: Any = adata.X if layer is None else adata.layers[layer]
    if X is None:
        raise BiofsError(f"The AnnData has no .X. Set it, or name one of its layers ({listing(layers)}) as layer.")
    if 0 in adata.shape:
        raise BiofsError(f"The AnnData is empty: {adata.n_obs} samples x {adata.n_vars} genes. Check any filters.")
    X = X.to_memory() if hasattr(X, "to_memory") else X
    if X.dtype.kind not in "biufO":
        raise BiofsError(f"The matrix holds {X.dtype} values, not real numbers. Convert it to floats.")
    dtype: Any = np.float32 if X.dtype.itemsize <= 4 else np.float64
    if X.dtype.kind in "iu":
        X = X if sparse.issparse(X) else np.asarray(X)
        dtype = np.float32 if stored_values(X).max(initial=0) <= _EXACT_IN_FLOAT32 else np.float64
    if X.dtype == np.int8 and not sparse.issparse(X):
        calls = np.ascontiguousarray(X, dtype=dtype)
        return np.where(calls == _MISSING_CALL, np.float32("nan"), calls)
    if not sparse.issparse(X):
        try:
            return np.ascontiguousarray(X, dtype=dtype)
        except (TypeError, ValueError) as error:
            raise BiofsError(f"The matrix is not all numbers ({error}). Move text columns to .obs.") from error
    X = sparse.csr_array(X, dtype=dtype)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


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
