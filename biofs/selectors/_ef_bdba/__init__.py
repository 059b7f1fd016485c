"""EF-BDBA: an ensemble filter, then a search by differential evolution and African vultures."""

from typing import Any, ClassVar, Literal

import numpy as np

from biofs._errors import require_choice, require_number
from biofs._matrix import Array, Matrix, Moments, dense_columns, zscores
from biofs.scoring import SVM, SubsetScorer, inner_folds
from biofs.selectors._base import Selector
from biofs.selectors._ef_bdba.pool import ensemble_pool
from biofs.selectors._ef_bdba.search import Search


class EFBDBA(Selector):
    """Filter the genes to a pool, then evolve subsets of it by SVM accuracy (Li et al. 2023).

    The defaults are the paper's. The chosen genes are ordered, and all genes scored, by Fisher's score.

    Parameters
    ----------
    n_genes
        The most genes that a subset may hold.
    population, generations
        The size and length of the search.
    alpha
        The crossover rate at the start.
    f_min, f_max
        The mutation scale falls from ``f_max`` to ``f_min``.
    pool_size
        How many genes pass the Fisher filter.
    filter_mode
        ``"paper"`` is the redundancy filter as published, which takes two classes and depends on the order of
        the samples. ``"stable"`` calls genes redundant at a correlation of 0.7.
    transfer
        The vultures' binarisation, ``"printed"`` as in the paper or ``"reversed"``, its likely intent.
    flip
        Also flip one bit of each evolution trial on average, which lets lost genes return.
    balanced
        Weight the SVM's classes and search by balanced accuracy.
    clean
        Have ``tl.select`` blank outliers by Tukey's rule and refill them from the 3 nearest samples.
        This can erase the signal of a rare class.
    cv
        The number of folds that score a subset.
    random_state
        Seeds the filter, the folds and the search.

    Attributes
    ----------
    pool_
        The columns that were searched.
    accuracy_
        The chosen subset's accuracy on the search's own folds: apparent, and so optimistic.
    n_subsets_
        How many distinct subsets were scored.
    """

    _compares_all_pairs: ClassVar[bool] = True
    citation: ClassVar[str] = "Li, Chi, Yu and Xie, BMC Bioinformatics 24:130 (2023), doi:10.1186/s12859-023-05247-7"

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        population: int = 30,
        generations: int = 500,
        alpha: float = 0.9,
        f_min: float = 0.1,
        f_max: float = 0.9,
        pool_size: int = 100,
        filter_mode: Literal["stable", "paper"] = "stable",
        transfer: Literal["printed", "reversed"] = "printed",
        flip: bool = False,
        balanced: bool = False,
        clean: bool = True,
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.n_genes = n_genes
        self.population = population
        self.generations = generations
        self.alpha = alpha
        self.f_min = f_min
        self.f_max = f_max
        self.pool_size = pool_size
        self.filter_mode = filter_mode
        self.transfer = transfer
        self.flip = flip
        self.balanced = balanced
        self.clean = clean
        self.cv = cv
        self.random_state = random_state

    def classifier(self) -> SVM:
        return SVM(class_weight="balanced" if self.balanced else None)

    def cleans_outliers(self) -> bool:
        return self.clean

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        self._check_parameters()
        self.folds_ = inner_folds(y, groups, self.cv, random)
        rng = np.random.default_rng(random.randint(2**31))
        fisher = Moments.of(X, y).fisher
        self.pool_ = ensemble_pool(X, y, fisher, self.pool_size, self.filter_mode, rng)
        scorer = self._scorer(zscores(dense_columns(X, self.pool_)), y, self.folds_)
        search = Search(
            size=self.population,
            generations=self.generations,
            alpha=self.alpha,
            f_min=self.f_min,
            f_max=self.f_max,
            reverse_transfer=self.transfer == "reversed",
            flip=self.flip,
        )
        subset, self.history_ = search.run(scorer, len(self.pool_), self.n_genes or len(self.pool_), rng)
        self.accuracy_ = float(self.history_["accuracy"].iloc[-1])
        self.n_subsets_ = scorer.n_subsets
        return self.pool_[subset], fisher

    def _scorer(self, Z: Array, y: Array, fold_of: Array) -> SubsetScorer:
        return SubsetScorer(Z, y, fold_of, self.classifier(), balanced=self.balanced)

    def _check_parameters(self) -> None:
        require_number("population", self.population, 4, whole=True)
        require_number("generations", self.generations, 1, whole=True)
        require_number("pool_size", self.pool_size, 1, whole=True)
        require_number("alpha", self.alpha, 0, 1)
        require_number("f_min", self.f_min, 0)
        require_number("f_max", self.f_max, self.f_min)
        require_choice("filter_mode", self.filter_mode, ("stable", "paper"))
        require_choice("transfer", self.transfer, ("printed", "reversed"))
