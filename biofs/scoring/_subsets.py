"""Cross-validated SVM scores of gene subsets, for wrapper searches."""

import numpy as np

from biofs._interrupts import checkpoint, stop_flag
from biofs._kernels import svm_folds as kernels
from biofs._matrix import Array
from biofs.scoring._folds import splits_of
from biofs.scoring._svm import SVM, class_pairs

ROUNDING = 1e-9


def fold_problem(y: Array, fold_of: Array, svm: SVM, balanced: bool) -> kernels.Problem:
    """All that the compiled cross-validation needs besides a kernel matrix."""
    splits = splits_of(fold_of)
    problems = [svm.problem(y, train) for train, _ in splits]
    credit, renumbered = np.zeros(len(y)), np.full(len(y), -1)
    for fold, (_, test) in enumerate(splits):
        sizes = np.bincount(y[test])
        share = 1 / (np.count_nonzero(sizes) * sizes[y[test]]) if balanced else 1 / len(test)
        credit[test], renumbered[test] = share / len(splits), fold
    signs, low, high = (np.stack(part) for part in zip(*problems, strict=True))
    return y, renumbered, credit, class_pairs(y.max() + 1), signs[0], low, high, svm.tol


class SubsetScorer:
    """The mean accuracy over fixed folds of an SVM on subsets of the columns of ``X``, cached by subset.

    Parameters
    ----------
    fold_of
        Each sample's fold.
    balanced
        Score balanced accuracy instead.
    """

    def __init__(self, X: Array, y: Array, fold_of: Array, svm: SVM, *, balanced: bool = False) -> None:
        self._svm = svm
        self._genes = np.ascontiguousarray(X.T - X.mean(axis=0)[:, None], dtype=np.float32)
        self._kernel = np.empty((len(y), len(y)), np.float32)
        self._problem = fold_problem(y, fold_of, svm, balanced)
        self._cache: dict[bytes, tuple[float, bool]] = {}

    @property
    def n_subsets(self) -> int:
        """How many distinct subsets have been scored."""
        return len(self._cache)

    def __call__(self, subsets: Array, floors: Array | None = None) -> Array:
        """Score the rows of a boolean subsets x genes array. None may be empty.

        Where a score is under its floor, the remaining folds are skipped and some value under the floor is
        returned: a search need not know by how much a trial lost.
        """
        floors = np.full(len(subsets), -np.inf) if floors is None else floors - ROUNDING
        packed, sizes = kernels.pack(subsets)
        keys = packed.view(f"V{packed.shape[1]}").ravel().tolist()
        wanted: dict[bytes, int] = {}
        for row, (key, floor) in enumerate(zip(keys, floors.tolist(), strict=True)):
            at_most, exact = self._cache.get(key, (np.inf, False))
            if not exact and at_most >= floor and (key not in wanted or floor < floors[wanted[key]]):
                wanted[key] = row
        if wanted:
            rows = np.fromiter(wanted.values(), np.intp)
            floors, gammas = floors[rows], self._svm.gammas(sizes[rows])
            scores = kernels.score_subsets(
                self._genes, subsets, rows, gammas, floors, self._problem, self._kernel, stop_flag()
            )
            checkpoint()
            # Rounded, so that equal accuracies compare equal whichever samples were missed.
            entries = zip(scores.round(12).tolist(), (scores >= floors).tolist(), strict=True)
            self._cache.update(zip(wanted, entries, strict=True))
        return np.array([self._cache[key][0] for key in keys])
