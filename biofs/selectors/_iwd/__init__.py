"""PHFS-IWD: an ensemble filter, then intelligent water drops with a local search."""

from random import Random
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from biofs._errors import require_choice, require_number
from biofs._interrupts import checkpoint
from biofs._kernels.iwd import SOIL_LIMIT, walk
from biofs._matrix import Array, Matrix, Moments, dense_columns, largest, zscores
from biofs.scoring import NaiveBayes, inner_folds
from biofs.selectors._base import Selector
from biofs.selectors._iwd.fitness import Fitness
from biofs.selectors._iwd.local_search import LocalSearch, Solution
from biofs.selectors._levels import Levels
from biofs.selectors._relieff import relieff_scores

_WALK_LENGTH = 15
_REINFORCEMENT = 0.9


class IWD(Selector):
    """Filter the genes to a pool, then search it with water drops and naive Bayes (Alhenawi et al. 2023).

    Only the outline is the paper's: the filters, the fitness and every setting are reconstructed. The chosen
    genes are ordered, and all genes scored, by the filters' mean rank, scaled so that the best possible is 1.

    Parameters
    ----------
    n_genes
        The most genes that a drop collects. ``None`` is 15.
    local_search
        What refines the best subset of each iteration.
    n_drops, iterations
        The size and length of the search.
    pool_size
        How many genes pass the filters.
    soil, velocity
        Every edge's soil and every drop's velocity at the start.
    cv
        The number of folds that score a subset.
    random_state
        Seeds the folds and the search.

    Attributes
    ----------
    pool_
        The columns that were searched.
    fitness_
        The chosen subset's fitness on the search's own folds, which is optimistic.
    """

    _compares_all_pairs: ClassVar[bool] = True
    citation: ClassVar[str] = (
        "Alhenawi, Al-Sayyed, Hudaib and Mirjalili, Computational Biology and Chemistry (2023), "
        "doi:10.1016/j.compbiolchem.2022.107809"
    )

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        local_search: Literal["hill_climbing", "tabu", "nlsa", "none"] = "hill_climbing",
        n_drops: int = 20,
        iterations: int = 50,
        pool_size: int = 100,
        soil: float = 1000.0,
        velocity: float = 4.0,
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.n_genes = n_genes
        self.local_search = local_search
        self.n_drops = n_drops
        self.iterations = iterations
        self.pool_size = pool_size
        self.soil = soil
        self.velocity = velocity
        self.cv = cv
        self.random_state = random_state

    def classifier(self) -> NaiveBayes:
        return NaiveBayes()

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        require_choice("local_search", self.local_search, ("hill_climbing", "tabu", "nlsa", "none"))
        for name in ("n_drops", "iterations", "pool_size"):
            require_number(name, getattr(self, name), 1, whole=True)
        require_number("soil", self.soil, 0, SOIL_LIMIT)
        require_number("velocity", self.velocity, 0)
        self.folds_ = inner_folds(y, groups, self.cv, random)
        filters = [Moments.of(X, y).fisher, Levels.of(X).information(y), relieff_scores(X, y)]
        scores = rankdata(filters, axis=1).mean(axis=0) / X.shape[1]
        self.pool_ = largest(scores, self.pool_size)
        Z = zscores(dense_columns(X, self.pool_))
        self.fitness_, path = self._search(self._fitness(Z, y, self.folds_), np.abs(Z.T @ Z) / len(Z), random)
        return self.pool_[np.sort(path)], scores

    def _fitness(self, Z: Array, y: Array, fold_of: Array) -> Fitness:
        return Fitness(Z, y, fold_of)

    def _search(self, fitness: Fitness, correlation: Array, random: np.random.RandomState) -> Solution:
        length = min(self.n_genes or _WALK_LENGTH, len(correlation))
        local = LocalSearch(fitness, len(correlation), length, Random(int(random.randint(2**31))))
        soil, best, history = np.full(correlation.shape, float(self.soil)), Solution(-np.inf, []), []
        for iteration in range(1, self.iterations + 1):
            checkpoint()
            paths, loads = walk(soil, correlation, float(self.velocity), random.random((self.n_drops, length)))
            values = fitness.of_prefixes(paths)
            last, drop = divmod(int(values.T.argmax()), self.n_drops)
            found = Solution(values[drop, last], paths[drop, : last + 1].tolist())
            refined = found if self.local_search == "none" else getattr(local, self.local_search)(found)
            _reinforce(soil, refined.path, loads[drop, last])
            best = max(best, refined, key=lambda solution: (solution.fitness, -len(solution.path)))
            history.append((iteration, best.fitness, len(best.path), found.fitness, refined.fitness))
        self.history_ = pd.DataFrame(history, columns=["iteration", "fitness", "n_genes", "walked", "refined"])
        return best


def _reinforce(soil: Array, path: list[int], load: float) -> None:
    if len(path) > 1:
        changed = (1 + _REINFORCEMENT) * soil[path[:-1], path[1:]] - _REINFORCEMENT * load / (len(path) - 1)
        soil[path[:-1], path[1:]] = soil[path[1:], path[:-1]] = changed.clip(-SOIL_LIMIT, SOIL_LIMIT)
