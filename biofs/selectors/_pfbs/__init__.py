"""PFBS-RFS-RFE: a bootstrap, a forest and logistic elimination, run many times."""

from math import isqrt
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from biofs._errors import require_choice, require_number
from biofs._matrix import Array, Matrix, dense_columns, zscores
from biofs.scoring import Forests, inner_folds
from biofs.selectors._base import Selector
from biofs.selectors._pfbs.rfe import cross_validated_rfe


class PFBSRFSRFE(Selector):
    """Keep the genes that a bootstrapped forest, then logistic RFE, choose most often (Abdelwahed et al. 2022).

    A gene's score is the share of runs that chose it. The panel is the genes chosen in at least half of the
    runs or, if there are none, the most frequent ones, as many as a median run chose.

    Parameters
    ----------
    n_genes
        The most genes that a run, and the panel, may hold.
    position
        Resample the rows before the forest (``"outer"``, OFBS), for each tree (``"inner"``, IFBS), or ``"both"``.
    n_runs, n_trees
        The number of runs, and the size of each one's forest.
    cv
        The number of folds that choose a run's size. Copies of a sample share a fold.
    random_state
        Seeds the folds, the resampling and the forests.

    Attributes
    ----------
    subsets_
        The columns that each run chose.
    intersection_
        The columns that every run chose: the paper's biomarkers. Often there are none.
    """

    citation: ClassVar[str] = (
        "Abdelwahed, El-Tawel and Makhlouf, BioData Mining 15:24 (2022), doi:10.1186/s13040-022-00304-y"
    )

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        position: Literal["both", "outer", "inner"] = "both",
        n_runs: int = 20,
        n_trees: int = 100,
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.n_genes = n_genes
        self.position = position
        self.n_runs = n_runs
        self.n_trees = n_trees
        self.cv = cv
        self.random_state = random_state

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        require_choice("position", self.position, ("both", "outer", "inner"))
        require_number("n_runs", self.n_runs, 1, whole=True)
        require_number("n_trees", self.n_trees, 1, whole=True)
        self.folds_ = inner_folds(y, groups, self.cv, random)
        rng = np.random.default_rng(random.randint(2**31))
        forests, genes = self._forests(X, y, rng), np.arange(X.shape[1])
        classes = [np.flatnonzero(y == label) for label in range(y.max() + 1)]
        self.subsets_: list[Array] = []
        counts, total_importance, history = np.zeros(len(genes), np.intp), np.zeros(len(genes)), []
        for run in range(1, self.n_runs + 1):
            rows = np.concatenate(classes if self.position == "inner" else [rng.choice(c, len(c)) for c in classes])
            importance, _ = forests.grow(
                rows, genes, self.n_trees, isqrt(len(genes)), bootstrap=self.position != "outer"
            )
            passed = np.flatnonzero(importance >= min(importance.mean(), importance.max()))  # a mean can round up
            kept, accuracy = self._eliminate(zscores(dense_columns(X, passed)), y, rows, self.folds_)
            self.subsets_.append(np.sort(passed[kept]))
            counts[passed[kept]] += 1
            total_importance += importance
            history.append((run, len(passed), len(kept), accuracy, np.count_nonzero(counts == run)))
        self.history_ = pd.DataFrame(history, columns=["run", "n_after_forest", "n_genes", "accuracy", "n_in_all_runs"])
        self.intersection_ = np.flatnonzero(counts == self.n_runs)
        size = np.count_nonzero(2 * counts >= self.n_runs) or int(self.history_["n_genes"].median())
        return np.lexsort((-total_importance, -counts))[:size][: self.n_genes], counts / self.n_runs

    def _forests(self, X: Matrix, y: Array, rng: np.random.Generator) -> Forests:
        return Forests(X, y, rng)

    def _eliminate(self, Z: Array, y: Array, rows: Array, fold_of: Array) -> tuple[Array, float]:
        drawn, copies = np.unique(rows, return_counts=True)
        return cross_validated_rfe(Z[drawn], y[drawn], copies, fold_of[drawn], self.n_genes)
