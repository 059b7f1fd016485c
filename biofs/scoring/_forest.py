"""Random forests on any rows and genes of one matrix."""

import numpy as np
from scipy import sparse

from biofs._interrupts import batches
from biofs._kernels import forest
from biofs._matrix import Array, Matrix

_NO_ROWS = np.empty(0, np.intp)


class Forests:
    """Grows what ``RandomForestClassifier`` grows, but sorts each gene only once for all forests."""

    def __init__(self, X: Matrix, y: Array, rng: np.random.Generator) -> None:
        self._y, self._n_classes, self._rng = y.astype(np.uint32), y.max() + 1, rng
        self._n_genes = X.shape[1]
        self._genes: tuple[Array, Array, forest.Stored | None] = (
            _sparse_genes(X) if sparse.issparse(X) else _dense_genes(X)
        )

    def grow(
        self, rows: Array, genes: Array, n_trees: int, n_tries: int, held_out: Array = _NO_ROWS, bootstrap: bool = True
    ) -> tuple[Array, Array]:
        """The Gini importances of ``genes``, and the held-out rows' class probabilities summed over the trees.

        ``rows`` may hold copies. ``n_tries`` genes compete for each split.
        """
        importance, votes = np.zeros(self._n_genes), np.zeros((len(self._y), self._n_classes))
        data = self._y, rows, held_out.astype(np.uint32), genes.astype(np.uint32)
        for part in batches(n_trees, 20 * len(rows) * n_tries):
            forest.grow(*self._genes, *data, n_tries, bootstrap, part.stop - part.start, self._rng, importance, votes)
        importance = importance[genes]
        return importance / (importance.sum() or 1), votes[held_out]


def _dense_genes(X: Array) -> tuple[Array, Array, None]:
    n, n_genes = X.shape
    values, ranks = np.empty((n_genes, n), np.float32), np.empty((n_genes, n), np.uint16 if n <= 2**16 else np.uint32)
    for part in batches(n_genes, 500 * n):
        values[part] = X[:, part].T
        np.put_along_axis(ranks[part], values[part].argsort(), np.arange(n), axis=1)
    return values, ranks, None


def _sparse_genes(X: Matrix) -> tuple[Array, Array, forest.Stored]:
    n, by_gene = X.shape[0], X.astype(np.float32, copy=False).tocsc()
    stored = by_gene.indptr, by_gene.indices, by_gene.data, *forest.rank_stored(by_gene.indptr, by_gene.data, n)
    return np.empty((1, n), np.float32), np.empty((1, n), np.uint32), stored
