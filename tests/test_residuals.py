import numpy as np
from anndata import AnnData
from scipy import sparse
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LinearRegression

import biofs
from biofs.panel import _residuals


def confounded():
    random, y = np.random.default_rng(0), np.arange(300) % 2
    age = y + random.normal(size=300)
    X = random.random((300, 800)) * (random.random((300, 800)) < 0.1)
    X[:, :50] += age[:, None] + 5
    X[:, -3:] += 0.3 * y[:, None]
    return X, y, age[:, None]


def test_the_shortlist_holds_the_best_residuals(monkeypatch):
    X, y, age = confounded()
    monkeypatch.setattr(_residuals, "_MAX_RESIDUALS", 0)
    residuals = X - LinearRegression().fit(age, X).predict(age)
    best = np.sort(np.argsort(-f_classif(residuals, y)[0])[:500])
    np.testing.assert_array_equal(_residuals.shortlist(sparse.csr_array(X), np.arange(800), age, y, 1), best)
    np.testing.assert_allclose(_residuals.unexplained(X, age)[0], residuals / residuals.std(axis=0), atol=1e-9)


def test_covariates_work_on_a_sparse_matrix_too_large_to_be_dense(monkeypatch):
    X, y, age = confounded()
    monkeypatch.setattr(_residuals, "_MAX_RESIDUALS", 0)
    monkeypatch.setattr(biofs._matrix, "MAX_DENSIFIED_CELLS", X.size - 1)
    adata = AnnData(sparse.csr_array(X), {"label": y, "age": age[:, 0]})
    biofs.tl.select(adata, covariates=["age"], n_genes=3, cv=None, scale="none")
    assert set(biofs.get.panel(adata).genes) == {"797", "798", "799"}
