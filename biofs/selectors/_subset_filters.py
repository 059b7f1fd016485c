"""Baselines that judge a whole subset, on three levels per gene, and so find their own size."""

import heapq
from functools import cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from biofs._interrupts import checkpoint
from biofs._matrix import Array, Matrix, largest
from biofs.selectors._base import Selector
from biofs.selectors._levels import Levels

_PATIENCE = 5


class _SubsetFilter(Selector):
    """``n_genes`` is the most genes to keep. These methods draw nothing and need no folds."""

    cv = 5

    def __init__(self, n_genes: int | None = None, *, random_state: Any = None) -> None:
        self.n_genes = n_genes
        self.random_state = random_state


class FCBF(_SubsetFilter):
    """Keep genes in order of relevance, dropping each that a kept gene predicts better than it does the classes.

    Both are measured by symmetric uncertainty, which is also the score. ``n_genes`` is the most genes to keep.
    """

    citation: ClassVar[str] = "Fast correlation-based filter (FCBF), on three levels per gene"

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        levels = Levels.of(X)
        relevance = levels.symmetric_uncertainty(y)
        kept: list[int] = []
        waiting, n_left = largest(relevance, len(relevance)), []
        levels = levels.take(waiting)
        while len(waiting) and len(kept) != self.n_genes:
            checkpoint()
            kept.append(waiting[0])
            survivors = 1 + np.flatnonzero((levels.symmetric_uncertainty(levels.gene(0)) < relevance[waiting])[1:])
            waiting, levels = waiting[survivors], levels.take(survivors)
            n_left.append(len(waiting))
        self.history_ = pd.DataFrame({"n_genes": np.arange(1, len(kept) + 1), "n_candidates": n_left})
        return np.array(kept), relevance


class CFS(_SubsetFilter):
    """Search best first for genes that agree with the classes but not with each other.

    Agreement is symmetric uncertainty, which is also the score. ``n_genes`` is the most genes to keep.
    """

    citation: ClassVar[str] = "Correlation-based feature selection (CFS), on three levels per gene"

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        levels = Levels.of(X)
        relevance = levels.symmetric_uncertainty(y)
        overlap = cache(lambda gene: levels.symmetric_uncertainty(levels.gene(gene)))
        # An entry stands for a subset's best untried extension, and holds the merits of all the others.
        queue: list[tuple[float, tuple[int, ...], Array]] = []

        def offer(subset: tuple[int, ...], merits: Array) -> None:
            if merits.max() > -np.inf:
                heapq.heappush(queue, (-merits.max(), (*subset, int(merits.argmax())), merits))

        offer((), relevance.copy())
        best: tuple[int, ...] = ()
        history: list[tuple[int, float, int]] = []
        seen, best_merit, stale = set(), -np.inf, 0
        while queue and stale < _PATIENCE:
            checkpoint()
            negated, subset, merits = heapq.heappop(queue)
            merits[subset[-1]] = -np.inf
            offer(subset[:-1], merits)
            if frozenset(subset) in seen:
                continue
            seen.add(frozenset(subset))
            stale += 1
            if -negated > best_merit + 1e-9:
                best, best_merit, stale = subset, -negated, 0
            history.append((len(history) + 1, best_merit, len(best)))
            if len(subset) != self.n_genes:
                offer(subset, _extension_merits(list(subset), relevance, sum(map(overlap, subset))))
        self.history_ = pd.DataFrame(history, columns=["step", "merit", "n_genes"])
        return np.array(best), relevance


def _extension_merits(subset: list[int], relevance: Array, overlap: Any) -> Array:
    """The merit of the subset with each other gene, from every gene's summed ``overlap`` with the subset."""
    merits = (relevance[subset].sum() + relevance) / np.sqrt(overlap[subset].sum() + 2 * overlap + 1)
    merits[relevance == 0] = merits[subset] = -np.inf
    return merits


class Consistency(_SubsetFilter):
    """Find few genes whose patterns of levels tell the classes apart as well as those of all genes do.

    Genes are added greedily, and then any that is no longer needed is dropped. The score is information gain,
    which also breaks ties. ``n_genes`` is the most genes to keep.
    """

    citation: ClassVar[str] = "Consistency-based subset selection, on three levels per gene"

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        levels = Levels.of(X)
        gain, goal = levels.information(y), _n_inconsistent(levels, y)
        kept: list[int] = []
        errors: list[int] = []
        while not kept or (errors[-1] > goal and len(kept) != self.n_genes):
            patterns, missed = levels.take(kept).patterns(), np.zeros(len(gain))
            for pattern in np.flatnonzero(_misses(patterns, y)):
                checkpoint()
                rows = np.flatnonzero(patterns == pattern)
                missed += len(rows) - Levels(levels.codes[rows]).table(y[rows]).max(axis=0).sum(axis=0)
            missed[kept] = np.inf
            kept.append(int(np.where(missed == missed.min(), gain, -1).argmax()))
            errors.append(int(missed.min()))
        self.history_ = pd.DataFrame({"n_genes": np.arange(1, len(kept) + 1), "n_inconsistent": errors})
        for gene in kept[::-1]:
            rest = [other for other in kept if other != gene]
            if rest and _n_inconsistent(levels.take(rest), y) <= errors[-1]:
                kept = rest
        return np.array(kept), gain


def _misses(patterns: Array, y: Array) -> Array:
    """How many of each pattern's samples are outside its commonest class."""
    counts = np.zeros((patterns.max() + 1, y.max() + 1), np.intp)
    np.add.at(counts, (patterns, y), 1)
    return counts.sum(axis=1) - counts.max(axis=1)


def _n_inconsistent(levels: Levels, y: Array) -> int:
    return int(_misses(levels.patterns(), y).sum())
