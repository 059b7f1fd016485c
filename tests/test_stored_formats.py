"""Files that earlier releases wrote. They are never rewritten: a new format gets a new folder."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import biofs

FIXTURES = Path(__file__).parent / "fixtures"
FOLDERS = sorted(FIXTURES.glob("format_*"))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format_*/*.json")), ids=lambda path: path.stem)
def test_a_stored_panel_predicts_as_it_did(path):
    adata = anndata.read_h5ad(path.with_name("result.h5ad"))
    for panel in (biofs.Panel.load(path), biofs.get.panel(adata, key=path.stem)):
        np.testing.assert_allclose(panel.predict_proba(adata), adata.obsm[f"{path.stem}_expected"], atol=1e-9)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_result_opens_whole(folder, tmp_path):
    adata = anndata.read_h5ad(folder / "result.h5ad")
    for path in sorted(folder.glob("*.csv")):
        table = pd.DataFrame(getattr(biofs.get, path.stem)(adata)).select_dtypes("number")
        expected = pd.read_csv(path, index_col=0)
        np.testing.assert_allclose(table[expected.columns], expected, rtol=1e-9)
    assert biofs.get.permutation_test(adata)["pval"] == 0.2
    assert "covariates alone" in biofs.get.summary(adata)
    biofs.tl.permutation_test(adata, n_permutations=1)
    biofs.tl.select(adata, mask_var="fdr_pass", key_added="again", n_repeats=1)
    biofs.report(adata, tmp_path / "report.html")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_stored_interactions_open_whole(folder):
    adata = anndata.read_h5ad(folder / "snps.h5ad")
    best = biofs.get.interactions(adata).iloc[0]
    assert {best["snp_1"], best["snp_2"]} == set(adata.var_names[adata.var["informative"]])
    assert biofs.get.genotype_counts(adata).to_numpy().sum() == 400
