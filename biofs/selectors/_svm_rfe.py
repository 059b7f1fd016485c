"""Recursive feature elimination with a linear SVM."""

from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from biofs._interrupts import checkpoint, stop_flag
from biofs._kernels.deferred import Deferred
from biofs._kernels.svm_rfe import Genes, eliminate
from biofs._matrix import Array, Matrix, column_blocks, gram
from biofs.scoring import SVM, Classifier
from biofs.selectors._base import RankingSelector
from biofs.selectors._elimination import share_outlasted

_LEAST_STEPS_PER_CALL = 256
_MAX_INVERSE_CELLS = 50_000_000
_CACHED_SAMPLES = 200
_WAITING_UPDATES = 16


class SVMRFE(RankingSelector):
    """Fit a linear SVM, drop the gene of least weight, and repeat (Guyon et al. 2002).

    It ranks as ``RFE(SVC(kernel="linear"), n_features_to_select=1)`` does. Weights depend on the genes' units,
    so standardise them first, as ``tl.select`` does. A gene's score is the share of genes that it outlasted.

    Parameters
    ----------
    n_genes, cv, random_state
        As for :class:`RankingSelector`.
    C, class_weight, tol
        As for ``SVC``. The ranking is sensitive to a loose ``tol``.
    """

    _compares_all_pairs: ClassVar[bool] = True
    citation: ClassVar[str] = "Guyon et al., Machine Learning (2002)"

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        C: float = 1.0,
        class_weight: Literal["balanced"] | None = None,
        tol: float = 1e-6,
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_genes, cv=cv, random_state=random_state)
        self.C = C
        self.class_weight = class_weight
        self.tol = tol

    def classifier(self) -> Classifier:
        # A few genes seldom separate the classes, and without weights a small class would be given up.
        return SVM("linear", C=self.C, class_weight="balanced")

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        gradient, low, high = SVM("linear", self.C, class_weight=self.class_weight, tol=self.tol).problem(y)
        genes, samples, K = _in_single_precision(X)
        n, dual, order = len(y), np.zeros_like(low), np.arange(X.shape[1])
        n_inverses = len(dual) if len(dual) * K.size <= _MAX_INVERSE_CELLS else 0
        n_alive, machines, kernel = len(order), (low, high, dual, gradient), _deferred(K)
        while n_alive > 1:  # each call builds the inverses afresh, before rounding spoils them
            n_steps = min(max(_LEAST_STEPS_PER_CALL, min(n_alive // 3, 4 * n)), n_alive - 1)
            inverses = _deferred(np.zeros((n_inverses, n, n)))
            eliminate(genes, samples, order[:n_alive], n_steps, kernel, machines, inverses, self.tol, stop_flag())
            checkpoint()
            n_alive -= n_steps
        return order[:n_genes], share_outlasted(order)


def _in_single_precision(X: Matrix) -> tuple[Genes, Array | None, Array]:
    """The genes, which every step reads, the samples of their values if sparse, and the linear kernel."""
    if sparse.issparse(X):
        X = X.astype(np.float32, copy=False)
        by_gene = X.tocsc()
        values, starts, samples = by_gene.data, by_gene.indptr.astype(np.int64), by_gene.indices
    else:
        by_gene = np.empty(X.shape[::-1], np.float32)
        for part, block in column_blocks(X):
            by_gene[part] = (block - block.mean(axis=0, dtype=np.float64)).T  # so that less is lost to rounding
        X, values, starts, samples = by_gene.T, by_gene.ravel(), np.arange(X.shape[1] + 1) * len(X), None
    means, norms = np.empty((2, X.shape[1]))
    for part, block in column_blocks(X):
        means[part] = block.mean(axis=0, dtype=np.float64)
        norms[part] = np.linalg.norm(block - means[part], axis=0)
    return (values, starts, means, norms), samples, gram(X)


def _deferred(matrices: Array) -> Deferred:
    """Updates wait only if a matrix is too large for the processor's cache."""
    n = matrices.shape[-1]
    places = *matrices.shape[:-2], 1 if n <= _CACHED_SAMPLES else _WAITING_UPDATES
    return matrices, np.zeros((*places, n)), np.zeros(places)
