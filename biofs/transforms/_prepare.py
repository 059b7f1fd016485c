"""The whole preparation: normalise, take logs, clean, fill gaps, standardise."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from biofs._matrix import Array, Matrix, Moments, dense, dense_columns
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
        corrections = self.normalisation.corrections(X, anchors)
        logs = self.normalisation.to_log(dense_columns(X, columns), corrections)
        return (np.where(np.isnan(logs), self.median, logs) - self.mean) / self.sd


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training samples after preparation."""

    Z: Matrix
    """z-scores. A sparse matrix is scaled but not centred, and so stays sparse."""
    varying: Array
    anchors: Array
    normalisation: Normalisation
    mean: Array
    sd: Array

    def zscores(self, columns: Array) -> Array:
        values = dense_columns(self.Z, columns)
        return values - self.mean[columns] / self.sd[columns] if sparse.issparse(self.Z) else values

    def freeze(self, columns: Array) -> Preparation:
        mean, sd = self.mean[columns], self.sd[columns]
        return Preparation(self.normalisation, mean, sd, mean + sd * np.median(self.zscores(columns), axis=0))


def prepare(X: Matrix, scale: str = "auto", *, clean: bool = False) -> Prepared:
    """Learn the preparation from ``X``, which is left as it is, and apply it."""
    normalisation, anchors = Normalisation.learn(X, resolve_scale(X, scale))
    # Arrays are corrected only outside the training range, and so never in training.
    corrections = normalisation.corrections(X, anchors) if normalisation.scale == "counts" else None
    Z = normalisation.to_log(X, corrections)
    if clean:
        Z = dense(Z)
        blank_outliers(Z)
        Z = fill_by_neighbours(Z)
    else:
        fill_by_medians(Z)
    moments = Moments.of(Z)
    varying = moments.sd > 0
    sd = np.where(varying, moments.sd, 1)
    if sparse.issparse(Z):
        Z.data /= sd.astype(Z.dtype)[Z.indices]
    else:
        Z -= moments.mean.astype(Z.dtype)
        Z /= sd.astype(Z.dtype)
    return Prepared(Z, varying, anchors, normalisation, moments.mean, sd)
