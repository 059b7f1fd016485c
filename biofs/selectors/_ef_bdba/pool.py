"""The ensemble filter: Fisher's best genes, less those that an FCBF pass finds redundant."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from biofs._errors import BiofsError, warn
from biofs._kernels.neighbours import nearest_miss_distance
from biofs._matrix import Array, Matrix, dense_columns, largest, zscores

_REDUNDANT_CORRELATION = 0.7
_MIN_POOL = 10
_SMOTE_NEIGHBOURS = 5


def ensemble_pool(X: Matrix, y: Array, fisher: Array, size: int, mode: str, rng: np.random.Generator) -> Array:
    """The pool's columns, in Fisher order."""
    top = largest(fisher, size)
    if mode == "paper":
        passed = np.isin(top, _paper_filter(zscores(dense_columns(X, np.arange(X.shape[1]))), y, top, rng))
    else:
        passed = np.isin(np.arange(len(top)), _stable_filter(zscores(dense_columns(X, top)), y))
    shortfall = min(_MIN_POOL, len(top)) - passed.sum()
    if shortfall > 0:
        if len(top) > _MIN_POOL:
            warn("EF-BDBA's redundancy filter left under 10 genes. The pool was topped up in Fisher order.")
        passed[np.flatnonzero(~passed)[:shortfall]] = True
    return top[passed]


def _stable_filter(Z: Array, y: Array) -> list[int]:
    genes, everything = np.ascontiguousarray(Z.T), np.arange(Z.shape[1])

    def complementarity(kept: int, removed: Array) -> Array:
        return np.array([nearest_miss_distance(genes[kept], genes[other], y) for other in removed])

    limits = np.full(len(genes), _REDUNDANT_CORRELATION)
    return _fcbf(genes, everything, limits, complementarity, wanted=everything)


def _paper_filter(Z: Array, y: Array, wanted: Array, rng: np.random.Generator) -> list[int]:
    if y.max() > 1:
        raise BiofsError("filter_mode='paper' takes two classes only. Use filter_mode='stable'.")
    minority, majority = sorted((Z[y == 0], Z[y == 1]), key=len)
    paired = (zscores(_smote(minority, len(majority), rng)) * zscores(majority)).mean(axis=0)
    relevance = 0.8 * (1 - np.abs(paired))

    # With neighbours by row number, the kept gene adds the same amount to every candidate.
    rows = np.arange(len(y))
    opposite = np.where(y[:, None] != y, np.abs(rows[:, None] - rows), len(y)).argmin(axis=1)
    contrast = np.abs(Z - Z[opposite]).mean(axis=0)
    order = largest(relevance, len(relevance))
    return _fcbf(np.ascontiguousarray(Z.T), order, relevance, lambda _, removed: contrast[removed], wanted)


def _smote(samples: Array, total: int, rng: np.random.Generator) -> Array:
    """Add points on the lines between near neighbours, up to ``total`` samples."""
    neighbours = np.argsort(cdist(samples, samples), axis=1, kind="stable")[:, 1 : _SMOTE_NEIGHBOURS + 1]
    origins = rng.integers(len(samples), size=total - len(samples))
    ends = neighbours[origins, rng.integers(neighbours.shape[1], size=len(origins))]
    steps = rng.random((len(origins), 1)) * (samples[ends] - samples[origins])
    return np.vstack([samples, samples[origins] + steps])


def _fcbf(
    genes: Array, order: Array, limits: Array, complementarity: Callable[[int, Array], Array], wanted: Array
) -> list[int]:
    """Keep each gene in turn, remove those that it makes redundant, and rescue one of them.

    It stops once the fate of every ``wanted`` gene is known.
    """
    waiting = order[: np.flatnonzero(np.isin(order, wanted))[-1] + 1]
    remaining, values = order, genes[order]
    undecided = np.ones(len(genes), dtype=bool)
    passed: list[int] = []
    for gene in waiting:
        if not undecided[gene]:
            continue
        undecided[gene] = False
        passed.append(gene)
        alive = undecided[remaining]
        if 2 * alive.sum() < len(alive):
            remaining, values, alive = remaining[alive], values[alive], alive[alive]
        removed = remaining[alive & (np.abs(values @ genes[gene]) / genes.shape[1] >= limits[remaining])]
        if len(removed):
            undecided[removed] = False
            passed.append(removed[complementarity(gene, removed).argmax()])
    return passed
