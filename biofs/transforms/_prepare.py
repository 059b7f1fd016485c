"""The whole preparation: normalise, take logs, clean, fill gaps, standardise."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from biofs._kernels.csr import divide_columns, renumber_columns
from biofs._matrix import (
    Array,
    Matrix,
    Moments,
    column_quantiles,
    column_range,
    dense_columns,
    require_pairwise_size,
    take_columns,
)
from biofs.transforms._clean import blank_outliers, fill_by_medians, fill_by_neighbours
from biofs.transforms._normalise import Normalisation
from biofs.transforms._scale import resolve_scale


@dataclass(frozen=True, eq=False)
class Preparation:
    """The frozen preparation of some genes. The per-gene figures are on the log scale."""

    normalisation: Normalisation
    mean: Array
    sd: Array
    median: Array

    def apply(self, X: Matrix, columns: Array, anchors: Array) -> Array:
        """z-scores of new samples, given where in ``X`` the genes and the anchors are."""
        logs = self.normalisation.to_log(self.normalisation.corrected(X, columns, anchors))
        np.copyto(logs, self.median, where=np.isnan(logs))
        logs -= self.mean
        logs /= self.sd
        return logs


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training samples after preparation."""

    Z: Matrix
    """z-scores. A sparse matrix is scaled but not centred, and so stays sparse."""
    columns: Array
    """Where its genes were in the measured matrix."""
    varying: Array
    anchors: Array
    """Columns of the measured matrix."""
    normalisation: Normalisation
    mean: Array
    sd: Array

    def zscores(self, columns: Array) -> Array:
        values = dense_columns(self.Z, columns)
        return values - self.mean[columns] / self.sd[columns] if sparse.issparse(self.Z) else values

    def rows(self, rows: Array) -> "Prepared":
        return self if len(rows) == self.Z.shape[0] else replace(self, Z=self.Z[rows])

    def apply(self, X: Matrix, genes: Array) -> Array:
        """z-scores of some genes for other samples of the measured matrix."""
        return self.freeze(genes).apply(X, self.columns[genes], self.anchors)

    def narrow(self, genes: Array) -> "Prepared":
        """Keep these genes, in this order. A sparse matrix is reused, which spoils this object."""
        Z = self.Z
        if sparse.issparse(Z):
            new_column = np.full(Z.shape[1], -1)
            new_column[genes] = np.arange(len(genes))
            renumber_columns(Z.data, Z.indices, Z.indptr, new_column)
            Z = sparse.csr_array(
                (Z.data[: Z.indptr[-1]], Z.indices[: Z.indptr[-1]], Z.indptr), (Z.shape[0], len(genes))
            )
        else:
            Z = take_columns(Z, genes)
        per_gene = {name: getattr(self, name)[genes] for name in ("columns", "varying", "mean", "sd")}
        return replace(self, Z=Z, **per_gene)

    def freeze(self, columns: Array) -> Preparation:
        mean, sd = self.mean[columns], self.sd[columns]
        return Preparation(self.normalisation, mean, sd, mean + sd * column_quantiles(self.zscores(columns), [0.5])[0])


def prepare(
    X: Matrix, scale: str = "auto", y: Array | None = None, *, clean: bool = False, overwrite: bool = False
) -> Prepared:
    """Learn the preparation from ``X``, and apply it."""
    normalisation, anchors = Normalisation.learn(X, resolve_scale(X, scale), y)
    Z, flat = X if overwrite else X.copy(), None
    if normalisation.corrects_all:
        # Quantile mapping would lend a constant gene the differences between the arrays.
        flat = None if normalisation.scale == "counts" else np.equal(*column_range(X))
        normalisation.correct(Z, Z, anchors)
    normalisation.to_log(Z)
    if clean:
        require_pairwise_size(Z.shape[0], "Filling gaps from neighbours")
        Z = blank_outliers(Z)
        Z = fill_by_neighbours(Z)
    else:
        fill_by_medians(Z)
    moments = Moments.of(Z)
    varying = moments.sd > 0 if flat is None else (moments.sd > 0) & ~flat
    sd = np.where(varying, moments.sd, 1)
    if sparse.issparse(Z):
        divide_columns(Z.data, Z.indices, sd.astype(Z.dtype))
    else:
        Z -= moments.mean.astype(Z.dtype)
        Z /= sd.astype(Z.dtype)
    return Prepared(Z, np.arange(len(sd)), varying, anchors, normalisation, moments.mean, sd)
