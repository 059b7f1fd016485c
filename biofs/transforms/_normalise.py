"""Bringing each sample, on its own, to the training samples' depth or brightness and to a log scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from biofs._kernels.csr import scale_rows
from biofs._matrix import (
    Array,
    Matrix,
    Moments,
    column_quantiles,
    dense_columns,
    has_gaps,
    largest,
    stored_values,
    take_columns,
)
from biofs.transforms._quantiles import N_LEVELS, learn_profile, map_to_profile
from biofs.transforms._scale import LOG_CEILING, WIDE, Samples

MIN_ANCHORS = 50
_MAX_ANCHORS = 1000
GENOME_WIDE = 1000
BLOCK_ROWS = 2000
_MARGIN = 1.25
_UNEVEN_LEVELS = 0.2
_SIGNAL_SHARE = 0.25


class _Comparison(NamedTuple):
    """Of each sample with the reference; NaN for one that has nothing to compare."""

    level: Array
    slope: Array
    scatter: Array


@dataclass(frozen=True, eq=False)
class Normalisation:
    """What was learnt about whole samples.

    A sample's *level* is its log2 depth or brightness relative to ``reference``, read from the anchor genes.
    Counts are divided by it. Arrays are mapped to the training quantiles: all of them if ``corrects_all``, and
    else only new ones outside ``level_range``.
    """

    scale: str
    softening: float
    """The value below which the log flattens out."""
    statistic: str
    """The level is read by the ``"median"`` of ratios, ``"total"`` for sparse counts, or ``"none"``."""
    reference: Array
    """Each anchor's mean in training, of log2 values for the median, of counts for the total."""
    profile: Array
    """For arrays, the quantiles of each anchor. Dim anchors follow those of ``reference``, and are here alone."""
    corrects_all: bool
    """Not for arrays that came normalised, nor where brightness differs so much by class that it is signal."""
    level_range: Array
    slope_range: Array
    """Of the training samples' regressions on the reference. Data on another scale fall far outside it."""
    scatter_limit: float
    """The most that a training sample strays from the reference."""
    whole_numbers: bool

    @classmethod
    def learn(cls, X: Matrix, scale: str, y: Array | None = None) -> tuple[Self, Array]:
        """Return the normalisation and its anchor columns. Without ``y``, arrays are taken as normalised."""
        rows = slice(None, None, -(-X.shape[0] // BLOCK_ROWS))
        typical = X[rows]
        brightness = _column_means(_without_gaps(typical))
        statistic, anchors, reference = _choose_anchors(typical, scale, brightness)
        softening = _softening(typical, scale, statistic)
        whole_numbers = scale == "counts" and bool(Samples.of(typical).whole.all())
        profile = np.zeros((0, N_LEVELS))
        if statistic == "median" and scale != "counts":
            anchors = np.concatenate([anchors, _dim_anchors(brightness, anchors)])
            profile = learn_profile(dense_columns(typical, anchors))
        no_range, is_counts = np.zeros(2), scale == "counts"
        learnt = cls(scale, softening, statistic, reference, profile, is_counts, no_range, no_range, 0.0, whole_numbers)
        if statistic == "median":
            compared = learnt._compare(typical, anchors)
            levels, slopes, scatters = map(_range, compared)
            learnt = replace(
                learnt,
                corrects_all=is_counts or (y is not None and _is_nuisance(compared.level, y[rows])),
                level_range=levels,
                slope_range=slopes,
                scatter_limit=float(scatters[1]),
            )
        return learnt, anchors

    def on_anchors(self, kept: Array) -> Self:
        profile = self.profile[kept[: len(self.profile)]]
        return replace(self, reference=self.reference[kept[: len(self.reference)]], profile=profile)

    def levels(self, X: Matrix, anchors: Array) -> Array:
        return np.nan_to_num(self._compare(X, anchors).level)

    def corrected(self, X: Matrix, columns: Array, anchors: Array) -> Array:
        """Some genes' values, corrected but on their own scale."""
        return self.correct(dense_columns(X, columns), X, anchors)

    def correct(self, values: Matrix, X: Matrix, anchors: Array) -> Matrix:
        """Correct ``values`` in place. They are columns of ``X``, or ``X`` itself."""
        if self.statistic == "none":
            return values
        levels = self.levels(X, anchors)
        if self.scale == "counts":
            factors = np.exp2(-levels).astype(values.dtype)
            if sparse.issparse(values):
                scale_rows(values.data, values.indptr, factors)
            else:
                values *= factors[:, None]
            return values
        low, high = self.level_range
        # Phased in, so that two nearly equal samples are never treated very differently.
        beyond = np.clip(np.maximum(levels - high, low - levels) / max((high - low) / 2, 1e-6), 0, 1)
        shares = np.ones(len(levels)) if self.corrects_all else beyond
        if shares.any():
            rows = np.split(values.data, values.indptr[1:-1]) if sparse.issparse(values) else values
            slopes = np.ones(len(levels)) if self.scale == "log" else np.exp2(-levels)
            map_to_profile(rows, dense_columns(X, anchors), self.profile, slopes, shares)
        return values

    def to_log(self, X: Matrix) -> Matrix:
        """Take logs in place. Counts and intensities keep their zeros, and so stay sparse."""
        if self.scale not in ("counts", "linear"):
            return X
        values = stored_values(X)
        values /= values.dtype.type(self.softening)
        if self.scale == "linear":
            np.arcsinh(values, out=values)
        else:
            np.log1p(np.maximum(values, 0, out=values), out=values)
        values /= values.dtype.type(np.log(2))
        return X

    def is_unfamiliar(self, X: Matrix, anchors: Array) -> bool:
        """Whether the typical sample strays from the reference, gene by gene, more than any in training did."""
        return bool(np.median(np.nan_to_num(self._compare(X, anchors).scatter)) > _MARGIN * self.scatter_limit)

    def foreign(self, X: Matrix, anchors: Array) -> Array:
        """Which samples cannot be on the training scale."""
        levels, slopes, _ = self._compare(X, anchors)
        foreign = np.isnan(levels)
        samples = Samples.of(X)
        if self.scale == "counts":
            foreign |= (samples.least < 0) | (self.whole_numbers & ~samples.whole)
        if self.statistic == "median":
            if self.scale == "log":
                foreign |= (samples.mean > LOG_CEILING) & (self.reference.max() < LOG_CEILING / 2)
                foreign |= (samples.least >= 0) & ((self.profile[:, 0] < 0).mean() > 0.5)  # trained on centred genes
            elif not self.whole_numbers:
                foreign |= (samples.greatest < LOG_CEILING) & (self.reference.max() > np.log2(4 * LOG_CEILING))
            low, high = self.slope_range
            slack = (high - low) / 2
            foreign |= ~(slopes >= low / _MARGIN - slack) | (slopes > high * _MARGIN + slack)
        return foreign

    def _compare(self, X: Matrix, anchors: Array) -> _Comparison:
        levels, slopes, scatters = np.zeros(X.shape[0]), np.ones(X.shape[0]), np.zeros(X.shape[0])
        anchors = anchors[: len(self.reference)]
        for start in range(0, X.shape[0], BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            if self.statistic == "total":
                levels[rows] = _total_levels(X[rows], anchors, self.reference)
            elif self.statistic == "median":
                logs = _logs(dense_columns(X[rows], anchors), self.scale)
                low, levels[rows], high = column_quantiles((logs - self.reference).T, [0.25, 0.5, 0.75])
                slopes[rows], scatters[rows] = _slopes(logs, self.reference), high - low
        return _Comparison(levels, slopes, scatters)


def _choose_anchors(X: Matrix, scale: str, brightness: Array) -> tuple[str, Array, Array]:
    """Anchors are spread evenly over the brighter half of the genes that nearly every sample shows."""
    nothing = "none", np.zeros(0, np.intp), np.zeros(0)
    if scale == "none" or X.shape[1] < (WIDE if scale == "counts" else GENOME_WIDE):
        return nothing
    is_shown = _without_gaps(X) != 0 if scale == "log" else X > 0
    shown = np.asarray(is_shown.sum(axis=0, dtype=np.int16)).ravel() / X.shape[0]
    steady = np.flatnonzero(shown >= 0.8)
    if len(steady) >= max(2 * MIN_ANCHORS, np.count_nonzero(shown) / 10):
        brighter = steady[largest(brightness[steady], len(steady) // 2)]
        anchors = brighter[:: -(-len(brighter) // _MAX_ANCHORS)]
        return "median", anchors, np.nanmean(_logs(dense_columns(X, anchors), scale), axis=0)
    if scale == "counts" and np.count_nonzero(shown) >= MIN_ANCHORS:
        return "total", np.flatnonzero(shown), brightness[shown > 0]
    return nothing


def _is_nuisance(levels: Array, y: Array) -> bool:
    """Whether the samples differ in brightness, and not mainly by class (omega squared)."""
    moments, n_classes = Moments.of(np.nan_to_num(levels)[:, None].copy(), y), len(np.unique(y))
    within = (moments.total[0] - moments.between[0]) / max(len(y) - n_classes, 1)
    by_class = moments.between[0] - (n_classes - 1) * within
    return bool(moments.sd[0] > _UNEVEN_LEVELS and by_class < _SIGNAL_SHARE * (moments.total[0] + within))


def _dim_anchors(brightness: Array, bright: Array) -> Array:
    """Spread evenly over the genes below the bright anchors."""
    dim = np.flatnonzero((brightness < brightness[bright].min()) & (brightness != 0))  # 0 may mean never measured
    return dim[np.argsort(brightness[dim], kind="stable")[:: max(-(-len(dim) // _MAX_ANCHORS), 1)]]


def _softening(X: Matrix, scale: str, statistic: str) -> float:
    if scale != "linear":
        return 8.0 if scale == "counts" and statistic != "total" else 1.0
    sizes = _column_means(abs(_without_gaps(X)))
    return 2 * float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def _column_means(X: Matrix) -> Array:
    return np.asarray(X.sum(axis=0, dtype=np.float64)).ravel() / X.shape[0]


def _without_gaps(X: Matrix) -> Matrix:
    if has_gaps(X):
        X = X.copy()
        np.nan_to_num(stored_values(X), copy=False)
    return X


def _logs(values: Array, scale: str) -> Array:
    return values if scale == "log" else np.log2(np.where(values > 0, values, np.nan))


def _total_levels(X: Matrix, anchors: Array, reference: Array) -> Array:
    counted, expected = np.bincount(anchors, minlength=X.shape[1]).astype(np.float64), reference.sum()
    if has_gaps(X):
        gaps = take_columns(X, anchors)
        stored_values(gaps)[...] = np.isnan(stored_values(gaps))
        expected = expected - gaps @ reference
    totals = _without_gaps(X) @ counted
    return np.log2(np.where(totals > 0, totals, np.nan) / expected)


def _slopes(logs: Array, reference: Array) -> Array:
    known = ~np.isnan(logs)
    logs, centred = np.where(known, logs, 0), reference - reference.mean()
    n, sum_x, sum_xx = (known @ np.column_stack([centred**0, centred, centred**2])).T
    spread = n * sum_xx - sum_x**2
    return (n * (logs @ centred) - sum_x * logs.sum(axis=1)) / np.where(spread > 0, spread, np.nan)


def _range(values: Array) -> Array:
    known = values[~np.isnan(values)]
    return np.array([known.min(), known.max()]) if len(known) else np.zeros(2)
