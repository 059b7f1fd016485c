"""How many of a ranking's genes to keep."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from biofs._matrix import Array
from biofs.scoring._calibration import best_sharpness
from biofs.scoring._folds import balanced_weights

SIZES = (1, 2, 3, 5, 7, 10, 15, 20, 30)
_TOLERANCE = 0.02
_YARDSTICK_SIZE = 10


def candidate_sizes(n_genes: int) -> list[int]:
    return sorted({min(size, n_genes) for size in SIZES})


def choose_size(sizes: list[int], scores: Array, y: Array) -> tuple[int, pd.DataFrame]:
    """The position of the smallest size that is shown to be about as good as the best, and the curve.

    ``scores`` is sizes x samples x classes. They are judged by the Brier score, from 0 to 1, after calibration:
    it is steadier than a count of errors. A size must come within the tolerance by two standard errors, and
    of a panel that is not tiny, since a lone gene can top a flat curve by luck.
    """
    error = softmax(scores * np.array([best_sharpness(at_size, y) for at_size in scores])[:, None, None], axis=2)
    error[:, np.arange(len(y)), y] -= 1
    losses = (error**2).sum(axis=2) / 2 * balanced_weights(y)
    curve = losses.mean(axis=1)
    excess = losses - losses[np.where(np.array(sizes) >= min(_YARDSTICK_SIZE, sizes[-1]), curve, np.inf).argmin()]
    at_worst = excess.mean(axis=1) + 2 * excess.std(axis=1) / np.sqrt(len(y))
    return int(np.argmax(at_worst <= _TOLERANCE)), pd.DataFrame({"n_genes": sizes, "brier": curve})
