import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import biofs
from biofs import BiofsError


def test_leukemia_gives_abl1(capsys):
    adata = biofs.datasets.leukemia()
    assert adata.shape == (128, 12625)
    biofs.tl.select(adata)
    assert biofs.get.genes(adata).index[0] in ("1636_g_at", "39730_at")
    assert biofs.get.performance(adata).loc["balanced_accuracy", "low"] > 0.7
    assert adata.obs["selected_predicted"].isna().equals(adata.obs["label"].isna())
    assert "BCR/ABL 37, NEG 42 (reference). Left out: 49 samples" in " ".join(capsys.readouterr().out.split())


def test_estimate_equals_a_scikit_learn_pipeline():
    adata = biofs.datasets.simulate_array(60, 200, effect=0.8)
    biofs.tl.select(adata, method="ftest", n_genes=5, scale="none")
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=5), LogisticRegression(C=0.3, class_weight="balanced"))
    folds, table = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0), biofs.get.performance(adata)
    for ours, theirs in {"balanced_accuracy": "balanced_accuracy", "auc": "roc_auc"}.items():
        expected = cross_val_score(pipeline, adata.X, adata.obs["label"], cv=folds, scoring=theirs).mean()
        assert table.loc[ours, "held_out"] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("names", [("CD4/CD8", "normal"), (1, 0), (True, False), (2.5, 0.5)])
@pytest.mark.parametrize("options", [{}, {"n_genes": 3, "cv": None}])
def test_result_survives_write_h5ad(array, tmp_path, names, options):
    array.obs["label"] = np.where(array.obs["label"] == "case", *names)
    array.var_names = [f"a/{name}" for name in array.var_names]
    biofs.tl.select(array, **options)
    array.write_h5ad(tmp_path / "result.h5ad")
    stored = anndata.read_h5ad(tmp_path / "result.h5ad")
    readers = [biofs.get.genes, biofs.get.performance] + ([] if options else [biofs.get.folds, biofs.get.predictions])
    for reader in readers:
        pd.testing.assert_frame_equal(reader(stored), reader(array), check_dtype=False, check_index_type=False)
    assert biofs.get.summary(stored) == biofs.get.summary(array)
    assert biofs.get.panel(stored).reference == names[1]
    assert (biofs.get.panel(stored).predict(stored) == stored.obs["label"]).mean() > 0.9


