"""Greedy rankings that weigh a gene's relevance against its redundancy with those already chosen."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from biofs._errors import require_choice, require_number
from biofs._interrupts import checkpoint
from biofs._matrix import Array, Matrix, Moments, dense_columns, zscores
from biofs.scoring import inner_folds, splits_of
from biofs.selectors._base import RankingSelector
from biofs.selectors._elimination import best_size
from biofs.selectors._levels import Levels

_LONGEST_PREFIX = 50
_LEAST_CORRELATION = 0.001


class MRMR(RankingSelector):
    """Add the gene with the most relevance and the least mean redundancy, one at a time.

    A chosen gene's score is its criterion when it was added. The others have none.

    Parameters
    ----------
    n_genes
        How many to keep. ``None`` takes the most accurate of the first 50 prefixes, the shortest on a tie.
    criterion
        ``"mutual_information"`` is that with the classes less the mean with the chosen genes, on three levels.
        ``"f_correlation"`` is the F statistic over the mean absolute correlation with them.
    cv, random_state
        The number of folds that score a prefix, and their seed.
    """

    citation: ClassVar[str] = "mRMR, as in Zhang et al., BioMed Research International (2018), article 7538204"

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        criterion: Literal["mutual_information", "f_correlation"] = "mutual_information",
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_genes, cv=cv, random_state=random_state)
        self.criterion = criterion

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        require_choice("criterion", self.criterion, ("mutual_information", "f_correlation"))
        if self.criterion == "f_correlation":
            return _by_correlation(X, y, n_genes)
        return _by_information(X, y, n_genes, lambda count: 1 / count)

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        if self.n_genes:
            order, scores = super()._select(X, y, groups, random)
        else:
            order, scores = self._rank(X, y, min(_LONGEST_PREFIX, X.shape[1]))
            self.leaders_ = order
        sizes = np.arange(1, len(order) + 1)
        self.history_ = pd.DataFrame({"n_genes": sizes, "criterion": scores[order]})
        if self.n_genes:
            return order, scores
        self.folds_ = inner_folds(y, groups, self.cv, random)
        Z, splits, accuracy = zscores(dense_columns(X, order)), splits_of(self.folds_), np.zeros(len(sizes))
        for train, test in splits:
            for size in sizes:
                checkpoint()
                called = self.classifier().fit(Z[train, :size], y[train]).class_scores(Z[test, :size]).argmax(axis=1)
                accuracy[size - 1] += np.mean(called == y[test]) / len(splits)
        self.history_["accuracy"] = accuracy
        return order[: best_size(sizes, accuracy)], scores


class MIFS(RankingSelector):
    """Add the gene with the most mutual information less a share of its summed redundancy, one at a time.

    Parameters
    ----------
    n_genes, cv, random_state
        As for :class:`RankingSelector`.
    beta
        That share.
    """

    citation: ClassVar[str] = "Mutual information feature selection (MIFS), on three levels per gene"

    def __init__(self, n_genes: int | None = None, *, beta: float = 0.5, cv: int = 5, random_state: Any = None) -> None:
        super().__init__(n_genes, cv=cv, random_state=random_state)
        self.beta = beta

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        require_number("beta", self.beta, 0)
        return _by_information(X, y, n_genes, lambda _: self.beta)


def _by_information(X: Matrix, y: Array, n_genes: int, weight: Callable[[int], float]) -> tuple[Array, Array]:
    levels = Levels.of(X)
    relevance = levels.information(y)
    return _greedy(
        relevance,
        lambda gene: levels.information(levels.gene(gene)),
        lambda redundancy, count: relevance - weight(count) * redundancy,
        n_genes,
    )


def _by_correlation(X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
    moments = Moments.of(X, y)
    relevance, norms = moments.f_statistic, np.sqrt(np.where(moments.total > 0, moments.total, np.inf))
    # One centred side is enough for a covariance, but with two, less is lost to rounding.
    centred = X if sparse.issparse(X) else X - moments.mean

    def correlation(gene: int) -> Array:
        own = (dense_columns(X, np.array([gene]))[:, 0] - moments.mean[gene]) / norms[gene]
        return np.maximum(np.abs(own @ centred) / norms, _LEAST_CORRELATION)

    def merit(redundancy: Array, count: int) -> Array:
        return np.where(redundancy < count - 1e-9, relevance * count / redundancy, 0)  # a mere copy adds nothing

    return _greedy(relevance, correlation, merit, n_genes)


def _greedy(
    relevance: Array, overlap: Callable[[int], Array], merit: Callable[[Array, int], Array], n_genes: int
) -> tuple[Array, Array]:
    order, scores, redundancy = np.zeros(n_genes, np.intp), np.full(len(relevance), np.nan), np.zeros(len(relevance))
    merits = relevance
    for count in range(n_genes):
        checkpoint()
        if count:
            redundancy += overlap(order[count - 1])
            merits = merit(redundancy, count)
            merits[order[:count]] = -np.inf
        # A gene without relevance comes last, or a constant one, which repeats nothing, would soon lead.
        useful = np.where(relevance > 0, merits, -np.inf)
        order[count] = useful.argmax() if useful.max() > -np.inf else merits.argmax()
        scores[order[count]] = merits[order[count]]
    return order, scores
