"""SVM-RFE-PO, IWD, PFBS, RFFS, mRMR and ReliefF against their peers, on one core each."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectFdr, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline

from benchmarks import plain
from benchmarks.common import Row, arrays, expression, race, seconds
from biofs._matrix import Array
from biofs._parallel import single_blas_thread
from biofs.selectors import IWD, MRMR, PFBSRFSRFE, RFFS, SVMRFEPO, ReliefF
from biofs.selectors._levels import Levels

_SETS = ("colon", "all_bcrabl")


def run(data: Path) -> Iterator[Row]:
    sets = {name: arrays(expression(data, name)) for name in _SETS}
    with single_blas_thread():
        for contests in (_searches, _filters):
            for name, (X, y) in sets.items():
                yield from contests(name, X, y)
        yield from _accuracy(sets)


def _searches(name: str, X: Array, y: Array) -> Iterator[Row]:
    def contest(task: str, selector: Any, X: Array, peer: str, theirs: plain.Estimate) -> Row:
        return race(task, name, f"{peer}; timed {theirs[1]}", seconds(partial(selector.fit, X, y)), theirs[0])

    passed = np.ascontiguousarray(SelectFdr(alpha=0.2).fit_transform(X, y))
    tuners: tuple[Any, ...] = ("grid", "pso", "ga")
    for tuner in tuners:
        task, selector = f"SVM-RFE-PO, {tuner}, {passed.shape[1]} filtered genes", SVMRFEPO(tuner=tuner, random_state=0)
        yield contest(task, selector, passed, "`cross_val_score(SVC)`", plain.svm_rfe_po(passed, y, 150, tuner))
    yield contest("IWD", IWD(random_state=0), X, "`cross_val_score(GaussianNB)`", plain.iwd(X, y, 150))
    yield contest("PFBS", PFBSRFSRFE(random_state=0), X, "`RandomForestClassifier`, `RFECV`", plain.pfbs(X, y, 2))
    yield contest("RFFS", RFFS(random_state=0), X, "`RandomForestClassifier`", plain.rffs(X, y, 40))


def _filters(name: str, X: Array, y: Array) -> Iterator[Row]:
    with warnings.catch_warnings():  # importing mrmr silences every warning
        import fast_select
        import mrmr

    ours, theirs = MRMR(10, criterion="f_correlation"), []
    options = {"K": 10, "n_jobs": 1, "show_progress": False}
    taken = seconds(lambda: theirs.append(mrmr.mrmr_classif(pd.DataFrame(X), pd.Series(y), **options)), warm_up=False)
    own = seconds(partial(ours.fit, X, y))
    agreement = "the same" if ours.selected_.tolist() == theirs[0] else "other"
    yield race(f"mRMR, F over correlation, 10 genes ({agreement} genes)", name, "`mrmr-selection`", own, taken)

    codes, peer = Levels.of(X).codes, fast_select.mRMR(50, backend="cpu")
    peer.fit(codes[:, :60], y)
    own, taken = seconds(partial(MRMR(50).fit, X, y)), seconds(partial(peer.fit, codes, y), warm_up=False)
    yield race("mRMR, mutual information, 50 genes", name, "`fast-select`, all cores", own, taken)

    own = seconds(partial(ReliefF(10).fit, X, y), runs=200)
    peer = fast_select.ReliefF(10, n_neighbors=10, backend="cpu", n_jobs=-1)
    yield race("ReliefF", name, "`fast-select`, all cores", own, seconds(partial(peer.fit, X, y), runs=200))


def _accuracy(sets: dict[str, tuple[Array, Array]]) -> Iterator[Row]:
    """Held-out balanced accuracy of both forms, with budgets that scikit-learn can finish."""
    contests = [
        ("PFBS, 3 runs", "all", {"n_runs": 3}, PFBSRFSRFE, plain.PlainPFBS),
        ("RFFS, 30 genes, 3 folds, 50 trees", 30, {"cv": 3, "n_trees": 50}, RFFS, plain.PlainRFFS),
    ]
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0)
    for task, k, options, *forms in contests:
        for name, (X, y) in sets.items():
            scores = np.zeros((2, folds.get_n_splits()))
            for (side, form), (fold, (train, test)) in product(enumerate(forms), enumerate(folds.split(X, y))):
                steps = (
                    SelectKBest(k=k),
                    form(random_state=fold, **options),
                    LogisticRegression(class_weight="balanced"),
                )
                calls = make_pipeline(*steps).fit(X[train], y[train]).predict(X[test])
                scores[side, fold] = balanced_accuracy_score(y[test], calls)
            means = {"biofs": scores[0].mean(), "scikit-learn": scores[1].mean()}
            error = {"Standard error of the difference": np.diff(scores, axis=0).std(ddof=1) / np.sqrt(scores.shape[1])}
            yield {"Held-out balanced accuracy": task, "Data": name} | means | error
