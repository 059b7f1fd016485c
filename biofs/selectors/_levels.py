"""Genes cut into low, middle and high, for the methods that count."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import entr

from biofs._kernels import levels as kernels
from biofs._matrix import Array, Matrix, Moments, dense, take_columns


@dataclass(frozen=True, eq=False)
class Levels:
    codes: Matrix
    """Samples x genes: 0, 1 or 2. In a sparse matrix, 0 is whichever level holds a gene's zeros."""

    @classmethod
    def of(cls, X: Matrix) -> "Levels":
        """Cut each gene half a standard deviation either side of its mean."""
        spread = Moments.of(X)
        cuts = spread.mean - spread.sd / 2, spread.mean + spread.sd / 2
        if not sparse.issparse(X):
            return cls(kernels.discretise(X, *cuts))
        levels = kernels.discretise_sparse(X.data, X.indices, *cuts)
        codes = sparse.csr_array((levels, X.indices.copy(), X.indptr.copy()), X.shape)
        codes.eliminate_zeros()
        return cls(codes)

    def take(self, genes: Array | list[int]) -> "Levels":
        return Levels(take_columns(self.codes, np.asarray(genes, np.intp)))

    def gene(self, gene: int) -> Array:
        return dense(self.codes[:, gene : gene + 1])[:, 0]

    def patterns(self) -> Array:
        """A number for each sample, shared by those that agree in every gene."""
        if sparse.issparse(self.codes):
            codes = self.codes.sorted_indices()
            rows = np.split(3 * codes.indices + codes.data, codes.indptr[1:-1])
        else:
            rows = self.codes
        return pd.factorize(np.array([row.tobytes() for row in rows], dtype=object))[0]

    def table(self, target: Array) -> Array:
        """Counts of samples: the target's values x levels x genes."""
        codes, target = self.codes, target.astype(np.intp)
        sizes = np.bincount(target).astype(np.uint32)
        counts = np.zeros((len(sizes), 3, codes.shape[1]), np.uint32)
        if sparse.issparse(codes):
            kernels.tally_sparse(codes.data, codes.indices, codes.indptr, target, counts)
        else:
            kernels.tally(codes, target, counts)
        counts[:, 0] = sizes[:, None] - counts[:, 1] - counts[:, 2]
        return counts

    def information(self, target: Array) -> Array:
        """Each gene's mutual information with a coded variable, in bits."""
        joint = kernels.entropies(self.table(target).reshape(-1, self.codes.shape[1]), self._terms)
        # Rounded, so that tables that differ only in the order of their cells tie.
        return np.maximum(self._entropy + self._entropy_of(target) - joint, 0).round(12)

    def symmetric_uncertainty(self, target: Array) -> Array:
        """The mutual information over the mean of the two entropies: from 0 to 1."""
        total = self._entropy + self._entropy_of(target)
        return (2 * self.information(target) / np.where(total > 0, total, np.inf)).round(10)

    def _entropy_of(self, target: Array) -> float:
        return self._terms[np.bincount(target)].sum()

    @cached_property
    def _entropy(self) -> Array:
        return kernels.entropies(self.table(np.zeros(self.codes.shape[0], np.intp))[0], self._terms)

    @cached_property
    def _terms(self) -> Array:
        n = self.codes.shape[0]
        return entr(np.arange(n + 1) / n) / np.log(2)
