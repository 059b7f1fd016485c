"""Making probabilities as sure as held-out samples bear out."""

import numpy as np

from biofs._matrix import Array
from biofs.scoring._folds import balanced_weights, thinned

_SHARPNESSES = np.geomspace(1 / 32, 16, 37)
_MAX_ROWS = 5000


def best_sharpness(scores: Array, y: Array) -> float:
    """The factor on held-out class scores that minimises their log loss, all classes counting equally.

    The targets are softened as Platt does, so that a faultless run on a few samples does not claim certainty.
    """
    sizes, n_classes = np.bincount(y), scores.shape[1]
    rows = thinned(np.arange(len(y)), y, _MAX_ROWS)
    weights, doubt = balanced_weights(y[rows]), 1 / (sizes[y[rows]] + 2)
    scores = scores[rows] - scores[rows].max(axis=1, keepdims=True)
    own = scores[np.arange(len(rows)), y[rows]]
    expected = (1 - doubt) * own + doubt * (scores.sum(axis=1) - own) / (n_classes - 1)
    normalisers = np.log(np.exp(_SHARPNESSES[:, None, None] * scores.T).sum(axis=1))
    return float(_SHARPNESSES[(normalisers @ weights - _SHARPNESSES * (expected @ weights)).argmin()])
