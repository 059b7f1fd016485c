"""Random forests on any rows and genes of one matrix."""

import numpy as np

from biofs._kernels import forest
from biofs._matrix import Array, Matrix, dense
from biofs.scoring._batches import batches

_NO_ROWS = np.empty(0, np.intp)


class Forests:
    """Grows what ``RandomForestClassifier`` grows, but sorts each gene only once for all forests."""

    def __init__(self, X: Matrix, y: Array, rng: np.random.Generator) -> None:
        X = dense(X)
        n, n_genes = X.shape
        self._y, self._n_classes, self._rng = y.astype(np.uint32), y.max() + 1, rng
        self._values = np.empty((n_genes, n), np.float32)
        self._ranks = np.empty((n_genes, n), np.uint16 if n <= 2**16 else np.uint32)
        for part in batches(n_genes, 500 * n):
            self._values[part] = X[:, part].T
            np.put_along_axis(self._ranks[part], self._values[part].argsort(), np.arange(n), axis=1)

    def grow(
        self, rows: Array, genes: Array, n_trees: int, n_tries: int, held_out: Array = _NO_ROWS, bootstrap: bool = True
    ) -> tuple[Array, Array]:
        """The Gini importances of ``genes``, and the held-out rows' class probabilities summed over the trees.

        ``rows`` may hold copies. ``n_tries`` genes compete for each split.
        """
        importance, votes = np.zeros(len(self._values)), np.zeros((len(self._y), self._n_classes))
        data = self._values, self._ranks, self._y, rows, held_out.astype(np.uint32), genes.astype(np.uint32)
        for part in batches(n_trees, 20 * len(rows) * n_tries):
            forest.grow(*data, n_tries, bootstrap, part.stop - part.start, self._rng, importance, votes)
        importance = importance[genes]
        return importance / (importance.sum() or 1), votes[held_out]
