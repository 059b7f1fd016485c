"""Mapping an array's values onto the training arrays' distribution, over whichever anchors it has."""

import numpy as np

from biofs._matrix import Array, column_quantiles

N_LEVELS = 3


def learn_profile(anchor_values: Array) -> Array:
    """Anchors x a few quantiles. Pooled over any set of anchors, these stand for a training sample's values."""
    return np.ascontiguousarray(column_quantiles(anchor_values, list((np.arange(N_LEVELS) + 0.5) / N_LEVELS)).T)


def map_to_profile(values: Array, own_anchors: Array, profile: Array, slope_beyond: float) -> Array:
    """One sample's ``values``, by their rank among its anchors. Past the anchors' range the map goes on straight."""
    known = ~np.isnan(own_anchors)
    target = np.sort(profile[known], axis=None).reshape(-1, N_LEVELS).mean(axis=1)
    steps, first, ties = np.unique(np.sort(own_anchors[known]), return_index=True, return_counts=True)
    beyond = values - np.clip(values, steps[0], steps[-1])
    return np.interp(values, steps, np.add.reduceat(target, first) / ties) + slope_beyond * beyond
