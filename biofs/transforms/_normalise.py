"""Bringing each sample, on its own, to the training samples' depth or brightness and to a log scale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from biofs._matrix import Array, Matrix, column_quantiles, dense_columns, largest, stored_values, take_columns
from biofs.transforms._scale import LOG_CEILING, WIDE, Samples

MIN_ANCHORS = 50
_MAX_ANCHORS = 1000
GENOME_WIDE = 1000
_BLOCK_ROWS = 2000
_SLOPE_MARGIN = 1.25


@dataclass(frozen=True, eq=False)
class Normalisation:
    """What was learnt about whole samples.

    A sample's *level* is its log2 depth or brightness relative to ``reference``, read from the anchor genes.
    Counts are always corrected for it. Arrays come normalised, and what is left of their level may be signal,
    so they are corrected only when they lie outside ``level_range``.
    """

    scale: str
    softening: float
    """The value below which the log flattens out."""
    statistic: str
    """How the level is read: ``"median"`` of ratios, ``"total"`` for sparse counts, or ``"none"``."""
    reference: Array
    """Each anchor's mean in training: of log2 values for the median, of counts for the total."""
    level_range: Array
    slope_range: Array
    """Of the training samples' regressions on the reference. Data on another scale fall far outside it."""
    whole_numbers: bool

    @classmethod
    def learn(cls, X: Matrix, scale: str) -> tuple[Self, Array]:
        """Return the normalisation and its anchor columns."""
        typical = X[:: -(-X.shape[0] // _BLOCK_ROWS)]
        statistic, anchors, reference = _choose_anchors(typical, scale)
        softening = _softening(typical, scale, statistic)
        whole_numbers = scale == "counts" and bool(Samples.of(typical).whole.all())
        learnt = cls(scale, softening, statistic, reference, np.zeros(2), np.zeros(2), whole_numbers)
        if statistic == "median":
            levels, slopes = learnt._compare(typical, anchors)
            learnt = replace(learnt, level_range=_range(levels), slope_range=_range(slopes))
        return learnt, anchors

    def on_anchors(self, kept: Array) -> Self:
        return replace(self, reference=self.reference[kept])

    def corrections(self, X: Matrix, anchors: Array) -> Array:
        """By how much, in log2, each sample is too deep or too bright."""
        levels = np.nan_to_num(self._compare(X, anchors)[0])
        if self.scale == "counts":
            return levels
        low, high = self.level_range
        outside = np.maximum(levels - high, low - levels)
        # Phased in, so that two nearly equal samples are never treated very differently.
        return levels * np.clip(outside / max((high - low) / 2, 1e-6), 0, 1)

    def to_log(self, X: Matrix, corrections: Array | None = None) -> Matrix:
        """A corrected, log-scale copy. Counts and intensities keep their zeros, and so stay sparse."""
        logged = X.copy()
        values = stored_values(logged)
        by_sample = np.zeros(X.shape[0]) if corrections is None else corrections
        if self.scale in ("counts", "linear"):
            values *= _spread_over_rows(np.exp2(-by_sample) / self.softening, X)
            if self.scale == "linear":
                np.arcsinh(values, out=values)
            else:
                np.log1p(np.maximum(values, 0, out=values), out=values)
            values /= np.log(2)
        elif corrections is not None:
            values -= _spread_over_rows(corrections, X)
        return logged

    def foreign(self, X: Matrix, anchors: Array) -> Array:
        """Which samples cannot be on the training scale."""
        levels, slopes = self._compare(X, anchors)
        foreign = np.isnan(levels)
        samples = Samples.of(X)
        if self.scale == "counts":
            foreign |= (samples.least < 0) | (self.whole_numbers & ~samples.whole)
        if self.statistic == "median":
            if self.scale == "log":
                foreign |= (samples.mean > LOG_CEILING) & (self.reference.max() < LOG_CEILING / 2)
            elif not self.whole_numbers:
                foreign |= (samples.greatest < LOG_CEILING) & (self.reference.max() > np.log2(4 * LOG_CEILING))
            low, high = self.slope_range
            slack = (high - low) / 2
            foreign |= ~(slopes >= low / _SLOPE_MARGIN - slack) | (slopes > high * _SLOPE_MARGIN + slack)
        return foreign

    def _compare(self, X: Matrix, anchors: Array) -> tuple[Array, Array]:
        """Each sample's level and slope; NaN if it has nothing to read them from."""
        levels, slopes = np.zeros(X.shape[0]), np.ones(X.shape[0])
        if self.statistic == "none":
            return levels, slopes
        for start in range(0, X.shape[0], _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            if self.statistic == "total":
                levels[rows] = _total_levels(take_columns(X[rows], anchors), self.reference)
            else:
                logs = _logs(dense_columns(X[rows], anchors), self.scale)
                levels[rows] = column_quantiles((logs - self.reference).T, [0.5])[0]
                slopes[rows] = _slopes(logs, self.reference)
        return levels, slopes


def _choose_anchors(X: Matrix, scale: str) -> tuple[str, Array, Array]:
    """Anchors are spread evenly over the brighter half of the genes that nearly every sample shows."""
    nothing = "none", np.zeros(0, np.intp), np.zeros(0)
    if scale == "none" or X.shape[1] < (WIDE if scale == "counts" else GENOME_WIDE):
        return nothing
    filled = _without_gaps(X)
    shown = _column_means(filled != 0 if scale == "log" else filled > 0)
    brightness, steady = _column_means(filled), np.flatnonzero(shown >= 0.8)
    if len(steady) >= max(2 * MIN_ANCHORS, np.count_nonzero(shown) / 10):
        brighter = steady[largest(brightness[steady], len(steady) // 2)]
        anchors = brighter[:: -(-len(brighter) // _MAX_ANCHORS)]
        return "median", anchors, np.nanmean(_logs(dense_columns(X, anchors), scale), axis=0)
    if scale == "counts" and np.count_nonzero(shown) >= MIN_ANCHORS:
        return "total", np.flatnonzero(shown), brightness[shown > 0]
    return nothing


def _softening(X: Matrix, scale: str, statistic: str) -> float:
    if scale != "linear":
        return 8.0 if scale == "counts" and statistic != "total" else 1.0
    sizes = _column_means(abs(_without_gaps(X)))
    return 2 * float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def _column_means(X: Matrix) -> Array:
    return np.asarray(X.sum(axis=0, dtype=np.float64)).ravel() / X.shape[0]


def _without_gaps(X: Matrix) -> Matrix:
    if np.isnan(stored_values(X)).any():
        X = X.copy()
        np.nan_to_num(stored_values(X), copy=False)
    return X


def _spread_over_rows(by_sample: Array, X: Matrix) -> Array:
    by_sample = by_sample.astype(X.dtype)
    return np.repeat(by_sample, np.diff(X.indptr)) if sparse.issparse(X) else by_sample[:, None]


def _logs(values: Array, scale: str) -> Array:
    return values if scale == "log" else np.log2(np.where(values > 0, values, np.nan))


def _total_levels(X: Matrix, reference: Array) -> Array:
    gaps = X.copy()
    stored_values(gaps)[...] = np.isnan(stored_values(X))
    totals = _without_gaps(X) @ np.ones(len(reference))
    return np.log2(np.where(totals > 0, totals, np.nan) / (reference.sum() - gaps @ reference))


def _slopes(logs: Array, reference: Array) -> Array:
    known = ~np.isnan(logs)
    logs, centred = np.where(known, logs, 0), reference - reference.mean()
    n, sum_x, sum_xx = (known @ np.column_stack([centred**0, centred, centred**2])).T
    spread = n * sum_xx - sum_x**2
    return (n * (logs @ centred) - sum_x * logs.sum(axis=1)) / np.where(spread > 0, spread, np.nan)


def _range(values: Array) -> Array:
    known = values[~np.isnan(values)]
    return np.array([known.min(), known.max()]) if len(known) else np.zeros(2)
