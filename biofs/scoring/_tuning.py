"""Cross-validated scores of an RBF machine's settings, for tuners."""

import numpy as np

from biofs._interrupts import checkpoint, stop_flag
from biofs._kernels import svm_folds as kernels
from biofs._matrix import Array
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
        self._kernel = np.empty((len(y), len(y)), np.float32)

    def __call__(self, distances: Array, settings: Array, floors: Array | None = None) -> Array:
        """Score rows of (log2 C, log2 gamma), given the samples' squared distances.

        For a score under its floor, some value under the floor is returned.
        """
        floors = np.full(len(settings), -np.inf) if floors is None else floors - ROUNDING
        costs, gammas = np.exp2(settings.T, order="C", dtype=np.float64)
        scores = kernels.score_settings(distances, costs, gammas, floors, self._problem, self._kernel, stop_flag())
        checkpoint()
        return scores.round(12)
