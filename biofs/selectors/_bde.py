"""Traditional binary differential evolution, the search that EF-BDBA is compared with."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from biofs._errors import require_number
from biofs._interrupts import checkpoint
from biofs._kernels.bdba import trim
from biofs._matrix import Array, Matrix, Moments, dense_columns, largest, zscores
from biofs.scoring import SVM, SubsetScorer, inner_folds
from biofs.selectors._base import Selector


class BDE(Selector):
    """Evolve subsets of Fisher's best genes by SVM accuracy alone, which leaves panels large.

    The chosen genes are ordered, and all genes scored, by Fisher's score.

    Parameters
    ----------
    n_genes
        The most genes that a subset may hold.
    population, generations
        The size and length of the search.
    mutation, crossover
        Differential evolution's F and CR.
    pool_size
        How many genes are searched.
    cv
        The number of folds that score a subset.
    random_state
        Seeds the folds and the search.
    """

    _compares_all_pairs: ClassVar[bool] = True
    citation: ClassVar[str] = "Binary differential evolution, as in Li et al., BMC Bioinformatics 24:130 (2023)"

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        population: int = 30,
        generations: int = 500,
        mutation: float = 0.5,
        crossover: float = 0.5,
        pool_size: int = 100,
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.n_genes = n_genes
        self.population = population
        self.generations = generations
        self.mutation = mutation
        self.crossover = crossover
        self.pool_size = pool_size
        self.cv = cv
        self.random_state = random_state

    def classifier(self) -> SVM:
        return SVM()

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        for name, least in {"population": 4, "generations": 1, "pool_size": 1}.items():
            require_number(name, getattr(self, name), least, whole=True)
        require_number("mutation", self.mutation, 0)
        require_number("crossover", self.crossover, 0, 1)
        self.folds_ = inner_folds(y, groups, self.cv, random)
        rng, fisher = np.random.default_rng(random.randint(2**31)), Moments.of(X, y).fisher
        pool = largest(fisher, self.pool_size)
        score = SubsetScorer(zscores(dense_columns(X, pool)), y, self.folds_, self.classifier())

        subsets = self._repair(rng.random((self.population, len(pool))) < 0.5, rng)
        accuracy, history = score(subsets), []
        for generation in range(1, self.generations + 1):
            checkpoint()
            trials = self._repair(self._trials(subsets, rng), rng)
            needed = accuracy + 1e-8 * (trials.sum(axis=1) > subsets.sum(axis=1))  # ties go to the smaller subset
            rows = np.flatnonzero(needed <= 1)
            if len(rows):
                scores = score(trials[rows], needed[rows])
                wins = scores >= needed[rows]
                subsets[rows[wins]], accuracy[rows[wins]] = trials[rows[wins]], scores[wins]
            best = np.lexsort((subsets.sum(axis=1), -accuracy))[0]
            history.append((generation, accuracy[best], accuracy[best], subsets[best].sum()))
        self.history_ = pd.DataFrame(history, columns=["generation", "fitness", "accuracy", "n_genes"])
        return pool[subsets[best]], fisher

    def _trials(self, subsets: Array, rng: np.random.Generator) -> Array:
        size, length = subsets.shape
        donors = (rng.random((size, size)) + np.eye(size)).argsort()[:, :3]  # never the parent itself
        base, plus, minus = subsets[donors.T].astype(np.float64)
        mutants = rng.random(subsets.shape) < expit(base + self.mutation * (plus - minus))
        crossed = rng.random(subsets.shape) <= self.crossover
        crossed[np.arange(size), rng.integers(length, size=size)] = True
        return np.where(crossed, mutants, subsets)

    def _repair(self, subsets: Array, rng: np.random.Generator) -> Array:
        empty = np.flatnonzero(~subsets.any(axis=1))
        subsets[empty, rng.integers(subsets.shape[1], size=len(empty))] = True
        trim(subsets, self.n_genes or subsets.shape[1], rng)
        return subsets
