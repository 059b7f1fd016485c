"""ReliefF."""

from typing import Any, ClassVar

import numpy as np

from biofs._kernels import relief
from biofs._matrix import Array, Matrix, dense, largest, require_pairwise_size
from biofs._parallel import checkpoint
from biofs.selectors._base import RankingSelector, require_number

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
    require_pairwise_size(len(y), "ReliefF")
    X, blocks, distances = dense(X), [], np.zeros((len(y), len(y)))
    for start in range(0, X.shape[1], _BLOCK):
        checkpoint()
        blocks.append(relief.scale_block(X, start, start + _BLOCK))
        relief.add_distances(blocks[-1], distances)
    weights = _neighbour_weights(distances + distances.T, y, n_neighbors)
    weights = np.tril(weights + weights.T)  # mutual neighbours are visited once
    first, second = map(np.ascontiguousarray, weights.nonzero())
    weights = weights[first, second]
    return np.concatenate([relief.weigh_differences(block, first, second, weights) for block in blocks])


def _neighbour_weights(distances: Array, y: Array, n_neighbors: int) -> Array:
    """What the difference between samples i and j adds to a score. Neighbours that tie share a place."""
    np.fill_diagonal(distances, np.inf)
    weights, sizes = np.zeros_like(distances), np.bincount(y)
    for label, size in enumerate(sizes):
        own = y == label
        block = distances[:, own]
        places = np.minimum(n_neighbors, size - own)[:, None]
        edge = np.take_along_axis(np.sort(block), places - 1, axis=1)
        nearer, tied = block < edge, block == edge
        shares = nearer + tied * ((places - nearer.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True))
        factors = np.where(own, -1, size / (len(y) - sizes[y]))[:, None] / (len(y) * np.maximum(places, 1))
        weights[:, own] = shares * factors
    return weights
