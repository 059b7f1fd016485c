"""Cross-validated scores of an RBF machine's settings, for tuners."""

import numpy as np

from biofs._kernels import svm as kernels
from biofs._matrix import Array
from biofs.scoring._batches import batches
from biofs.scoring._subsets import ROUNDING, fold_problem
from biofs.scoring._svm import SVM


class SettingScorer:
    """The mean accuracy over fixed folds of an RBF SVM, by its C and gamma.

    Parameters
    ----------
    fold_of
        Each sample's fold.
    balanced
        Weight the classes and score balanced accuracy.
    """

    def __init__(self, y: Array, fold_of: Array, *, balanced: bool = False) -> None:
        self._problem = fold_problem(y, fold_of, SVM(class_weight="balanced" if balanced else None), balanced)

    def __call__(self, distances: Array, settings: Array, floors: Array | None = None) -> Array:
        """Score rows of (log2 C, log2 gamma), given the samples' squared distances.

        For a score under its floor, some value under the floor is returned.
        """
        floors = np.full(len(settings), -np.inf) if floors is None else floors - ROUNDING
        costs, gammas = np.exp2(settings.T, order="C", dtype=np.float64)
        scores = np.empty(len(settings))
        for part in batches(len(settings), 50 * distances.size):
            scores[part] = kernels.score_settings(distances, costs[part], gammas[part], floors[part], self._problem)
        return scores.round(12)
