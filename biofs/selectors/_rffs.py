"""RFFS: backward elimination by a cross-validated random forest."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from biofs._errors import require_choice, require_number
from biofs._matrix import Array, Matrix
from biofs.scoring import Forests, inner_folds, splits_of
from biofs.selectors._base import Selector
from biofs.selectors._elimination import LARGEST_PANEL, best_size, share_outlasted, shrinking_sizes, sort_by_merit

_TREE_COUNTS = (50, 100, 200, 500)
_TRIES: dict[str, Callable[[int], float]] = {"sqrt": np.sqrt, "log2": np.log2, "30%": lambda n_genes: 0.3 * n_genes}


def _n_tries(rule: str, n_genes: int) -> int:
    return max(int(_TRIES[rule](n_genes)), 1)


class RFFS(Selector):
    """Drop the genes that a random forest needs least, and keep the most accurate set (Zhang et al. 2018).

    A gene's score is the share of genes that it outlasted.

    Parameters
    ----------
    n_genes
        The most genes to keep. ``None`` is 200.
    n_trees, max_features
        The size of each forest, and how many of the genes compete for a split.
    grid_search
        Choose those two by accuracy on all genes instead (RFFS-GS).
    importance
        Read the importances from the most accurate fold's forest, as published, or average all, which is steadier.
    cv
        The number of folds that score a set.
    random_state
        Seeds the folds and the forests.

    Attributes
    ----------
    n_trees_, max_features_
        The settings that were used.
    """

    citation: ClassVar[str] = "Zhang et al., BioMed Research International (2018), article 7538204"

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        n_trees: int = 100,
        max_features: Literal["sqrt", "log2", "30%"] = "sqrt",
        grid_search: bool = False,
        importance: Literal["best_fold", "mean"] = "best_fold",
        cv: int = 10,
        random_state: Any = None,
    ) -> None:
        self.n_genes = n_genes
        self.n_trees = n_trees
        self.max_features = max_features
        self.grid_search = grid_search
        self.importance = importance
        self.cv = cv
        self.random_state = random_state

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        require_number("n_trees", self.n_trees, 1, whole=True)
        require_choice("max_features", self.max_features, tuple(_TRIES))
        require_choice("importance", self.importance, ("best_fold", "mean"))
        self.folds_ = inner_folds(y, groups, self.cv, random)
        forests, splits = self._forests(X, y, np.random.default_rng(random.randint(2**31))), splits_of(self.folds_)
        order = np.arange(X.shape[1])
        settings = _search_grid(forests, y, splits, order) if self.grid_search else (self.n_trees, self.max_features)
        self.n_trees_, self.max_features_ = settings

        sizes = shrinking_sizes(len(order), min(self.n_genes or 2, 2), 0.2, 50)
        accuracy = np.zeros((len(sizes), len(splits)))
        for step, size in enumerate(sizes):
            alive, n_tries = order[:size], _n_tries(self.max_features_, size)
            importances = np.zeros((len(splits), size))
            for fold, (train, test) in enumerate(splits):
                importances[fold], votes = forests.grow(train, alive, self.n_trees_, n_tries, test)
                accuracy[step, fold] = np.count_nonzero(votes.argmax(axis=1) == y[test]) / len(test)
            merit = importances.mean(axis=0) if self.importance == "mean" else importances[accuracy[step].argmax()]
            sort_by_merit(alive, merit)
        self.history_ = pd.DataFrame({"n_genes": sizes, "accuracy": accuracy.mean(axis=1)})
        return order[: best_size(sizes, accuracy.mean(axis=1), self.n_genes or LARGEST_PANEL)], share_outlasted(order)

    def _forests(self, X: Matrix, y: Array, rng: np.random.Generator) -> Forests:
        return Forests(X, y, rng)


def _search_grid(forests: Forests, y: Array, splits: list[tuple[Array, Array]], genes: Array) -> tuple[int, str]:
    """The most accurate settings, with the fewest trees on a tie. Each forest extends the one before."""
    accuracy = {(n_trees, rule): 0.0 for n_trees in _TREE_COUNTS for rule in _TRIES}
    for rule in _TRIES:
        for train, test in splits:
            votes = np.zeros((len(test), y.max() + 1))
            for n_trees, n_more in zip(_TREE_COUNTS, np.diff(_TREE_COUNTS, prepend=0).tolist(), strict=True):
                votes += forests.grow(train, genes, n_more, _n_tries(rule, len(genes)), test)[1]
                accuracy[n_trees, rule] += np.mean(votes.argmax(axis=1) == y[test])
    return max(accuracy, key=lambda settings: round(accuracy[settings], 10))
