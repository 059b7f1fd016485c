import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score

import biofs


def select(adata, **options):
    biofs.tl.select(adata, **{"method": "ftest", "n_genes": 5, "cv": None} | options)
    return biofs.get.genes(adata)


def two_classes(X):
    obs = pd.DataFrame({"label": np.repeat(["normal", "CD4/CD8"], len(X) // 2)}, [f"s{i}" for i in range(len(X))])
    return anndata.AnnData(X, obs=obs)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_statistics_match_scipy_and_leave_gaps_out(n_classes):
    adata = biofs.datasets.simulate_array(60, 200, classes=n_classes, effect=2.5)
    adata.X = adata.X.astype(float).round(1)
    adata.X[np.random.default_rng(0).random(adata.shape) < 0.05] = np.nan
    for gene, row in select(adata).iterrows():
        values = adata.to_df()[gene].dropna()
        labels = adata.obs["label"][values.index]
        inside = labels == row["group"]
        welch = stats.ttest_ind(values[inside], values[~inside], equal_var=False)
        change = values[inside].mean() - values[~inside].mean()
        expected = [welch.statistic, welch.pvalue, roc_auc_score(inside, values), change]
        np.testing.assert_allclose(row[["t", "pval_descriptive", "auc", "logfoldchanges"]].astype(float), expected)
        for name, mean in values.groupby(labels, observed=True).mean().items():
            assert row[f"mean_{name}"] == pytest.approx(mean)
            assert abs(roc_auc_score(labels == name, values) - 0.5) <= abs(row["auc"] - 0.5) + 1e-12


def test_the_reference_sets_the_sign(array):
    first, second = (select(array, reference=name) for name in array.obs["label"].cat.categories)
    np.testing.assert_allclose(first["logfoldchanges"], -second["logfoldchanges"])
    np.testing.assert_allclose(first["auc"], 1 - second["auc"])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_dim_gene_keeps_its_fold_change_whatever_the_depth(store):
    means = np.tile(np.geomspace(2, 500, 300), (200, 1))
    means[100:, 0] *= 8
    means[100:] *= 3
    adata = two_classes(np.random.default_rng(0).poisson(means).astype(np.float32))
    adata.X = store(adata.X)
    assert select(adata).loc["0", "logfoldchanges"] == pytest.approx(3, abs=0.25)


def test_intensities_give_the_ratio_of_their_means():
    X = np.random.default_rng(0).lognormal(np.linspace(1, 9, 200), 0.2, (40, 200))
    X[20:, 0] *= 64
    X[:, 0] *= 3
    row = select(two_classes(X)).loc["0"]
    assert row["logfoldchanges"] == pytest.approx(np.log2(X[20:, 0].mean() / X[:20, 0].mean()))
    assert row["mean_normal"] == pytest.approx(X[:20, 0].mean())


def test_natural_logs_of_scanpy_give_log2_changes(array):
    plain = select(array)["logfoldchanges"]
    array.uns["log1p"] = {"base": None}
    for _ in range(2):
        np.testing.assert_allclose(biofs.get.genes(array)["logfoldchanges"], plain / np.log(2))


def test_the_table_outlives_the_matrix(tmp_path):
    adata = two_classes(np.random.default_rng(0).normal(8, 1, (20, 50)))
    expected = select(adata)
    adata = adata[:3, :2].copy()
    adata.X = None
    adata.write_h5ad(tmp_path / "result.h5ad")
    found = biofs.get.genes(anndata.read_h5ad(tmp_path / "result.h5ad"))
    assert "mean_CD4/CD8" in found
    pd.testing.assert_frame_equal(found, expected, check_index_type=False)
