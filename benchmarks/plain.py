"""The published methods as they would be written on scikit-learn, and how long they would take.

Most would run for minutes or hours. So the search is run once to list the models that it asks for, an evenly spaced
sample of the list is fitted by scikit-learn, and the time is scaled up. Repeats are listed once, as a cache would
have it, and the rest of the search is not charged to the peer.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from benchmarks.common import seconds
from biofs._matrix import Array, Matrix, largest
from biofs.scoring import Forests, SettingScorer, splits_of
from biofs.selectors import EFBDBA, IWD, PFBSRFSRFE, RFFS, SVMRFEPO
from biofs.selectors._iwd.fitness import Fitness

Job = Callable[[], object]
Estimate = tuple[float, str]
"""Seconds for the whole, and what was timed."""


def extrapolate(jobs: Sequence[Job], n_timed: int, noun: str) -> Estimate:
    n_timed = min(n_timed, len(jobs))
    sample = [jobs[int((i + 0.5) * len(jobs) / n_timed)] for i in range(n_timed)]
    taken = seconds(lambda: [job() for job in sample], warm_up=False)
    return taken * len(jobs) / n_timed, f"{n_timed} of {len(jobs):,} {noun}"


class PlainForests(Forests):
    def __init__(self, X: Matrix, y: Array, rng: np.random.Generator) -> None:
        self._X, self._y, self._rng = X.astype(np.float32), y, rng

    def grow(
        self, rows: Array, genes: Array, n_trees: int, n_tries: int, held_out: Any = (), bootstrap: bool = True
    ) -> tuple[Array, Array]:
        seed = self._rng.integers(2**31)
        forest = RandomForestClassifier(n_trees, max_features=n_tries, bootstrap=bootstrap, random_state=seed)
        forest.fit(self._X[rows].take(genes, axis=1), self._y[rows])
        votes = forest.predict_proba(self._X[held_out][:, genes]) * n_trees if len(held_out) else np.empty(0)
        return forest.feature_importances_, votes


class PlainRFFS(RFFS):
    def _forests(self, X: Matrix, y: Array, rng: np.random.Generator) -> Forests:
        return PlainForests(X, y, rng)


class PlainPFBS(PFBSRFSRFE):
    def _forests(self, X: Matrix, y: Array, rng: np.random.Generator) -> Forests:
        return PlainForests(X, y, rng)

    def _eliminate(self, Z: Array, y: Array, rows: Array, fold_of: Array) -> tuple[Array, float]:
        """``RFECV`` has one step size, so one takes tenths down to 100 genes and another single genes from there."""
        Z, y, alive, outcomes = Z[rows], y[rows], np.arange(Z.shape[1]), []
        for step, least in [(0.1, 100), (1, 1)]:
            if len(alive) > least:
                rfe = RFECV(LogisticRegression(), step=step, min_features_to_select=least, cv=splits_of(fold_of[rows]))
                alive = alive[rfe.fit(Z[:, alive], y).support_]
                outcomes.append((alive, rfe.cv_results_["mean_test_score"].max()))
                alive = alive[largest((rfe.estimator_.coef_**2).sum(axis=0), least)]
        return max(outcomes[::-1], key=lambda outcome: outcome[1], default=(alive, np.nan))


def pfbs(X: Array, y: Array, n_timed: int) -> Estimate:
    n_runs = PFBSRFSRFE().n_runs
    taken = seconds(partial(PlainPFBS(n_runs=n_timed, random_state=0).fit, X, y), warm_up=False)
    return taken * n_runs / n_timed, f"{n_timed} of {n_runs} runs"


def rffs(X: Array, y: Array, n_timed: int) -> Estimate:
    jobs: list[Job] = []
    plain = PlainForests(X, y, np.random.default_rng(0))

    class Listed(Forests):
        def grow(self, rows: Array, genes: Array, n_trees: int, *rest: Any, **named: Any) -> tuple[Array, Array]:
            jobs.append(partial(plain.grow, rows, genes.copy(), n_trees, *rest, **named))
            return super().grow(rows, genes, n_trees // 10, *rest, **named)  # the list is as long either way

    class Listing(RFFS):
        def _forests(self, X: Matrix, y: Array, rng: np.random.Generator) -> Forests:
            return Listed(X, y, rng)

    Listing(random_state=0).fit(X, y)
    return extrapolate(jobs, n_timed, "forests")


def _cross_validation(model: Any, X: Array, columns: Any, y: Array, fold_of: Any, scoring: str = "accuracy") -> Job:
    return lambda: cross_val_score(model, X[:, columns], y, cv=splits_of(fold_of), scoring=scoring)


def svm_rfe_po(X: Array, y: Array, n_timed: int, tuner: Any = "pso") -> Estimate:
    jobs: dict[tuple[float, ...], Job] = {}

    class Listing(SVMRFEPO):
        def _score(self, scorer: SettingScorer, genes: Array, distances: Array) -> Any:
            columns = self.order_[: genes.shape[1]].copy()

            def score(settings: Array, floors: Array | None = None) -> Array:
                for C, gamma in np.exp2(settings):
                    jobs[len(columns), C, gamma] = _cross_validation(SVC(C=C, gamma=gamma), X, columns, y, self.folds_)
                return scorer(distances, settings, floors)

            return score

    Listing(tuner=tuner, random_state=0).fit(X, y)
    return extrapolate(list(jobs.values()), n_timed, "settings")


def iwd(X: Array, y: Array, n_timed: int) -> Estimate:
    subsets: dict[frozenset[int], None] = {}

    class Listed(Fitness):
        def _f1(self, paths: Array, shortest: int) -> Array:
            subsets.update({frozenset(path[:n]): None for path in paths for n in range(shortest, len(path) + 1)})
            return super()._f1(paths, shortest)

    class Listing(IWD):
        def _fitness(self, Z: Array, y: Array, fold_of: Array) -> Fitness:
            return Listed(Z, y, fold_of)

    fitted = Listing(random_state=0).fit(X, y)
    pool = X[:, fitted.pool_]
    jobs = [_cross_validation(GaussianNB(), pool, list(subset), y, fitted.folds_, "f1_macro") for subset in subsets]
    return extrapolate(jobs, n_timed, "subsets")


def ef_bdba(X: Array, y: Array, n_timed: int) -> Estimate:
    jobs: dict[bytes, Job] = {}

    class Listing(EFBDBA):
        def _scorer(self, Z: Array, y: Array, fold_of: Array) -> Any:
            scorer = super()._scorer(Z, y, fold_of)

            def score(subsets: Array, floors: Array | None = None) -> Array:
                for subset in subsets.copy():
                    jobs[subset.tobytes()] = _cross_validation(SVC(gamma="auto"), Z, subset, y, fold_of)
                return scorer(subsets, floors)

            score.n_subsets = 0  # type: ignore[attr-defined]
            return score

    Listing(random_state=0).fit(X, y)
    return extrapolate(list(jobs.values()), n_timed, "subsets")
