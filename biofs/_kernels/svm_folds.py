"""Cross-validating an SVM thousands of times. All folds share one kernel matrix."""

from typing import TypeAlias

import numpy as np

from biofs._kernels import Array, brief_kernel, kernel
from biofs._kernels.rbf import fill_from_distances, from_products
from biofs._kernels.smo import solve

Problem: TypeAlias = tuple[Array, Array, Array, Array, Array, Array, Array, float]
"""Labels, folds, each sample's credit, class pairs, signs, the two bounds (folds x pairs x samples), tolerance."""


@kernel
def _cross_validate(K: Array, cost: float, floor: float, problem: Problem, stop: Array) -> float:
    """1 less the credit of each sample that the votes get wrong. It is abandoned once under ``floor``."""
    y, fold_of, credit, pairs, signs, unit_low, unit_high, tol = problem
    n, score = len(y), 1.0
    work, votes = np.empty((4, n)), np.zeros((n, pairs[-1, 1] + 1), np.int64)
    dual, gradient, low, high = work[0], work[1], work[2], work[3]
    for fold in range(len(unit_low)):
        for m in range(len(pairs)):
            for t in range(n):
                dual[t], gradient[t] = 0.0, signs[m, t]
                low[t], high[t] = cost * unit_low[fold, m, t], cost * unit_high[fold, m, t]
            bias = solve(K, low, high, dual, gradient, tol, stop)[0]
            for t in range(n):
                if fold_of[t] == fold:
                    votes[t, pairs[m, 0 if signs[m, t] - gradient[t] + bias > 0 else 1]] += 1
        for t in range(n):
            if fold_of[t] == fold and votes[t].argmax() != y[t]:
                score -= credit[t]
        if score < floor:
            break
    return score


@brief_kernel
def pack(subsets: Array) -> tuple[Array, Array]:
    """Each subset as bits, and its size."""
    bits, sizes = np.zeros((len(subsets), (subsets.shape[1] + 7) // 8), np.uint8), np.zeros(len(subsets), np.int64)
    for s in range(len(subsets)):
        for gene in range(subsets.shape[1]):
            bits[s, gene >> 3] |= subsets[s, gene] << (gene & 7)
            sizes[s] += subsets[s, gene]
    return bits, sizes


@kernel
def score_subsets(
    genes: Array, subsets: Array, rows: Array, gammas: Array, floors: Array, problem: Problem, K: Array, stop: Array
) -> Array:
    """Cross-validate these rows' subsets while they can reach their floors. A gamma of 0 is the linear kernel."""
    scores, values = np.empty(len(rows)), np.empty_like(genes)
    for s in range(len(rows)):
        if stop[0]:
            break
        size = 0
        for gene in range(len(genes)):
            if subsets[rows[s], gene]:
                for t in range(len(K)):
                    values[size, t] = genes[gene, t]
                size += 1
        np.dot(values[:size].T, values[:size], K)
        if gammas[s]:
            from_products(K, gammas[s])
        scores[s] = _cross_validate(K, 1.0, floors[s], problem, stop)
    return scores


@kernel
def score_settings(
    distances: Array, costs: Array, gammas: Array, floors: Array, problem: Problem, K: Array, stop: Array
) -> Array:
    """Cross-validate an RBF machine at each cost and gamma, for as long as it can reach its floor."""
    scores = np.empty(len(costs))
    for s in range(len(costs)):
        if stop[0]:
            break
        if s == 0 or gammas[s] != gammas[s - 1]:
            fill_from_distances(distances, gammas[s], K)
        scores[s] = _cross_validate(K, costs[s], floors[s], problem, stop)
    return scores
