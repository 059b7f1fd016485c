"""The tests that run in R, against the textbook calls in a plain Rscript."""

import subprocess

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import biofs
import r_bridge
from biofs import BiofsError

SCRIPT = """
suppressMessages(library(edgeR))
counts <- t(read.csv("counts.csv")); logs <- t(read.csv("logs.csv")); obs <- read.csv("obs.csv")
cases <- list(two = ~two, three = ~three, adjusted = ~ factor(batch) + age + two)
for (case in names(cases)) {
  design <- model.matrix(cases[[case]], obs)
  group <- factor(obs[[if (case == "three") "three" else "two"]])
  coef <- tail(seq_len(ncol(design)), nlevels(group) - 1)
  save <- function(test, p, q, changes, genes) {
    changes <- apply(as.matrix(changes), 1, function(row) row[which.max(abs(row))])
    writeLines(sprintf("%s,%.15e,%.15e,%.15e", genes, p, q, changes), paste(test, case, sep = "-"))
  }
  moderated <- function(test, values) {
    top <- topTable(eBayes(lmFit(values, design)), coef = coef, number = Inf)
    save(test, top$P.Value, top$adj.P.Val, top[seq_along(coef)], rownames(top))
  }
  y <- DGEList(counts, group = group)
  y <- calcNormFactors(y[filterByExpr(y), , keep.lib.sizes = FALSE])
  top <- topTags(glmQLFTest(glmQLFit(estimateDisp(y, design), design), coef = coef), n = Inf)$table
  save("edger", top$PValue, top$FDR, top[seq_along(coef)], rownames(top))
  moderated("voom", voom(y, design))
  moderated("limma", logs)
  p <- apply(logs, 1, function(gene) {
    if (case != "adjusted") return(oneway.test(gene ~ group)$p.value)
    anova(lm(gene ~ factor(batch) + age + two, obs))["two", "Pr(>F)"]
  })
  save("qvalue", p, qvalue::qvalue(p)$qvalues, t(qr.coef(qr(design), t(logs)))[, coef], rownames(logs))
}
"""


def study():
    rng = np.random.default_rng(0)
    position = np.arange(24)
    obs = pd.DataFrame({"two": position % 2, "three": position % 3}).map("abc".__getitem__)
    obs = obs.assign(batch=position // 8, age=rng.integers(20, 80, 24)).rename(index=str)
    logs = rng.normal(6, 2, 300) + rng.normal(0, 0.5, (24, 300))
    logs[:, :20] += 2 * (obs["two"] == "b").to_numpy()[:, None] - (obs["three"] == "c").to_numpy()[:, None]
    counts = rng.poisson(2**logs * rng.uniform(0.5, 2, (24, 1)))
    var = pd.DataFrame(index=[f"g{j}" for j in range(300)])
    return anndata.AnnData(logs, obs=obs, var=var, layers={"counts": counts})


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder, adata = tmp_path_factory.mktemp("rscript"), study()
    for name, table in {"logs": adata.to_df(), "counts": adata.to_df("counts"), "obs": adata.obs}.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    subprocess.run(["Rscript", "-"], input=SCRIPT, text=True, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("case", ["two", "three", "adjusted"])
@pytest.mark.parametrize("test", ["qvalue", "edger", "limma", "voom"])
def test_results_equal_rscripts(answers, test, case):
    adata, columns = study(), ["pvals", "pvals_adj", "logfoldchanges"]
    biofs.pp.fdr_filter(
        adata,
        "three" if case == "three" else "two",
        test="limma" if test == "voom" else test,
        layer="counts" if test in ("edger", "voom") else None,
        covariates=["batch", "age"] if case == "adjusted" else [],
    )
    expected = pd.read_csv(answers / f"{test}-{case}", names=columns)
    np.testing.assert_allclose(adata.var[columns], expected.reindex(adata.var_names), rtol=1e-8)
    assert adata.uns["fdr_pass"]["details"]["R"].startswith("4.")


@pytest.mark.parametrize(
    "p", [[0.2], [0.01, 0.4, 0.9], np.linspace(0, 0.01, 500), [*np.linspace(0, 1e-3, 500), 0.5], [0, 1 + 1e-12]]
)
def test_qvalues_are_bh_where_pi0_cannot_be_estimated(p):
    result = r_bridge.call("qvalues", p=np.array(p))
    assert result["pi0"] == 1
    np.testing.assert_allclose(result["q"], stats.false_discovery_control(np.minimum(p, 1)))


def test_auto_takes_edger_for_counts_and_records_versions():
    adata = study()
    biofs.pp.fdr_filter(adata, "two", layer="counts", key_added="counted")
    biofs.pp.fdr_filter(adata, "two")
    counted, logged = adata.uns["counted"]["details"], adata.uns["fdr_pass"]["details"]
    assert (counted["test"], counted["fdr"], logged["test"], logged["fdr"]) == ("edger", 0.001, "qvalue", 0.2)
    assert counted["edgeR"][0].isdigit()
    assert 0.5 < logged["pi0"] <= 1


def test_sparse_counts_with_a_gap():
    adata = study()
    adata.X = adata.layers["counts"].astype(float)
    expected = biofs.pp.fdr_filter(adata[:, 1:], "two", test="edger", copy=True).var["pvals"]
    adata.X[0, 0] = np.nan
    adata.X = sparse.csr_matrix(adata.X)
    biofs.pp.fdr_filter(adata, "two", test="edger")
    np.testing.assert_array_equal(adata.var["pvals"], [np.nan, *expected])


def test_counts_that_edger_cannot_use():
    adata = study()
    adata.X = np.eye(24, 300)
    with pytest.raises(BiofsError, match="enough reads"):
        biofs.pp.fdr_filter(adata, "two", test="edger", scale="counts")
    adata.X[3] = 0
    with pytest.raises(BiofsError, match="no reads at all in 1 sample"):
        biofs.pp.fdr_filter(adata, "two", test="edger", scale="counts")


@pytest.mark.parametrize("case", ["two", "adjusted"])
@pytest.mark.parametrize("test", ["bh", "qvalue"])
def test_fold_changes_of_counts_agree_with_edger(answers, test, case):
    adata = study()
    biofs.pp.fdr_filter(adata, "two", test=test, layer="counts", covariates=["batch", "age"] * (case == "adjusted"))
    expected = pd.read_csv(answers / f"edger-{case}", names=["pvals", "pvals_adj", "change"])["change"]
    gaps = adata.var.loc[expected.index, "logfoldchanges"] - expected
    assert abs(gaps.median()) < 0.05  # the two measure depth differently
    assert (gaps - gaps.median()).abs().quantile(0.95) < 0.1
    assert gaps[expected > 1].abs().max() < 0.2


def test_limma_gives_dim_intensities_their_whole_fold_change():
    adata = study()
    adata.X = np.exp2(adata.X)
    biofs.pp.fdr_filter(adata, "two", test="limma")
    floor = np.median(adata.X.mean(axis=0)) / 100
    means = adata.to_df().groupby(adata.obs["two"]).mean().clip(lower=floor)
    np.testing.assert_allclose(adata.var["logfoldchanges"], np.log2(means.loc["b"] / means.loc["a"]))
