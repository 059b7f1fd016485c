"""Baselines that judge each gene alone, by counting."""

from typing import ClassVar

import numpy as np

from biofs._matrix import Array, Matrix, Moments, column_range, largest
from biofs.selectors._base import RankingSelector
from biofs.selectors._levels import Levels


class Chi2(RankingSelector):
    """Rank genes by scikit-learn's chi-square statistic, after scaling each to the range from 0 to 1."""

    citation: ClassVar[str] = "scikit-learn's chi2, on min-max scaled values"

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        moments, (low, high) = Moments.of(X, y), column_range(X)
        expected = (moments.mean - low) * (high - low)
        scores = moments.between / np.where(expected > 0, expected, np.inf)
        return largest(scores, n_genes), scores


class InfoGain(RankingSelector):
    """Rank genes by the mutual information, in bits, between their three levels and the classes."""

    citation: ClassVar[str] = "Information gain, on three levels per gene"

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        scores = Levels.of(X).information(y)
        return largest(scores, n_genes), scores


class OneR(RankingSelector):
    """Rank genes by the accuracy of naming the commonest class at each of their three levels.

    Ties are many, and go to the higher information gain.
    """

    citation: ClassVar[str] = "OneR, on three levels per gene"

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        levels = Levels.of(X)
        scores = levels.table(y).max(axis=0).sum(axis=0) / len(y)
        return np.lexsort((-levels.information(y), -scores))[:n_genes], scores
