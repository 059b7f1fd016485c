"""How long other libraries take to choose ``k`` genes as one of biofs's methods does.

They get all cores if they can use them. Those that count get the levels ready made.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2, mutual_info_classif
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from benchmarks.plain import extrapolate
from benchmarks.suites import accuracy
from benchmarks.sweep.tasks import Times, timed, times
from biofs._matrix import Array
from biofs.selectors._levels import Levels

with warnings.catch_warnings():  # importing mrmr silences every warning
    import fast_select
    import mrmr


def _on_some_genes(name: str, work: Callable[[Array], object], X: Array, n_timed: int, order: int = 1) -> Times:
    """Scale up by the order of the peer's cost: 2 if it compares every pair of genes."""
    part = X[:, :n_timed].copy()
    taken = timed(partial(work, part)) * (X.shape[1] / part.shape[1]) ** order
    return {f"{name}, timed on {n_timed:,} genes": taken}


def _model(model: Any, X: Array, y: Array, k: int) -> Times:
    return times({f"`{type(model).__name__}`": partial(model.fit, X, y)})


def _distill(X: Array, y: Array, k: int) -> Times:
    return times({"abess": partial(accuracy.PEERS["abess"], X, y, k)})


def _ftest(X: Array, y: Array, k: int) -> Times:
    return _model(SelectKBest(k=k), X, y, k)


def _lasso(X: Array, y: Array, k: int) -> Times:
    return _model(Lasso(0.01), X, y, k) | times({"`lars_path`": partial(accuracy.PEERS["Lasso"], X, y, k)})


def _chi2(X: Array, y: Array, k: int) -> Times:
    return times(
        {"`chi2`": lambda: chi2(minmax_scale(X), y), "fast-select": lambda: fast_select.chi2(minmax_scale(X), y)}
    )


def _info_gain(X: Array, y: Array, k: int) -> Times:
    def gene_by_gene(codes: Array) -> list[float]:
        return [fast_select.calculate_mi_single_pair(gene, y, backend="cpu") for gene in codes.T]

    codes, plain = Levels.of(X).codes, partial(mutual_info_classif, y=y, discrete_features=True)
    return _on_some_genes("`mutual_info_classif`", plain, codes, 200) | _on_some_genes(
        "fast-select", gene_by_gene, codes, 2_000
    )


def _mrmr(X: Array, y: Array, k: int) -> Times:
    def by_correlation(values: Array) -> object:
        return mrmr.mrmr_classif(pd.DataFrame(values), pd.Series(y), K=k, n_jobs=1, show_progress=False)

    by_information = partial(fast_select.mRMR(k, backend="cpu").fit, y=y)
    return _on_some_genes("mrmr-selection", by_correlation, X, 200) | _on_some_genes(
        "fast-select", by_information, Levels.of(X).codes, 1_000, order=2
    )


def _cfs(X: Array, y: Array, k: int) -> Times:
    fit = partial(fast_select.CFS(backend="cpu").fit, y=y)
    return _on_some_genes("fast-select", fit, Levels.of(X).codes, 1_000, order=2)


def _relieff(X: Array, y: Array, k: int) -> Times:
    return times({"fast-select": partial(fast_select.ReliefF(k, n_neighbors=10, backend="cpu", n_jobs=-1).fit, X, y)})


def _svm_rfe(X: Array, y: Array, k: int) -> Times:
    def fit(n_genes: int) -> Array:
        return SVC(kernel="linear").fit(X[:, :n_genes], y).coef_

    jobs = [partial(fit, n_genes) for n_genes in np.arange(k, X.shape[1] + 1)]
    return {"`RFE(SVC)`, timed on 2 of its fits": extrapolate(jobs, 2, "fits")[0]}


PEERS: dict[str, Callable[[Array, Array, int], Times]] = {
    "distill": _distill,
    "mrmr": _mrmr,
    "svm_rfe": _svm_rfe,
    "fisher": _ftest,
    "ftest": _ftest,
    "lasso": _lasso,
    "ridge": partial(_model, Ridge(10.0)),
    "linear_regression": partial(_model, LinearRegression()),
    "random_forest": partial(_model, RandomForestClassifier(n_jobs=-1, random_state=0)),
    "chi2": _chi2,
    "info_gain": _info_gain,
    "relieff": _relieff,
    "cfs": _cfs,
}
