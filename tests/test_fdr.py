import json

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import biofs
from biofs import BiofsError
from biofs.transforms import FDRFilter, prepare


def planted(n=30, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % n_classes
    X = rng.normal(8, 1 + y[:, None] / 4, (n, 200))
    X[:, :5] += 4 * (y == 1)[:, None]
    return X, y


def fitted(X, y, obs=None, reference=0, **options):
    return FDRFilter("bh", **options).fit_prepared(X, prepare(X, "log"), y, reference, obs, with_changes=True)


@given(st.integers(4, 40), st.integers(0, 1000))
def test_two_classes_get_welchs_t_test(n, seed):
    X, y = planted(n, seed=seed)
    table, expected = fitted(X, y).table_, stats.ttest_ind(X[y == 1], X[y == 0], equal_var=False).pvalue
    np.testing.assert_allclose(table["pvals"], expected, rtol=1e-7)
    np.testing.assert_allclose(table["pvals_adj"], stats.false_discovery_control(expected), rtol=1e-7)
    np.testing.assert_allclose(table["logfoldchanges"], X[y == 1].mean(0) - X[y == 0].mean(0), atol=1e-10)


def test_a_class_of_one_gets_the_pooled_test():
    X, y = planted()
    y[0] = 2
    expected = stats.f_oneway(*(X[y == code] for code in range(3))).pvalue
    np.testing.assert_allclose(fitted(X, y).table_["pvals"], expected, rtol=1e-8)


@pytest.mark.parametrize("covariates", [(), ("age",)])
def test_sparse_equals_dense_and_stays_sparse(covariates, monkeypatch):
    X, y = planted(n_classes=3)
    X[X < 8] = 0
    obs = pd.DataFrame({"age": np.arange(30) ** 2})
    expected = fitted(X, y, obs, covariates=covariates).table_
    monkeypatch.setattr("biofs._matrix.MAX_DENSIFIED_CELLS", 1000)
    pd.testing.assert_frame_equal(fitted(sparse.csr_array(X), y, obs, covariates=covariates).table_, expected)


def test_patients_as_a_covariate_give_the_paired_test():
    X, y = planted()
    obs = pd.DataFrame({"patient": np.arange(30) // 2, "batch": np.arange(30) // 10})
    result = fitted(X, y, obs, covariates=["patient", "batch"])
    np.testing.assert_allclose(result.table_["pvals"], stats.ttest_rel(X[y == 1], X[y == 0]).pvalue, rtol=1e-8)
    assert result.details_["covariates"] == "patient (15 groups), batch (3 groups)"


def test_the_reference_fixes_the_sign():
    X, y = planted(n_classes=3)
    assert (fitted(X, y).table_["logfoldchanges"][:5] > 3).all()
    assert (fitted(X, y, reference=1).table_["logfoldchanges"][:5] < -3).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_genes_without_spread(n_classes):
    X, y = planted(n_classes=n_classes)
    X[:, 10], X[:, 11], X[:, 12] = 3, y, np.arange(30) == 0
    pvals = fitted(X, y).table_["pvals"]
    assert np.isnan(pvals[10])
    assert pvals[11] < 1e-20
    assert pvals[12] > 0.2


def test_topping_up_takes_the_best_and_says_so():
    X, y = planted()
    with pytest.warns(UserWarning, match="Only 5 genes passed"):
        result = FDRFilter("bh", fdr=0.001, min_genes=8).fit(X, y)
    assert set(result.get_support(indices=True)) == set(result.table_["pvals"].nsmallest(8).index)
    assert [result.details_[name] for name in ("n_passed", "n_kept", "topped_up")] == [5, 8, True]


def test_shuffled_labels_pass_nothing():
    X, y = planted()
    rng = np.random.default_rng(0)
    assert sum(fitted(X, rng.permutation(y), min_genes=0).support_.any() for _ in range(100)) <= 10


def test_in_a_pipeline():
    X, y = planted()
    pipeline = make_pipeline(FDRFilter("bh", min_genes=1), LogisticRegression())
    assert cross_val_score(pipeline, X, np.array(["a", "b"])[y]).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": "deseq"}, "The tests are"),
        ({"test": "edger"}, "edgeR needs raw counts"),
        ({"fdr": 5}, "fdr is 5"),
        ({"covariates": ["absent"]}, "no covariate column 'absent'"),
        ({"covariates": "label"}, "confounded"),
        ({"covariates": ["gappy"]}, "missing for"),
    ],
)
def test_bad_arguments_change_nothing(array, options, message):
    array.obs["gappy"] = [np.nan, *range(59)]
    with pytest.raises(BiofsError, match=message):
        biofs.pp.fdr_filter(array, **{"test": "bh"} | options)
    assert "fdr_pass" not in array.uns
    assert "pvals" not in array.var


def test_pp_stores_what_survives_h5ad(tmp_path):
    X, y = planted()
    adata = anndata.AnnData(X, obs={"label": np.array(["tumour", "normal"])[y]})
    assert biofs.pp.fdr_filter(adata, test="bh", copy=True).var["fdr_pass"].any()
    assert "pvals" not in adata.var
    biofs.pp.fdr_filter(adata, test="bh", fdr=0.001)
    biofs.pp.fdr_filter(adata, test="bh", fdr=1e-300, key_added="strict")
    adata.write_h5ad(tmp_path / "a.h5ad")
    back = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert list(np.flatnonzero(back.var["fdr_pass"])) == [0, 1, 2, 3, 4]
    assert (back.var["logfoldchanges"].iloc[:5] < -3).all()
    assert set(back.uns["fdr_pass"]["genes"].index) == set(back.var_names[:5])
    assert not back.var["strict"].any()
    np.testing.assert_array_equal(back.var["strict_pvals"], back.var["pvals"])
    again = FDRFilter(**json.loads(back.uns["fdr_pass"]["filter"])).fit(X, y)
    np.testing.assert_array_equal(again.support_, back.var["fdr_pass"])


def test_pp_keeps_the_users_own_columns(array):
    array.var["pvals"] = 0.5
    with pytest.raises(BiofsError, match="already has 'pvals'"):
        biofs.pp.fdr_filter(array, test="bh")


def test_scanpys_natural_logs_give_log2_changes():
    X, y = planted()
    adata = anndata.AnnData(X * np.log(2), obs={"label": y}, uns={"log1p": {"base": None}})
    biofs.pp.fdr_filter(adata, test="bh")
    np.testing.assert_allclose(adata.var["logfoldchanges"], X[y == 1].mean(0) - X[y == 0].mean(0))


def changes(X, y, obs=None, **options):
    adata = anndata.AnnData(X, obs={"label": y} | (obs or {}))
    biofs.pp.fdr_filter(adata, test="bh", **options)
    return adata.var["logfoldchanges"].to_numpy()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("covariates", [[], ["batch", "age"]])
def test_dim_genes_keep_their_planted_fold_changes(store, covariates):
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    obs = {"batch": (rng.random(2000) < 0.2 + 0.6 * y).astype(int), "age": rng.uniform(20, 80, 2000) + 10 * y}
    means = np.geomspace(1, 500, 300) * 3.0 ** y[:, None]
    means[:, :3] *= np.exp2(y[:, None] * [3, -2, 0])
    if covariates:
        means[:, :3] *= np.exp2(2 * obs["batch"] + (obs["age"] - 50) / 30)[:, None]
    found = changes(store(rng.poisson(means).astype(np.float32)), y, obs, covariates=covariates)
    np.testing.assert_allclose(found[:3], [3, -2, 0], atol=0.2)


def test_intensities_give_the_ratio_of_the_means_as_get_genes_does():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.lognormal(np.linspace(3, 9, 200), 0.2, (40, 200))
    X[y == 1, :5] *= 8
    X[rng.random(X.shape) < 0.05] = np.nan
    found = changes(X, y)
    np.testing.assert_allclose(found, np.log2(np.nanmean(X[y == 1], 0) / np.nanmean(X[y == 0], 0)))
    np.testing.assert_allclose(FDRFilter("bh", min_genes=0).fit(X, y).table_["logfoldchanges"], found)
    genes = biofs.get.genes(biofs.tl.select(anndata.AnnData(X, obs={"label": y}), n_genes=3, cv=None, copy=True))
    np.testing.assert_allclose(genes["logfoldchanges"], found[genes.index.astype(int)])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_adjusted_fold_changes_are_those_of_a_poisson_regression(store, monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    obs = {"batch": rng.integers(0, 2, 60), "day": 2e7 + rng.normal(y, 1)}
    terms = np.column_stack([y == 1, y == 2, obs["batch"], obs["day"] - 2e7])
    X = rng.lognormal(6 + terms @ rng.normal(0, 0.5, (4, 30)), 0.5)
    X[rng.random(X.shape) < 0.05] = np.nan
    X[obs["batch"] == 1, 0], X[y == 1, 1], X[y == 0, 2] = 0, 0, np.nan
    monkeypatch.setattr("biofs.transforms._fold_changes._OPERATIONS_PER_VALUE", 200_000)
    found = changes(store(X), y, obs, covariates=list(obs), scale="linear")
    assert -12 < found[1] < -4
    assert np.isnan(found[2])
    for gene in [0, *range(3, 30)]:
        known = ~np.isnan(X[:, gene])
        model = PoissonRegressor(alpha=0, tol=1e-8, max_iter=1000).fit(terms[known], X[known, gene] / 400)
        assert found[gene] == pytest.approx(max(model.coef_[:2], key=abs) / np.log(2), abs=0.005)


def test_folds_do_not_pay_for_fold_changes(monkeypatch):
    monkeypatch.delattr("biofs.transforms._fdr.fold_changes")
    biofs.tl.select(biofs.datasets.simulate_counts(30, 200), prefilter="bh", n_genes=3, n_repeats=1)
