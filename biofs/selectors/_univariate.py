"""Rankings that judge each gene alone."""

from biofs._matrix import Array, Matrix, Moments, largest
from biofs.selectors._base import RankingSelector


class FTest(RankingSelector):
    """Rank genes by the F statistic of a one-way analysis of variance."""

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        scores = Moments.of(X, y).f_statistic
        return largest(scores, n_genes), scores


class Fisher(RankingSelector):
    """Rank genes by Fisher's score: scatter between the classes over scatter within them.

    It is a multiple of the F statistic, so the ranking is that of :class:`FTest`.
    """

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        scores = Moments.of(X, y).fisher
        return largest(scores, n_genes), scores
