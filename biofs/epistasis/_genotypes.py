"""Genotypes as bits, grouped by class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from biofs._errors import BiofsError, listing
from biofs._interrupts import batches
from biofs._kernels.genotypes import count_tables
from biofs._matrix import Array
from biofs.epistasis._statistics import joint_test, log_pvals

MISSING = -127
"""A missing call in a matrix of integers. In one of floats it is NaN."""
_OPERATIONS_PER_VALUE = 25
_CLASS_PADDING = 256  # the kernels take four words at a time


@dataclass(frozen=True, eq=False)
class Genotypes:
    bits: Array
    """SNPs x genotypes x words, with one bit a sample."""
    starts: Array
    """The first word of each class, and the end of the last."""
    counts: Array
    """SNPs x classes x genotypes."""
    class_sizes: Array

    @classmethod
    def pack(cls, X: Any, y: Array, names: Sequence[str] | None = None) -> "Genotypes":
        """From samples x SNPs of 0, 1 and 2, dense, sparse or on disk. Samples whose class is -1 are left out."""
        sizes = np.bincount(y[y >= 0])
        edges = np.r_[0, np.cumsum(-(-sizes // _CLASS_PADDING) * _CLASS_PADDING)]
        rows = np.full(edges[-1], -1)
        for c, size in enumerate(sizes):
            rows[edges[c] : edges[c] + size] = np.flatnonzero(y == c)
        X = X.to_memory() if hasattr(X, "to_memory") else X
        X = sparse.csc_array(X) if sparse.issparse(X) else X
        n_snps, starts, in_use = X.shape[1], edges // 64, np.packbits(rows >= 0)
        bits, counts = np.empty((n_snps, 3, starts[-1]), np.uint64), np.empty((n_snps, len(sizes), 3), np.int32)
        for block in batches(n_snps, _OPERATIONS_PER_VALUE * max(len(rows), len(y))):
            calls = _as_calls(X[:, block], (range(n_snps) if names is None else names)[block]).take(rows, axis=1)
            for genotype in range(3):
                bits[block, genotype] = (np.packbits(calls == genotype, axis=1) & in_use).view(np.uint64)
            counts[block] = np.add.reduceat(np.bitwise_count(bits[block]), starts[:-1], 2, np.int32).swapaxes(1, 2)
        return cls(bits, starts, counts, sizes)

    @property
    def n_snps(self) -> int:
        return len(self.bits)

    def own_pvals(self) -> Array:
        """The G-test of each SNP alone."""
        return np.exp(log_pvals(*joint_test(self.counts, self.class_sizes.sum())[:2]))

    def least_classes(self, order: int) -> int:
        """How many classes are sure to keep a sample in every table, whatever the missing calls."""
        missing = self.class_sizes - self.counts.sum(axis=2).min(axis=0)
        return int((self.class_sizes > order * missing).sum())

    def tables(self, tuples: Array) -> Array:
        """Samples by tuple, class and joint genotype, with the last SNP's genotype moving fastest."""
        return count_tables(self.bits, self.starts, np.ascontiguousarray(tuples, dtype=np.int32))


def _as_calls(block: Any, names: Sequence[object]) -> Array:
    """Checked, as SNPs x samples of one byte."""
    values = np.asarray(block.toarray() if sparse.issparse(block) else block).T
    if values.dtype.kind not in "biuf":
        raise BiofsError(f"The matrix holds {values.dtype} values. Code genotypes as the numbers 0, 1 and 2.")
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), MISSING, values)
    wrong = (values != 0) & (values != 1) & (values != 2) & (values != MISSING)
    if wrong.any():
        snps = [names[snp] for snp in np.flatnonzero(wrong.any(axis=1)).tolist()]
        raise BiofsError(
            f"Genotypes must be 0, 1 or 2, but there are values such as {values[wrong][0]:g} in {listing(snps)}. "
            f"Round imputed dosages, set missing calls to NaN ({MISSING} among integers), and drop other columns."
        )
    return np.ascontiguousarray(values, dtype=np.int8)
