"""Mapping an array's values onto the training arrays' distribution, over whichever anchors it has."""

from collections.abc import Iterable

import numpy as np

from biofs._matrix import Array, column_quantiles

N_LEVELS = 3
_MAX_KNOTS = 128


def learn_profile(anchor_values: Array) -> Array:
    """Anchors x a few quantiles. Pooled over any set of anchors, these stand for a training sample's values."""
    return np.ascontiguousarray(column_quantiles(anchor_values, list((np.arange(N_LEVELS) + 0.5) / N_LEVELS)).T)


def map_to_profile(rows: Iterable[Array], anchor_values: Array, profile: Array, slopes: Array, shares: Array) -> None:
    """Move each row, in place and by its share of the way, to where its rank among its own anchors points.

    Past the anchors' range the map goes on at the row's slope. Zeros stay, as they may mean "not detected".
    """
    whole = _target(profile)
    for values, own, slope, share in zip(rows, anchor_values, slopes, shares, strict=True):
        known = ~np.isnan(own)
        if not share or not known.any():
            continue
        target = whole if known.all() else _target(profile[known])
        ranks = np.linspace(0, len(target) - 1, _MAX_KNOTS).round().astype(np.intp)
        knots, first, ties = np.unique(np.sort(own[known])[ranks], return_index=True, return_counts=True)
        heights = np.add.reduceat(target[ranks], first) / ties
        below, above = np.minimum(values - knots[0], 0), np.maximum(values - knots[-1], 0)
        mapped = np.interp(values, knots, heights) + slope * (below + above)
        values += share * (values != 0) * (mapped - values)


def _target(profile: Array) -> Array:
    return np.sort(profile, axis=None).reshape(-1, N_LEVELS).mean(axis=1)
