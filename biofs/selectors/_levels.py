"""Genes cut into low, middle and high, for the methods that count."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr

from biofs._kernels import levels as kernels
from biofs._matrix import Array, Matrix, Moments, dense


@dataclass(frozen=True, eq=False)
class Levels:
    codes: Array
    """Samples x genes: 0, 1 or 2."""

    @classmethod
    def of(cls, X: Matrix) -> "Levels":
        """Cut each gene half a standard deviation either side of its mean."""
        X = dense(X)
        spread = Moments.of(X)
        return cls(kernels.discretise(X, spread.mean - spread.sd / 2, spread.mean + spread.sd / 2))

    def take(self, genes: Array) -> "Levels":
        return Levels(self.codes.take(genes, axis=1))

    def table(self, target: Array) -> Array:
        """Counts of samples: the target's values x levels x genes."""
        return kernels.tabulate(self.codes, target.astype(np.intp), int(target.max()) + 1)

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
        return kernels.entropies(self.table(np.zeros(len(self.codes), np.intp))[0], self._terms)

    @cached_property
    def _terms(self) -> Array:
        return entr(np.arange(len(self.codes) + 1) / len(self.codes)) / np.log(2)
