"""Without signal there must be no held-out skill, however the labels might sneak in."""

import anndata
import numpy as np
import pytest
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

import biofs
from biofs import BiofsError
from biofs.selectors import EFBDBA


def noise(seed, n_samples=40):
    return biofs.datasets.simulate_array(n_samples, 500, n_informative=0, rng=seed)


def twice(adata, jitter=0.02):
    doubled = anndata.concat([adata, adata], index_unique="-")
    doubled.X += np.random.default_rng(0).normal(0, jitter, doubled.shape).astype(np.float32)
    doubled.obs["patient"] = np.tile(adata.obs_names, 2)
    return doubled


def mean_scores(studies, **options):
    results = [biofs.tl.select(adata, n_repeats=1, copy=True, **options) for adata in studies]
    return sum(biofs.get.performance(result).loc["balanced_accuracy"] for result in results) / len(results)


def test_a_search_on_noise_only_looks_good():
    scores = mean_scores([noise(seed) for seed in range(10)], method=EFBDBA(generations=60))
    assert scores["held_out"] < 0.57
    assert scores["apparent"] > 0.85


def test_copies_of_a_patient_stay_together():
    studies = [twice(noise(seed)) for seed in range(10)]
    assert mean_scores(studies, n_genes=20)["held_out"] < 0.57
    assert mean_scores(studies, n_genes=20, subject_key=False)["held_out"] > 0.75


def test_identical_samples_stay_together_unasked():
    studies = [twice(noise(seed), jitter=0) for seed in range(10)]
    assert mean_scores(studies, n_genes=20, subject_key=False)["held_out"] < 0.57


def test_inner_folds_keep_subjects_together():
    adata = twice(noise(0))
    selector = EFBDBA(generations=1).fit(adata.X, adata.obs["label"], groups=adata.obs["patient"])
    np.testing.assert_array_equal(selector.folds_[:40], selector.folds_[40:])


def test_a_splitter_may_not_part_a_subject():
    adata = twice(noise(0))
    with pytest.raises(BiofsError, match="both sides"):
        biofs.tl.select(adata, cv=StratifiedKFold())
    biofs.tl.select(adata, cv=StratifiedGroupKFold())
    assert "40 subjects in 'patient'" in " ".join(biofs.get.summary(adata).split())


def test_subject_columns_that_disagree_are_refused():
    adata = twice(noise(0))
    adata.obs["patient_age"] = adata.obs["donor_id"] = np.arange(80) // 4
    with pytest.raises(BiofsError, match="'patient', 'donor_id' all look like subjects"):
        biofs.tl.select(adata)


@pytest.mark.parametrize("as_array", [False, True])
def test_a_mask_made_from_the_labels_is_redone_in_each_fold(as_array):
    adata = noise(0, 80)
    biofs.tl.select(adata, method="ftest", n_genes=20, key_added="top")
    mask = adata.var["top"].to_numpy() if as_array else "top"
    biofs.tl.select(adata, n_genes=10, mask_var=mask)
    assert adata.var["top"][adata.var["selected"]].all()
    for inner, outer in zip(biofs.get.folds(adata)["genes"], biofs.get.folds(adata, key="top")["genes"], strict=True):
        assert set(inner) <= set(outer)
    assert adata.var["selected_frequency"][~adata.var["top"]].any()


def test_data_cut_down_to_a_selection_are_refused():
    adata = noise(0)
    biofs.tl.select(adata, n_genes=10)
    cut = adata[:, adata.var["selected"]].copy()
    with pytest.raises(BiofsError, match="no honest estimate"):
        biofs.tl.select(cut, n_genes=3)
    with pytest.raises(BiofsError, match="saw these samples' labels"):
        biofs.tl.select(adata, n_genes=3, mask_var=adata.var["selected_frequency"] > 0.2)
    biofs.tl.select(cut, n_genes=3, cv=None)
    assert cut.var["selected"].sum() == 3


def test_snps_found_with_the_labels_are_no_mask():
    adata = biofs.tl.epistasis(biofs.datasets.simulate_snps(n_snps=200), copy=True)
    for mask in ("epistasis", adata.var["epistasis_pval"] < 0.1):
        with pytest.raises(BiofsError, match="saw these samples' labels"):
            biofs.tl.select(adata, mask_var=mask)


def test_the_usual_ways_of_reusing_a_result_are_caught():
    adata = noise(0)
    biofs.pp.fdr_filter(adata, test="bh")
    promising = (adata.var["pvals"] < 0.1) & (adata.var["logfoldchanges"].abs() > 0.2)
    for data, options in ((adata, {"mask_var": promising}), (adata[:, promising].copy(), {})):
        with pytest.raises(BiofsError, match="fdr_pass"):
            biofs.tl.select(data, **options)

    adata = biofs.tl.select(noise(0), method="ftest", n_genes=10, copy=True)
    genes, leading = biofs.get.panel(adata).genes, adata.var["selected_score"].nlargest(100).index
    for data, options in (
        (adata, {"include": genes[:3]}),
        (adata, {"exclude": adata.var_names.difference(genes)}),
        (adata[:, leading].copy(), {}),
    ):
        with pytest.raises(BiofsError, match="'selected'"):
            biofs.tl.select(data, **options)
    with pytest.warns(UserWarning, match="known beforehand"):
        biofs.tl.select(adata, include=genes[0], key_added="one")


def test_choices_made_without_the_labels_are_let_through(array):
    biofs.pp.fdr_filter(array, test="bh")
    biofs.tl.select(array, method="ftest", n_genes=3, n_repeats=1, key_added="first")
    variable = array.X.var(axis=0) > np.quantile(array.X.var(axis=0), 0.8)
    for data, options in ((array, {"mask_var": variable}), (array[:, variable].copy(), {})):
        for _ in range(2):
            biofs.tl.select(data, n_repeats=1, include=array.var_names[variable][:2], **options)
        assert data.var["selected"].sum() > 2
