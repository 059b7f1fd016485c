"""Tests on genotype counts. Tables are tuples x classes x cells, a cell being the genotypes as a base-3 number."""

import numpy as np

from biofs._kernels import Array, kernel

MAX_SWEEPS = 1000


@kernel
def joint_tests(tables: Array, xlogx: Array) -> tuple[Array, Array, Array]:
    """G for class against cell, its degrees of freedom, and the number of occupied cells."""
    n, n_classes, n_cells = tables.shape
    statistics, df, occupied = np.empty(n), np.empty(n, np.int64), np.zeros(n, np.int64)
    for t in range(n):
        half, total, classes = 0.0, 0, 0
        for cell in range(n_cells):
            size = 0
            for c in range(n_classes):
                size += tables[t, c, cell]
                half += xlogx[tables[t, c, cell]]
            half -= xlogx[size]
            occupied[t] += size > 0
        for c in range(n_classes):
            size = 0
            for cell in range(n_cells):
                size += tables[t, c, cell]
            half -= xlogx[size]
            total += size
            classes += size > 0
        df[t] = max(occupied[t] - 1, 0) * max(classes - 1, 0)
        statistics[t] = max(2 * (half + xlogx[total]), 0.0) if df[t] else 0.0
    return statistics, df, occupied


@kernel
def interaction_tests(tables: Array, genotypes: Array) -> tuple[Array, Array]:
    """The deviance of the logistic model with main effects only, and its degrees of freedom.

    ``genotypes[snp, cell]`` decodes the cells. Absent genotypes and classes lower the degrees of freedom.
    """
    n, n_classes, n_cells = tables.shape
    statistics, df = np.zeros(n), np.empty(n, np.int64)
    margins, fit = np.empty((len(genotypes), n_classes, 3)), np.empty((n_classes, n_cells))
    sizes = np.empty(n_cells)
    for t in range(n):
        margins[:], sizes[:] = 0, 0
        classes = 0
        for c in range(n_classes):
            for cell in range(n_cells):
                sizes[cell] += tables[t, c, cell]
                for snp in range(len(genotypes)):
                    margins[snp, c, genotypes[snp, cell]] += tables[t, c, cell]
            classes += margins[0, c, 0] + margins[0, c, 1] + margins[0, c, 2] > 0
        cells, main_effects = 1, 1
        for snp in range(len(genotypes)):
            levels = 0
            for g in range(3):
                levels += margins[snp, :, g].sum() > 0
            cells, main_effects = cells * levels, main_effects + levels - 1
        df[t] = (cells - main_effects) * max(classes - 1, 0)
        if df[t]:
            _fit_main_effects(sizes, margins, genotypes, fit)
            for c in range(n_classes):
                for cell in range(n_cells):
                    if tables[t, c, cell]:
                        statistics[t] += 2 * tables[t, c, cell] * np.log(tables[t, c, cell] / fit[c, cell])
            statistics[t] = max(statistics[t], 0.0)
    return statistics, df


@kernel
def _fit_main_effects(sizes: Array, margins: Array, genotypes: Array, fit: Array) -> None:
    """Iterative proportional fitting to the cells' sizes and to each SNP's class x genotype counts."""
    n_classes, n_cells = fit.shape
    ratios, worst = np.empty(3), np.inf
    fit[:] = 1
    for sweep in range(MAX_SWEEPS + 1):
        for cell in range(n_cells):
            size = 1e-300
            for c in range(n_classes):
                size += fit[c, cell]
            for c in range(n_classes):
                fit[c, cell] *= sizes[cell] / size
        if worst < 1e-6 or sweep == MAX_SWEEPS:
            return
        worst = 0.0
        for snp in range(len(genotypes)):
            for c in range(n_classes):
                ratios[:] = 1e-300
                for cell in range(n_cells):
                    ratios[genotypes[snp, cell]] += fit[c, cell]
                for g in range(3):
                    worst = max(worst, abs(margins[snp, c, g] - ratios[g]))
                    ratios[g] = margins[snp, c, g] / ratios[g]
                for cell in range(n_cells):
                    fit[c, cell] *= ratios[genotypes[snp, cell]]


@kernel
def hardy_weinberg(counts: Array) -> Array:
    """The exact two-sided p-value of each row of genotype counts, given its allele counts."""
    pvals = np.ones(len(counts))
    for snp in range(len(counts)):
        hets = counts[snp, 1]
        # Chances are relative to the observed table's. They fall away on both sides of one peak.
        tail = total = 1.0
        for step in (-2, 2):
            chance, het, low, high = 1.0, hets, counts[snp, 0], counts[snp, 2]
            while 1e-18 < chance < 1e300:
                if step < 0:
                    chance *= het * (het - 1) / (4 * (low + 1) * (high + 1))
                else:
                    chance *= 4 * low * high / ((het + 1) * (het + 2))
                het, low, high = het + step, low - step // 2, high - step // 2
                total += chance
                tail += chance if chance <= 1 + 1e-9 else 0.0
        pvals[snp] = tail / total
    return pvals
