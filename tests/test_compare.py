import anndata
import numpy as np
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

import biofs
from biofs.selectors import FTest


def test_compare_equals_separate_selections(tmp_path):
    adata = biofs.datasets.simulate_array(60, 200, effect=0.9)
    biofs.tl.compare(adata, methods=["distill", "svm_rfe"], n_genes=4, classifiers=["logistic", GaussianNB()])
    adata.write_h5ad(tmp_path / "compared.h5ad")
    stored = anndata.read_h5ad(tmp_path / "compared.h5ad")
    table, agreement = biofs.get.comparison(stored), biofs.get.agreement(stored)
    assert table.index.tolist() == ["distill", "svm_rfe", "ftest"]
    assert (table[["with_logistic", "with_GaussianNB"]].sub(table["balanced_accuracy"], axis=0).abs() < 0.1).all(
        axis=None
    )

    by_fold = {}
    for method in table.index:
        biofs.tl.select(adata, method=method, n_genes=4)
        by_fold[method] = biofs.get.folds(adata)["balanced_accuracy"]
        assert table.loc[method, "auc"] == biofs.get.performance(adata).loc["auc", "held_out"]
        assert set(agreement.index[agreement[method]]) == set(biofs.get.panel(adata).genes)
    gains = by_fold["svm_rfe"] - by_fold["ftest"]
    expected = stats.t.interval(0.95, 14, gains.mean(), np.sqrt((1 / 15 + 1 / 4) * gains.var()))
    np.testing.assert_allclose(table.loc["svm_rfe", ["gain_low", "gain_high"]], expected)


def test_variants_of_one_method_get_their_own_names(array):
    biofs.tl.compare(array, methods=[FTest(1), FTest(3)], n_repeats=1)
    assert biofs.get.comparison(array)["n_genes"].to_dict() == {"ftest": 1, "ftest 2": 3}


def test_an_unknown_method_is_refused_before_any_work(array):
    with pytest.raises(biofs.BiofsError, match="no method 'best'"):
        biofs.tl.compare(array, methods=["distill", "best"])
    assert not array.uns
