"""The tests and warning signs of tables of tuples x classes x joint genotypes."""

from functools import cache
from math import log

import numpy as np
from scipy import special

from biofs._kernels import association
from biofs._matrix import Array

_SMALLEST_PVAL = 1e-290


def joint_test(tables: Array, n_samples: int) -> tuple[Array, Array, Array]:
    """G, its degrees of freedom, and the number of occupied cells."""
    return association.joint_tests(tables, _xlogx(int(n_samples).bit_length()))


def interaction_test(tables: Array) -> tuple[Array, Array]:
    """The likelihood-ratio statistic of the joint genotype against main effects, and its degrees of freedom."""
    return association.interaction_tests(tables, _genotypes_of_cells(tables))


def log_pvals(statistics: Array, df: Array) -> Array:
    """The natural log of the chi-square tail, also where the tail itself underflows."""
    pvals = np.where(df > 0, special.chdtrc(np.maximum(df, 1), statistics), 1.0)
    result, far = np.log(np.maximum(pvals, _SMALLEST_PVAL)), pvals < _SMALLEST_PVAL
    if far.any():  # the asymptotic series of the incomplete gamma function
        a, x = df[far] / 2, statistics[far] / 2
        series = 1 + np.cumprod((a[:, None] - np.arange(1, 40)) / x[:, None], axis=1).sum(axis=1)
        result[far] = (a - 1) * np.log(x) - x - special.gammaln(a) + np.log(series)
    return result


def williams_factor(tables: Array) -> Array:
    """By how much small counts inflate G (Williams 1976), over the occupied rows and columns."""
    n, excess = tables.sum(axis=(1, 2)), 1.0
    for totals in (tables.sum(axis=1), tables.sum(axis=2)):
        inverses = (1 / np.where(totals > 0, totals, np.inf)).sum(axis=1)
        excess = excess * (n * inverses - 1) / np.maximum(np.count_nonzero(totals, axis=1) - 1, 1)
    return 1 + excess / (6 * np.maximum(n, 1))


def is_sparse(tables: Array) -> Array:
    """Whether over a fifth of the expected counts, in occupied rows and columns, are below 5."""
    rows, cells = tables.sum(axis=2, keepdims=True, dtype=np.int64), tables.sum(axis=1, keepdims=True, dtype=np.int64)
    products = rows * cells
    small = (products > 0) & (products < 5 * rows.sum(axis=1, keepdims=True))
    return 5 * small.sum(axis=(1, 2)) > (products > 0).sum(axis=(1, 2))


def largest_r2(tables: Array) -> Array:
    """The largest squared correlation between the genotypes of two SNPs of each tuple."""
    cells, genotypes = tables.sum(axis=1), _genotypes_of_cells(tables)
    shares = cells / np.maximum(cells.sum(axis=1, keepdims=True), 1)
    centred = genotypes - (shares @ genotypes.T)[:, :, None]
    covariance = np.einsum("tc,tic,tjc->tij", shares, centred, centred)
    i, j = np.triu_indices(len(genotypes), 1)
    return (covariance[:, i, j] ** 2 / np.maximum(covariance[:, i, i] * covariance[:, j, j], 1e-20)).max(axis=1)


def _genotypes_of_cells(tables: Array) -> Array:
    order = round(log(tables.shape[2], 3))
    return np.indices((3,) * order).reshape(order, -1)


@cache
def _xlogx(n_bits: int) -> Array:
    counts = np.arange(2**n_bits)
    return special.xlogy(counts, counts)
