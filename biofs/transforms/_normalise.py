"""Bringing each sample, on its own, to the training samples' depth or brightness and to a log scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from biofs._kernels.csr import scale_rows
from biofs._matrix import Array, Matrix, column_quantiles, dense_columns, has_gaps, largest, stored_values, take_columns
from biofs.transforms._quantiles import N_LEVELS, learn_profile, map_to_profile
from biofs.transforms._scale import LOG_CEILING, WIDE, Samples

MIN_ANCHORS = 50
_MAX_ANCHORS = 1000
GENOME_WIDE = 1000
_BLOCK_ROWS = 2000
_MARGIN = 1.25


class _Comparison(NamedTuple):
    """Of each sample with the reference; NaN for one that has nothing to compare."""

    level: Array
    slope: Array
    scatter: Array


@dataclass(frozen=True, eq=False)
class Normalisation:
    """What was learnt about whole samples.

    A sample's *level* is its log2 depth or brightness relative to ``reference``, read from the anchor genes.
    Counts are always corrected for it. Arrays come normalised, and what is left of their level may be signal,
    so only those outside ``level_range`` are corrected, by mapping them to the training quantiles.
    """

    scale: str
    softening: float
    """The value below which the log flattens out."""
    statistic: str
    """How the level is read: ``"median"`` of ratios, ``"total"`` for sparse counts, or ``"none"``."""
    reference: Array
    """Each anchor's mean in training: of log2 values for the median, of counts for the total."""
    profile: Array
    """For arrays, the quantiles of each anchor. Dim anchors follow those of ``reference``, and are here alone."""
    level_range: Array
    slope_range: Array
    """Of the training samples' regressions on the reference. Data on another scale fall far outside it."""
    scatter_limit: float
    """The most that a training sample strays from the reference."""
    whole_numbers: bool

    @classmethod
    def learn(cls, X: Matrix, scale: str) -> tuple[Self, Array]:
        """Return the normalisation and its anchor columns."""
        typical = X[:: -(-X.shape[0] // _BLOCK_ROWS)]
        statistic, anchors, reference = _choose_anchors(typical, scale)
        softening = _softening(typical, scale, statistic)
        whole_numbers = scale == "counts" and bool(Samples.of(typical).whole.all())
        profile = np.zeros((0, N_LEVELS))
        if statistic == "median" and scale != "counts":
            anchors = np.concatenate([anchors, _dim_anchors(typical, anchors)])
            profile = learn_profile(dense_columns(typical, anchors))
        learnt = cls(scale, softening, statistic, reference, profile, np.zeros(2), np.zeros(2), 0.0, whole_numbers)
        if statistic == "median":
            levels, slopes, scatters = map(_range, learnt._compare(typical, anchors))
            learnt = replace(learnt, level_range=levels, slope_range=slopes, scatter_limit=float(scatters[1]))
        return learnt, anchors

    def on_anchors(self, kept: Array) -> Self:
        profile = self.profile[kept[: len(self.profile)]]
        return replace(self, reference=self.reference[kept[: len(self.reference)]], profile=profile)

    def corrections(self, X: Matrix, anchors: Array) -> Array:
        """By how much, in log2, each sample is too deep or too bright."""
        return np.nan_to_num(self._compare(X, anchors).level)

    def corrected_logs(self, X: Matrix, columns: Array, anchors: Array) -> Array:
        """Some genes of new samples."""
        values, levels = dense_columns(X, columns), self.corrections(X, anchors)
        if self.scale == "counts":
            return self.to_log(values, levels)
        low, high = self.level_range
        # Phased in, so that two nearly equal samples are never treated very differently.
        shares = np.clip(np.maximum(levels - high, low - levels) / max((high - low) / 2, 1e-6), 0, 1)
        logs, rows = self.to_log(values.copy()), np.flatnonzero(shares * levels)
        for row, own in zip(rows, dense_columns(X[rows], anchors), strict=True):
            mapped = map_to_profile(values[row], own, self.profile, 1 if self.scale == "log" else 2 ** -levels[row])
            logs[row] += shares[row] * (self.to_log(mapped[None])[0] - logs[row])
        return logs

    def to_log(self, X: Matrix, corrections: Array | None = None) -> Matrix:
        """Correct and take logs, in place. Counts and intensities keep their zeros, and so stay sparse."""
        if self.scale not in ("counts", "linear"):
            return X
        values, levels = stored_values(X), np.zeros(X.shape[0]) if corrections is None else corrections
        factors = (np.exp2(-levels) / self.softening).astype(X.dtype)
        if sparse.issparse(X):
            scale_rows(values, X.indptr, factors)
        else:
            values *= factors[:, None]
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
            elif not self.whole_numbers:
                foreign |= (samples.greatest < LOG_CEILING) & (self.reference.max() > np.log2(4 * LOG_CEILING))
            low, high = self.slope_range
            slack = (high - low) / 2
            foreign |= ~(slopes >= low / _MARGIN - slack) | (slopes > high * _MARGIN + slack)
        return foreign

    def _compare(self, X: Matrix, anchors: Array) -> _Comparison:
        levels, slopes, scatters = np.zeros(X.shape[0]), np.ones(X.shape[0]), np.zeros(X.shape[0])
        anchors = anchors[: len(self.reference)]
        for start in range(0, X.shape[0], _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            if self.statistic == "total":
                levels[rows] = _total_levels(X[rows], anchors, self.reference)
            elif self.statistic == "median":
                logs = _logs(dense_columns(X[rows], anchors), self.scale)
                low, levels[rows], high = column_quantiles((logs - self.reference).T, [0.25, 0.5, 0.75])
                slopes[rows], scatters[rows] = _slopes(logs, self.reference), high - low
        return _Comparison(levels, slopes, scatters)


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


def _dim_anchors(X: Matrix, bright: Array) -> Array:
    """Spread evenly over the genes below the bright anchors."""
    brightness = _column_means(_without_gaps(X))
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
