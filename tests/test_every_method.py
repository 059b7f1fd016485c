"""What every registered method must do."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import biofs
from biofs import _matrix
from biofs.tl import _select
from biofs.transforms import Prepare


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_estimator_checks(selector):
    check_estimator(selector, on_skip=None)


def test_works_in_a_pipeline(selector, array):
    pipeline = make_pipeline(Prepare(), selector.set_params(random_state=0), LogisticRegression())
    assert cross_val_score(pipeline, array.X, array.obs["label"], cv=3, error_score="raise").mean() > 0.8


@pytest.mark.parametrize("classes", [2, 3, (4, 1)])
def test_recovers_planted_genes(selector, classes):
    adata = biofs.datasets.simulate_array(120, 150, n_informative=6, effect=3, classes=classes)
    biofs.tl.select(adata, method=selector, n_genes=4, cv=3, n_repeats=1)
    chosen = adata.var[adata.var["selected"]]
    assert 1 <= len(chosen) <= 4
    assert chosen["informative"].mean() >= 0.5
    assert biofs.get.performance(adata).loc["balanced_accuracy", "held_out"] > 0.8


def test_same_result_on_any_n_jobs(selector, array):
    one, two = (biofs.tl.select(array, method=selector, cv=3, n_repeats=1, n_jobs=n, copy=True) for n in (1, 2))
    pd.testing.assert_frame_equal(one.var, two.var, check_exact=True)
    np.testing.assert_array_equal(one.obsm["selected_proba"], two.obsm["selected_proba"])
    assert one.uns["selected"]["panel"] == two.uns["selected"]["panel"]


def test_sparse_input_gives_the_dense_result(selector, counts):
    counts.X = counts.X.astype(np.float64)
    dense = biofs.tl.select(counts, method=selector, n_genes=3, cv=None, copy=True)
    counts.X = sparse.csc_matrix(counts.X)
    biofs.tl.select(counts, method=selector, n_genes=3, cv=None)
    assert biofs.get.panel(counts).genes == biofs.get.panel(dense).genes
    expected = biofs.get.panel(dense).predict_proba(dense)
    np.testing.assert_allclose(biofs.get.panel(counts).predict_proba(counts), expected, atol=2e-3)


def test_a_sparse_matrix_is_made_dense_only_in_parts(selector, monkeypatch):
    random, y = np.random.default_rng(0), np.arange(60) % 3
    X = random.normal(size=(60, 2400)) * (random.random((60, 2400)) < 0.1)
    X[:, :12] += 3 * (y[:, None] == np.arange(12) % 3) * random.random((60, 12))
    expected = biofs.tl.select(AnnData(X, {"label": y}), method=selector, n_genes=3, cv=None, scale="none", copy=True)

    sizes, plain = [], sparse.csr_array.toarray
    monkeypatch.setattr(_matrix, "_OPERATIONS_PER_VALUE", 4000)
    for form in (sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.csc_matrix):
        monkeypatch.setattr(form, "toarray", lambda X, *a, **k: sizes.append(np.prod(X.shape)) or plain(X, *a, **k))
    adata = AnnData(sparse.csr_array(X), {"label": y})
    biofs.tl.select(adata, method=selector, n_genes=3, cv=None, scale="none")
    assert 0 < max(sizes) < X.size / 2
    assert biofs.get.panel(adata).genes == biofs.get.panel(expected).genes


def test_panel_survives_json(selector, array, tmp_path):
    biofs.tl.select(array, method=selector, cv=None)
    panel = biofs.get.panel(array)
    panel.save(tmp_path / "panel.json")
    loaded = biofs.Panel.load(tmp_path / "panel.json")
    pd.testing.assert_frame_equal(loaded.predict_proba(array), panel.predict_proba(array), check_exact=True)
    assert (loaded.predict(array) == array.obs["label"]).mean() > 0.85


@pytest.mark.parametrize("data", ["array", "counts"])
def test_held_out_samples_cannot_change_their_folds_panel(selector, data, request, monkeypatch):
    adata, outcomes, validate = request.getfixturevalue(data), [], _select.fit_and_validate
    monkeypatch.setattr(_select, "fit_and_validate", lambda *a: outcomes.append(validate(*a)) or outcomes[-1])
    random, held_out = np.random.default_rng(0), np.arange(adata.n_obs) < 15
    adata.X[random.random(adata.shape) < 0.02] = np.nan
    changed = adata.copy()
    changed.X[held_out] = random.normal(0, 500, (15, adata.n_vars))
    changed.obs.loc[held_out, "label"] = np.where(adata.obs["label"][held_out] == "case", "control", "case")

    for version in (adata, changed):
        biofs.tl.select(version, method=clone(selector), cv=PredefinedSplit(np.where(held_out, 0, -1)))

    before, after = outcomes
    assert before.folds[0].panel.to_json() == after.folds[0].panel.to_json()
    assert before.final.panel.to_json() != after.final.panel.to_json()