def test_scanpy_takes_the_result(array, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    import scanpy as sc

    biofs.tl.select(array, n_genes=10)
    sc.pp.pca(array, mask_var="selected")
    np.testing.assert_array_equal(array.varm["PCs"].any(axis=1), array.var["selected"])
    axes = sc.pl.heatmap(array, list(biofs.get.genes(array).index), groupby="label", show=False)
    assert [tick.get_text() for tick in axes["heatmap_ax"].get_xticklabels()] == biofs.get.panel(array).genes


def test_gaps_constant_genes_and_repeated_identifiers(array):
    true = np.flatnonzero(array.var["informative"])
    array.X[np.random.default_rng(0).random(array.shape) < 0.1] = np.nan
    array.X[:, -1], array.X[:, -2] = 7, np.nan
    averaged = array[:, np.arange(300) != true[1]].copy()
    averaged.X[:, true[0]] = pd.DataFrame(array.X[:, true[:2]]).mean(axis=1)
    array.var_names = [array.var_names[true[0] if j == true[1] else j] for j in range(300)]
    before, packed = array.X.copy(), array.copy()
    packed.X = sparse.csr_matrix(packed.X)
    for adata in (array, packed, averaged):
        biofs.tl.select(adata, n_genes=297, method="ftest", cv=None)
    for adata in (array, packed):
        expected = biofs.get.genes(averaged)["score"]
        np.testing.assert_allclose(biofs.get.genes(adata)["score"][expected.index], expected, rtol=1e-3, atol=1e-4)
        assert adata.var["selected"].tolist() == [True] * 298 + [False] * 2
    np.testing.assert_array_equal(array.X, before)


def test_counts_with_repeated_identifiers_stay_counts(counts):
    counts.var_names = [f"gene_{j // 2}" for j in range(counts.n_vars)]
    biofs.tl.select(counts, cv=None)
    assert "taken as counts" in biofs.get.summary(counts)


def test_a_sample_without_values_is_left_out(array):
    array.X[:2] = np.nan
    with pytest.warns(UserWarning, match="Left out 'sample_0', 'sample_1'"):
        biofs.tl.select(array, n_repeats=1)
    assert array.obs["selected_predicted"].isna().tolist() == [True] * 2 + [False] * 58


def test_a_view_is_annotated_and_its_parent_is_not(array):
    view = array[:50, :200]
    biofs.tl.select(view, n_genes=2)
    assert view.var["selected"].sum() == 2
    assert (list(array.var), list(array.obs), dict(array.uns), len(array.obsm)) == (["informative"], ["label"], {}, 0)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed_file(counts, tmp_path, container):
    counts.X = container(counts.X)
    counts.write_h5ad(tmp_path / "counts.h5ad")
    backed = anndata.read_h5ad(tmp_path / "counts.h5ad", backed="r")
    part = biofs.tl.select(backed[:50], n_genes=3, cv=None, copy=True)
    for adata in (counts, backed):
        biofs.tl.select(adata, n_genes=3, cv=None)
    assert biofs.get.panel(backed).genes == biofs.get.panel(counts).genes
    assert part.var["informative"][part.var["selected"]].all()


def test_layer_mask_and_rerun(array):
    array.layers["logs"], array.X = array.X, None
    biofs.tl.select(array, layer="logs", cv=LeaveOneOut(), n_genes=2)
    assert biofs.get.performance(array).loc["auc", "held_out"] > 0.95
    biofs.tl.select(array, layer="logs", mask_var=~array.var["informative"], cv=None)
    assert not (array.var["selected"] & array.var["informative"]).any()
    assert "selected_frequency" not in array.var
    assert "selected_predicted" not in array.obs
    assert "selected_proba" not in array.obsm


@pytest.mark.parametrize(
    ("groups", "classes"),
    [
        (["case_2", "control"], ["case_2", "control"]),
        ({"case_1": "ill", "case_2": "ill", "control": "healthy"}, ["ill", "healthy"]),
        ({"ill": ["case_1", "case_2"], "healthy": ["control"]}, ["ill", "healthy"]),
    ],
)
def test_groups(groups, classes):
    adata = biofs.datasets.simulate_array(45, 50, classes=3)
    adata.obs = adata.obs.rename(columns={"label": "status"}).assign(age=np.linspace(20, 80, 45))
    biofs.tl.select(adata, groups=groups, cv=None)
    assert (biofs.get.panel(adata).classes, biofs.get.panel(adata).reference) == (classes, classes[1])


def test_a_class_of_three_is_enough():
    adata = biofs.datasets.simulate_array(30, 50, effect=4, classes=(9, 1))
    biofs.tl.select(adata)
    assert len(biofs.get.folds(adata)) == 9
    assert biofs.get.performance(adata).loc["recall", "low"] < 0.5


def relabel(labels):
    return lambda adata: adata.obs.insert(0, "bad", labels)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (relabel("a"), {"groupby": "bad"}, "only one class"),
        (relabel(np.nan), {"groupby": "bad"}, "no labels"),
        (relabel(["a"] * 30 + ["b"] * 29 + ["c"]), {"groupby": "bad"}, "only one sample of 'c'"),
        (relabel(["a"] * 58 + ["b"] * 2), {"groupby": "bad"}, "fewer in 'b'"),
        (relabel(np.linspace(0, 1, 60)), {"groupby": "bad"}, "looks continuous"),
        (relabel([f"s{i}" for i in range(60)]), {"groupby": "bad"}, "like an identifier"),
        (relabel(["Tumour", "tumour ", "normal"] * 20), {"groupby": "bad"}, "Spell each class one way"),
        (lambda adata: setattr(adata, "obs", adata.obs.set_axis(["a"], axis=1).assign(b=[0, 1] * 30)), {}, "'a', 'b'"),
        (lambda adata: adata.X.__setitem__((0, 3), -np.inf), {}, "infinite .* 'gene_3'"),
        (lambda adata: adata.X.fill(1), {}, "All samples are identical"),
        (lambda adata: adata.X.fill(np.nan), {}, "identical or empty"),
        (lambda adata: setattr(adata, "X", None), {}, "has no .X"),
        (lambda adata: adata.var.insert(0, "selected", 1), {}, "another key_added"),
        (None, {"groupby": "nope"}, "no label column 'nope'"),
        (None, {"n_genes": 301}, "there are 300 genes"),
        (None, {"n_genes": 0}, "at least 1"),
        (None, {"n_genes": 2.5}, "whole number"),
        (None, {"method": "best"}, "'distill'"),
        (None, {"reference": "nope"}, "not a class"),
        (None, {"groups": ["case", "nope"]}, "groups names 'nope'"),
        (None, {"scale": "tpm"}, "scale is 'tpm'"),
        (None, {"cv": 1}, "cv is 1"),
        (None, {"layer": "raw"}, "no layer 'raw'"),
        (None, {"mask_var": np.zeros(300, bool)}, "keeps no gene"),
        (None, {"key_added": "a/b"}, "without '/'"),
        (None, {"n_jobs": 0}, "n_jobs is 0"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(array, spoil, options, message):
    if spoil:
        spoil(array)
    before = array.copy()
    with pytest.raises(BiofsError, match=message):
        biofs.tl.select(array, **options)
    assert array.obs.equals(before.obs)
    assert array.var.equals(before.var)
    assert not array.uns
    assert not array.obsm
    np.testing.assert_array_equal(array.X, before.X)
