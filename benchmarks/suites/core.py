"""The default method, EF-BDBA, SVM-RFE and the F-test against scikit-learn."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import biofs
from benchmarks.common import Row, arrays, expression, race, seconds
from biofs._matrix import Array
from biofs.scoring import SubsetScorer, splits_of
from biofs.selectors import EFBDBA, SVMRFE, FTest


class ScikitLearnScorer(SubsetScorer):
    def __init__(self, X: Array, y: Array, fold_of: Array) -> None:
        self._X, self._y, self._splits, self._cache = X, y, splits_of(fold_of), {}

    def __call__(self, subsets: Array, floors: Array | None = None) -> Array:
        for subset in subsets:
            if subset.tobytes() not in self._cache:
                score = cross_val_score(SVC(gamma="auto"), self._X[:, subset], self._y, cv=self._splits).mean()
                self._cache[subset.tobytes()] = round(score, 12), True
        return np.array([self._cache[subset.tobytes()][0] for subset in subsets])


class ScikitLearnEFBDBA(EFBDBA):
    def _scorer(self, Z: Array, y: Array, fold_of: Array) -> SubsetScorer:
        return ScikitLearnScorer(Z, y, fold_of)


def run(data: Path) -> Iterator[Row]:
    for name in ("colon", "all_bcrabl"):
        adata = expression(data, name)
        X, y = arrays(adata)
        for n_jobs in (1, 2):
            forest = RandomForestClassifier(500, n_jobs=n_jobs)
            ours = seconds(partial(biofs.tl.select, adata, n_jobs=n_jobs))
            theirs = seconds(partial(forest.fit, adata.X, y))
            yield race(f"`tl.select`, 15 folds, n_jobs={n_jobs}", name, "one 500-tree forest", ours, theirs)
        contests = [
            ("F-test", FTest(10), "`SelectKBest`", SelectKBest(k=10)),
            ("EF-BDBA search", EFBDBA(random_state=0), "`cross_val_score(SVC)`", ScikitLearnEFBDBA(random_state=0)),
            ("SVM-RFE, full ranking", SVMRFE(1), "`RFE(SVC)`", RFE(SVC(kernel="linear"), n_features_to_select=1)),
        ]
        for task, selector, peer_name, peer in contests:
            ours, theirs = seconds(partial(selector.fit, X, y)), seconds(partial(peer.fit, X, y), warm_up=False)
            yield race(task, name, peer_name, ours, theirs)
    yield from _first_runs(data / "expression" / "all_bcrabl.h5ad")


def _first_runs(path: Path) -> Iterator[Row]:
    for method in ("distill", "ef_bdba", "svm_rfe"):
        with TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "biofs", "select", str(path), "--method", method, "-o", folder]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            call = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
            first, later = (f"{seconds(call, warm_up=False):.1f}" for _ in range(2))
        yield {"`biofs select` on all_bcrabl": method, "First run, compiling (s)": first, "Later runs (s)": later}
