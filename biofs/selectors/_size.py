"""How many of a ranking's genes to keep."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from biofs._matrix import Array
from biofs.scoring import Classifier
from biofs.scoring._folds import balanced_weights

_SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30)
_TOLERANCE = 0.01


def candidate_sizes(n_genes: int) -> list[int]:
    return sorted({min(size, n_genes) for size in _SIZES})


def size_losses(ranked: Array, y: Array, train: Array, test: Array, sizes: list[int], classifier: Classifier) -> Array:
    """Test samples x sizes: the Brier score, from 0 to 1, which is steadier than a count of errors."""
    known, labels, unseen = ranked[train], y[train], ranked[test]
    scores = [classifier.fit(known[:, :size], labels).class_scores(unseen[:, :size]) for size in sizes]
    error = softmax(np.stack(scores, axis=1), axis=2)
    error[np.arange(len(test)), :, y[test]] -= 1
    return (error**2).sum(axis=2) / 2


def choose_size(sizes: list[int], losses: Array, y: Array) -> tuple[int, pd.DataFrame]:
    """The smallest size that is about as good as the best, and the curve that it was read from."""
    curve = balanced_weights(y) @ losses / len(y)
    size = sizes[np.argmax(curve <= curve.min() + _TOLERANCE)]
    return size, pd.DataFrame({"n_genes": sizes, "brier": curve})
