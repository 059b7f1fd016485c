"""Recursive feature elimination with a linear SVM."""

from typing import Any, ClassVar, Literal

import numpy as np

from biofs._kernels.svm import eliminate
from biofs._matrix import Array, Matrix, dense
from biofs._parallel import checkpoint
from biofs.scoring import SVM, Classifier
from biofs.selectors._base import RankingSelector
from biofs.selectors._elimination import share_outlasted

_STEPS_PER_CALL = 256  # compiled code cannot be interrupted, so it returns now and then
_CELLS_PER_CALL = 400_000_000
_MAX_INVERSE_CELLS = 25_000_000
_MAX_INVERSE_SAMPLES = 1200  # the inverses are rebuilt in each call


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
        genes = np.array(dense(X).T, dtype=np.float64, order="C")
        genes -= genes.mean(axis=1, keepdims=True)  # the bias absorbs this, and less is lost to rounding
        K, dual, order = genes.T @ genes, np.zeros_like(low), np.arange(len(genes))
        n_inverses = len(dual) if len(dual) * K.size <= _MAX_INVERSE_CELLS and len(K) <= _MAX_INVERSE_SAMPLES else 0
        per_call = min(_STEPS_PER_CALL, _CELLS_PER_CALL // K.size)
        for n_alive in range(len(genes), 1, -per_call):
            checkpoint()
            n_steps = min(per_call, n_alive - 1)
            inverse = np.zeros((n_inverses, *K.shape))
            eliminate(genes, order[:n_alive], n_steps, K, low, high, dual, gradient, inverse, self.tol)
        return order[:n_genes], share_outlasted(order)
