"""Columns that were read as samples, but look like a statistic under a name that biofs does not know."""

import numpy as np

from biofs._errors import listing, warn
from biofs._kernels.fields import WHOLE
from biofs._matrix import Array

_PEEKED_FEATURES, _FEWEST_FEATURES = 200, 20
_USUAL_PER_ODD = 3
_LEAST_GAP, _GAP_BY_CHANCE = 0.2, 2.0
"""A gap in a share of ``n`` features counts from the first, and from the second over the root of ``n``."""


def doubt_odd_samples(X: Array, names: Array, kinds: Array, source: str) -> None:
    """Warn if a few samples are unlike all the others. ``kinds`` counts each one's fields by kind."""
    n_numbers = kinds[WHOLE:].sum(axis=0)
    whole, odd = kinds[WHOLE] == n_numbers, kinds[WHOLE] < n_numbers / 2
    if whole.sum() >= _USUAL_PER_ODD * odd.sum():
        usual, fault = whole, "holds fractions"
    else:
        odd = _unlike_the_rest(X[:, :: max(X.shape[1] // _PEEKED_FEATURES, 1)])
        usual, fault = ~odd, "has values of another range or pattern"
    if 0 < _USUAL_PER_ODD * odd.sum() <= usual.sum():
        warn(
            f"{source}: unlike the other samples, {listing(names[odd])} {fault}. "
            "If it is no sample, name it in annotations=NAMES."
        )


def _unlike_the_rest(X: Array) -> Array:
    given = np.isfinite(X)
    ordered = np.sort(np.where(given, X, np.nan), axis=0)
    profile = ordered[given.sum(axis=0) // 2, np.arange(X.shape[1])]
    varying = np.fmax.reduce(ordered) > ordered[0]
    # A missing value takes the feature's middle one, which counts against no sample.
    X, profile = np.where(given, X, profile)[:, varying], profile[varying]
    n = len(profile)
    if n < _FEWEST_FEATURES:
        return np.zeros(len(X), bool)
    deciles = np.sort(X)[:, np.arange(1, 10) * n // 10]
    shares = np.array([(decile >= X).mean(axis=1) for decile in np.median(deciles, axis=0)])
    other_range = np.abs(shares - np.median(shares, axis=1, keepdims=True)).max(axis=0)  # as Kolmogorov and Smirnov
    other_pattern = ((deciles[:, [4]] < X) != (profile > np.median(profile))).mean(axis=1)
    gap = max(_LEAST_GAP, _GAP_BY_CHANCE / np.sqrt(n))
    return _beyond_gap(other_range, 1.5 * gap) | _beyond_gap(other_pattern, gap)


def _beyond_gap(distances: Array, gap: float) -> Array:
    """Dim or unusual samples trail off from the rest, whereas a statistic stands apart."""
    upper = np.sort(distances)[len(distances) // 2 :]
    return distances > upper[:-1][np.diff(upper) > gap].min(initial=np.inf)
