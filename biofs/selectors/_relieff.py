"""ReliefF."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from biofs._errors import require_number
from biofs._interrupts import checkpoint
from biofs._kernels import relief
from biofs._matrix import Array, Matrix, largest
from biofs.selectors._base import RankingSelector

_BLOCK = 1024


class ReliefF(RankingSelector):
    """Rank genes by how much more they differ between near samples of two classes than of one.

    Parameters
    ----------
    n_genes, cv, random_state
        As for :class:`RankingSelector`.
    n_neighbors
        How many of each class's nearest samples a sample is compared with.
    """

    _compares_all_pairs: ClassVar[bool] = True
    citation: ClassVar[str] = "ReliefF, with neighbours from every class weighted by its share"

    def __init__(
        self, n_genes: int | None = None, *, n_neighbors: int = 10, cv: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(n_genes, cv=cv, random_state=random_state)
        self.n_neighbors = n_neighbors

    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        require_number("n_neighbors", self.n_neighbors, 1, whole=True)
        scores = relieff_scores(X, y, self.n_neighbors)
        return largest(scores, n_genes), scores


def relieff_scores(X: Matrix, y: Array, n_neighbors: int = 10) -> Array:
    kept, distances = [] if sparse.issparse(X) else list(_scaled_blocks(X)), np.zeros((len(y), len(y)))
    for block in kept or _scaled_blocks(X):
        checkpoint()
        relief.add_distances(block, distances)
    pairs = relief.neighbour_pairs(distances + distances.T, y, np.bincount(y), min(n_neighbors, len(y)))
    return np.concatenate([relief.weigh_differences(block, *pairs) for block in kept or _scaled_blocks(X)])


def _scaled_blocks(X: Matrix) -> Iterator[Array]:
    columns = X.tocsc() if sparse.issparse(X) else None
    for start in range(0, X.shape[1], _BLOCK):
        if columns is None:
            yield relief.scale_block(X, start, start + _BLOCK)
        else:
            yield relief.scale_block(columns[:, start : start + _BLOCK].toarray(order="C"), 0, _BLOCK)
