"""Telling counts, linear intensities and log values apart."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from biofs._errors import BiofsError
from biofs._kernels.moments import describe_samples
from biofs._matrix import Array, Matrix, column_blocks, stored_values

SCALE_NAMES = {
    "counts": "counts",
    "linear": "linear intensities",
    "log": "log values",
    "none": "plain numbers, such as scores or genotypes",
}
"""What follows "taken as" in a message."""
SCALES = tuple(SCALE_NAMES)
LOG_CEILING = 50
"""No log of an expression value gets this high."""
WIDE = 100
"""Tables with fewer columns are taken for clinical tables or targeted assays."""
_SCORE_CEILING = 10
_COPY_NUMBER_CEILING = 4


class Samples(NamedTuple):
    least: Array
    greatest: Array
    mean: Array
    whole: Array

    @classmethod
    def of(cls, X: Matrix) -> "Samples":
        indptr = X.indptr.astype(np.int64) if sparse.issparse(X) else np.arange(len(X) + 1) * X.shape[1]
        return cls(*describe_samples(stored_values(X).ravel(), indptr, X.shape[1]))


def detect_scale(X: Matrix) -> str:
    """``"counts"``, ``"linear"``, ``"log"``, or ``"none"`` for small whole numbers such as scores and genotypes."""
    samples = Samples.of(X)
    measured = ~np.isnan(samples.mean)
    if not measured.any():
        raise BiofsError("Every value is missing. Check that the right matrix or layer was given.")
    least, greatest, mean, whole = (part[measured] for part in samples)
    wide, peak = X.shape[1] >= WIDE, np.median(greatest)
    if whole.all():
        if wide:
            mostly_zeros = np.median(mean) < 1 and greatest.max() > _COPY_NUMBER_CEILING
            large = greatest.max() > _SCORE_CEILING or mostly_zeros
        else:  # one column of ages does not make a table of scores into counts
            peaks = np.concatenate([np.nan_to_num(block).max(axis=0) for _, block in column_blocks(X)])
            large = np.median(peaks) > _SCORE_CEILING
        if not large:
            return "none"
        # Whole-number intensities are negative here and there, or were clipped to a floor.
        floor = least.min()
        if 0 <= floor <= 1 or (floor > 1 and np.mean(stored_values(X) == floor) < 0.01):
            return "counts"
    elif wide and least.min() == 0 and peak > LOG_CEILING and _is_mostly_whole(X[:10]):
        return "counts"  # estimated ones, as RSEM and Salmon give
    ratios = wide and least.min() > 0 and peak > 5 * np.median(mean)
    return "linear" if peak > LOG_CEILING or ratios else "log"


def _is_mostly_whole(X: Matrix) -> bool:
    values = stored_values(X)
    return bool(2 * np.count_nonzero(values[values > 0] % 1) < np.count_nonzero(values > 0))


def resolve_scale(X: Matrix, scale: str) -> str:
    if scale == "auto":
        return detect_scale(X)
    if scale not in SCALES:
        raise BiofsError(f"scale is {scale!r}. Use 'auto', 'counts', 'linear', 'log' or 'none'.")
    if scale == "counts" and np.fmin.reduce(stored_values(X), None, initial=0) < 0:
        raise BiofsError("scale is 'counts', but some values are negative. Give raw counts, or use scale='auto'.")
    return scale
