"""Prefilters and foreign selectors inside the folds."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, RFECV, SelectFromModel, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit

import biofs
from biofs import BiofsError
from biofs.tl import _select
from biofs.transforms import FDRFilter


@pytest.mark.parametrize("as_mask", [False, True])
@pytest.mark.parametrize(
    ("test", "data"),
    [("bh", "array"), ("qvalue", "array"), ("limma", "array"), ("edger", "counts"), ("limma", "counts")],
)
def test_held_out_samples_cannot_change_their_folds_filter(test, data, as_mask, request, monkeypatch):
    adata, outcomes, validate = request.getfixturevalue(data), [], _select.fit_and_validate
    monkeypatch.setattr(_select, "fit_and_validate", lambda *a: outcomes.append(validate(*a)) or outcomes[-1])
    held_out, changed = np.arange(adata.n_obs) < 10, adata.copy()
    changed.X[held_out] = changed.X[held_out][:, ::-1]
    changed.obs.loc[held_out, "label"] = np.where(adata.obs["label"][held_out] == "case", "control", "case")
    for version in (adata, changed):
        if as_mask:
            biofs.pp.fdr_filter(version, test=test, fdr=0.5)
        options = {"mask_var": "fdr_pass"} if as_mask else {"prefilter": FDRFilter(test, fdr=0.5)}
        biofs.tl.select(version, cv=PredefinedSplit(np.where(held_out, 0, -1)), **options)
    before, after = outcomes
    assert before.folds[0].panel.to_json() == after.folds[0].panel.to_json()
    assert before.final.panel.to_json() != after.final.panel.to_json()


def test_a_filter_that_passes_too_little_is_topped_up_and_says_so():
    adata = biofs.datasets.simulate_array(40, 200, n_informative=0)
    biofs.tl.select(adata, prefilter="bh", n_genes=12)
    assert adata.var["selected"].sum() == 12
    assert "0 passed bh at an FDR of 0.05, so the best 12 were kept" in " ".join(biofs.get.summary(adata).split())


def test_what_is_derived_from_an_fdr_filter_cannot_leak(array):
    biofs.pp.fdr_filter(array, test="bh")
    with pytest.raises(BiofsError, match="no honest estimate"):
        biofs.tl.select(array[:, array.var["fdr_pass"]].copy())
    with pytest.raises(BiofsError, match="saw these samples' labels"):
        biofs.tl.select(array, mask_var=array.var["pvals"] < 0.2)


@pytest.mark.parametrize("prefilter", ["ftest", biofs.selectors.Fisher(20), SelectKBest(k=20)])
def test_any_selector_is_a_prefilter(array, prefilter):
    biofs.tl.select(array, method="svm_rfe", prefilter=prefilter, n_genes=3, n_repeats=1)
    assert array.var["selected_score"].notna().sum() == (100 if prefilter == "ftest" else 20)
    assert array.var["informative"][array.var["selected"]].all()


@pytest.mark.parametrize(
    "method",
    [
        SelectKBest(),
        RFE(LogisticRegression(), step=0.5),
        RFECV(LogisticRegression(), step=0.3, cv=2),
        SelectFromModel(RandomForestClassifier(30)),
    ],
)
def test_a_scikit_learn_selector_is_a_method(array, method):
    array.obs["patient"] = np.arange(60) // 2
    one, two = (biofs.tl.select(array, method=method, n_genes=3, cv=2, n_repeats=1, copy=True) for _ in range(2))
    assert one.var.equals(two.var)
    assert one.var["informative"][one.var["selected"]].mean() > 0.6
    assert one.uns["selected"]["params"]["method"] == type(method).__name__
