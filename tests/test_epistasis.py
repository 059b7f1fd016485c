import shutil
import subprocess
from itertools import combinations
from math import comb, log

import anndata
import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy import sparse, special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import biofs
from biofs import BiofsError
from biofs.cli import main
from biofs.datasets import simulate_snps
from biofs.epistasis import HGDE, MISSING, Findings, Genotypes, Goal, _scan, scan, scan_is_quick
from biofs.epistasis._statistics import log_pvals
from biofs.get import genotype_counts


def pack(adata):
    return Genotypes.pack(adata.X, adata.obs["label"].cat.codes.to_numpy())


def interactions(adata, **options):
    return biofs.get.interactions(biofs.tl.epistasis(adata, copy=True, **{"n_jobs": 1} | options))


def causal(adata):
    return list(adata.var_names[adata.var["informative"]])


def members(row):
    return list(row.filter(like="snp_"))


def complete_calls(adata, snps):
    calls = np.asarray(adata[:, snps].X)
    rows = (calls != MISSING).all(axis=1)
    return calls[rows], adata.obs["label"].to_numpy()[rows]


def write_bed(adata, path):
    phenotypes = adata.obs["label"].cat.codes.to_numpy() + 1
    to_bed(path, adata.X, {"sid": list(adata.var_names), "pheno": phenotypes, "chromosome": ["1"] * adata.n_vars})
    return path


@pytest.fixture
def study():
    return simulate_snps(300, 400, 30, model="velez", missing=0.02)


@pytest.mark.parametrize(("order", "n_classes"), [(2, 2), (2, 3), (3, 2), (4, 3)])
def test_joint_tests_and_flags_equal_scipy(order, n_classes):
    adata = simulate_snps(200, 300, 6, missing=0.05)
    adata.obs["label"] = np.random.default_rng(0).integers(n_classes, size=500)
    table = interactions(adata, order=order)
    assert len(table) == comb(6, order)
    assert table["pval"].is_monotonic_increasing
    for _, row in table.iterrows():
        calls, y = complete_calls(adata, members(row))
        test, alone = (
            stats.chi2_contingency(pd.crosstab(labels, cells), correction=False, lambda_="log-likelihood")
            for labels, cells in ((y, calls @ 3 ** np.arange(order)), first_snp(adata, row))
        )
        assert list(row[["statistic", "df", "joint_pval"]]) == pytest.approx([test.statistic, test.dof, test.pvalue])
        rows, cells = (len(y) * (1 / test.expected_freq.sum(axis)).sum() - 1 for axis in (1, 0))
        williams = 1 + rows * cells / (6 * len(y) * test.dof)
        pval = stats.chi2.sf(test.statistic / williams, test.dof) if order == 4 else test.pvalue
        assert list(row[["pval", "pval_adj"]]) == pytest.approx([pval, min(pval * len(table), 1)])
        assert row["pval_1"] == pytest.approx(alone.pvalue)
        assert row["sparse"] == ((test.expected_freq < 5).mean() > 0.2)
        assert row["r2"] == pytest.approx((np.triu(np.corrcoef(calls.T), 1) ** 2).max())


def first_snp(adata, row):
    calls, y = complete_calls(adata, [row["snp_1"]])
    return y, calls[:, 0]


@pytest.mark.parametrize(("order", "n_classes"), [(2, 2), (2, 3), (3, 2)])
@pytest.mark.filterwarnings("ignore:'C' was deprecated")
def test_interaction_equals_logistic_regression(order, n_classes):
    random = np.random.default_rng(1)
    X = random.integers(3, size=(900, 4))
    y = np.where(random.random(900) < 0.3, (X[:, 0] > 0) * (X[:, 1] > 0), random.integers(n_classes, size=900))
    adata = anndata.AnnData(X, obs=pd.DataFrame({"label": y}, np.arange(900).astype(str)))

    def deviance(columns):
        design = pd.get_dummies(pd.DataFrame(columns).astype(str), drop_first=True)
        model = LogisticRegression(C=1e8, tol=1e-8, solver="newton-cholesky").fit(design, y)
        return 2 * log_loss(y, model.predict_proba(design), normalize=False), design.shape[1] * (n_classes - 1)

    for _, row in interactions(adata, order=order, rank_by="interaction").iterrows():
        calls = complete_calls(adata, members(row))[0]
        (small, few), (large, many) = deviance(calls), deviance(calls @ 3 ** np.arange(order))
        assert (row["statistic"], row["df"]) == (pytest.approx(small - large, abs=1e-3), many - few)


@pytest.mark.skipif(not shutil.which("plink1.9"), reason="needs plink1.9")
def test_interaction_agrees_with_plink(study, tmp_path):
    study.X[study.X[:, 0] == 2, 0] = 1
    write_bed(study, tmp_path / "s.bed")
    command = "plink1.9 --bfile s --fast-epistasis boost --epi1 1 --allow-no-sex --threads 1 --memory 256 --out s"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    theirs = pd.read_csv(tmp_path / "s.epi.cc", sep=r"\s+")
    ours = interactions(study, rank_by="interaction", n_best=1000)
    both = ours.merge(theirs, left_on=["snp_1", "snp_2"], right_on=["SNP1", "SNP2"])
    assert len(both) > 400
    assert set(both["df"]) >= {2, 4}
    np.testing.assert_array_equal(both["df"], both["DF"])
    np.testing.assert_allclose(both["statistic"], both["STAT"], rtol=1e-4, atol=0.05)


def test_log_pvals_do_not_underflow():
    x = np.array([5, 1300, 1400, 1e4, 1e6])
    np.testing.assert_allclose(log_pvals(x, np.full(5, 1)), log(2) + special.log_ndtr(-np.sqrt(x)))
    for df in (8, 160):
        k = np.arange(df // 2)[:, None]
        exact = special.logsumexp(k * np.log(x / 2) - special.gammaln(k + 1), axis=0) - x / 2
        np.testing.assert_allclose(log_pvals(x, np.full(5, df)), exact, atol=1e-12)


@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from([(2, 150), (3, 33), (4, 18)]),
    rank_by=st.sampled_from(["joint", "interaction"]),
    n_classes=st.integers(2, 4),
    missing=st.sampled_from([0, 0.0005, 0.3]),
)
def test_the_scan_keeps_what_testing_every_tuple_keeps(seed, shape, rank_by, n_classes, missing):
    (order, n_snps), random = shape, np.random.default_rng(seed)
    X = random.binomial(2, random.uniform(0, 1, n_snps) ** 2, (200, n_snps))
    X[:, 1], X[:, 2] = X[:, 0], 0
    y = np.where(random.random(200) < 0.5, X[:, -1] * X[:, 3] % 2, random.integers(2, size=200))
    y[:n_classes] = range(n_classes)
    X[random.random(X.shape) < missing] = MISSING
    data, goal = Genotypes.pack(X, y), Goal(order, rank_by, alpha=1, n_best=7, max_significant=20)
    expected = Findings(goal)
    expected.consider(data, np.array(list(combinations(range(n_snps), order)), np.int32))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"_TILE_BYTES": 1, "_BLOCK_WORK": 2 * 10**6, "_BLOCKS_PER_PART": 5}.items():
            patch.setattr(_scan, name, value)
        found = scan(data, goal, n_jobs=1)
    np.testing.assert_array_equal(found.tuples, expected.tuples)
    np.testing.assert_array_equal(found.significant_snps, expected.significant_snps)
    assert (found.n_significant, found.n_visited) == (expected.n_significant, comb(n_snps, order))


def test_the_result_is_the_same_on_threads_and_processes():
    adata = simulate_snps(300, 300, 700, heritability=0.1)
    serial = interactions(adata)
    pd.testing.assert_frame_equal(interactions(adata, n_jobs=2), serial)
    with parallel_config(backend="loky"):
        pd.testing.assert_frame_equal(interactions(adata, n_jobs=2), serial)


@pytest.mark.parametrize("model", ["additive", "multiplicative", "threshold", "xor", "diagonal", "velez"])
def test_the_causal_pair_ranks_first(model):
    adata = simulate_snps(n_snps=100, model=model, heritability=0.05)
    best = interactions(adata).iloc[0]
    assert members(best) == causal(adata)
    assert best["significant"]


def test_ranking_by_interaction_looks_past_a_strong_snp():
    adata = simulate_snps(n_snps=300, model="xor")
    strong = np.flatnonzero(~adata.var["informative"])[0]
    adata.X[:, strong] = np.random.default_rng(0).binomial(2, np.where(adata.obs["label"] == "case", 0.4, 0.2))
    biofs.tl.epistasis(adata, n_best=5, max_significant=50, n_jobs=1)
    assert len(biofs.get.interactions(adata)) == 50
    assert adata.uns["epistasis"]["search"]["n_significant"] == 300
    assert adata.var["epistasis"].all()
    biofs.tl.epistasis(adata, rank_by="interaction", n_jobs=1)
    assert list(adata.var_names[adata.var["epistasis"]]) == causal(adata)


@pytest.mark.parametrize("n_cases", [1000, 200])
def test_null_data_rarely_have_a_significant_pair(n_cases):
    studies = (simulate_snps(n_cases, 2000 - n_cases, 60, model=None, rng=seed) for seed in range(200))
    assert np.mean([scan(pack(adata), Goal(n_best=1), 1).n_significant > 0 for adata in studies]) <= 0.08


@given(order=st.integers(2, 4), n_snps=st.integers(8, 22), share=st.floats(0.3, 1), seed=st.integers(0, 999))
def test_hgde_never_evaluates_a_tuple_twice(order, n_snps, share, seed):
    budget = int(share * (comb(n_snps, order) - 1))
    generations = HGDE(budget, population=7).generations(pack(simulate_snps(40, 40, n_snps)), order, seed)
    visited = np.concatenate([tuples for tuples, _, _ in generations])
    assert len(np.unique(visited, axis=0)) == len(visited) == budget
    assert (np.diff(visited, prepend=-1, append=n_snps) > 0).all()


@pytest.mark.parametrize("rank_by", ["joint", "interaction"])
@pytest.mark.parametrize("history", [True, False])
def test_hgde_keeps_the_best_that_it_visited(rank_by, history):
    data, goal, hgde = pack(simulate_snps(n_snps=400, missing=0.01)), Goal(2, rank_by), HGDE(history=history)
    visited = np.concatenate([tuples for tuples, _, _ in hgde.generations(data, 2)])
    found, expected = hgde.search(data, goal), Findings(goal)
    expected.consider(data, visited)
    np.testing.assert_array_equal(found.tuples, expected.tuples)
    assert found.n_visited == len(np.unique(visited, axis=0))
    assert (found.n_visited == 20_000) == history


def test_hgde_follows_marginal_effects():
    studies = [simulate_snps(rng=seed) for seed in range(10)]
    assert sum(members(interactions(adata, method="hgde").iloc[0]) == causal(adata) for adata in studies) >= 8
    first, again, other = (interactions(studies[0], method="hgde", rng=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_auto_says_when_it_cannot_scan(capsys):
    adata = simulate_snps(100, 100, 5000)
    assert scan_is_quick(pack(adata), 2)
    biofs.tl.epistasis(adata, order=4, budget=500)
    search = adata.uns["epistasis"]["search"]
    assert (search["method"], search["share_visited"]) == ("hgde", 500 / comb(5000, 4))
    assert "without a marginal signal" in capsys.readouterr().err


def test_a_budget_that_covers_every_tuple_scans(study):
    pd.testing.assert_frame_equal(interactions(study, method="hgde"), interactions(study, method="exhaustive"))


def test_every_kind_of_matrix_gives_the_same_table(study, tmp_path):
    expected, floats = interactions(study), np.where(study.X < 0, np.nan, study.X)
    for X in (floats, np.ascontiguousarray(study.X), sparse.csr_matrix(floats), sparse.csc_array(study.X)):
        adata = anndata.AnnData(X, obs=study.obs, var=study.var, layers={"calls": X})
        adata.write_h5ad(tmp_path / "s.h5ad")
        backed = anndata.read_h5ad(tmp_path / "s.h5ad", backed="r")
        for table in (interactions(adata), interactions(adata, layer="calls"), interactions(backed)):
            pd.testing.assert_frame_equal(table, expected)
        backed.file.close()


@pytest.mark.parametrize("method", ["exhaustive", HGDE(200)])
def test_results_and_counts_survive_a_file(study, method, tmp_path):
    study.obs["status"] = np.where(np.arange(700) < 50, "unsure", study.obs["label"])
    biofs.tl.epistasis(study, "status", method=method, groups={"ill": ["case"], "healthy": ["control"]}, n_jobs=1)
    study.write_h5ad(tmp_path / "s.h5ad")
    loaded = anndata.read_h5ad(tmp_path / "s.h5ad")
    table = biofs.get.interactions(loaded)
    pd.testing.assert_frame_equal(table, biofs.get.interactions(study))
    snps = members(table.iloc[0])
    assert list(genotype_counts(loaded).index.names) == snps
    calls, y = complete_calls(study[50:], snps[::-1])
    counts, expected = genotype_counts(loaded, snps[::-1]), pd.crosstab(list(calls.T), y)
    assert list(counts) == ["healthy", "ill"]
    np.testing.assert_array_equal(counts, expected.reindex(counts.index, fill_value=0)[["control", "case"]])


def test_linked_snps_are_flagged(study):
    study.X[:, 1] = study.X[:, 0]
    table = interactions(study, n_best=1000)
    assert table.loc[table["in_ld"], ["snp_1", "snp_2"]].to_numpy().tolist() == [["snp_0", "snp_1"]]


@pytest.mark.parametrize("value", [0.5, 3, -1, np.inf, 256])
def test_other_dosages_are_refused(study, value):
    study.X = study.X.astype(float)
    study.X[3, 7] = value
    with pytest.raises(BiofsError, match=rf"0, 1 or 2.*{value:g} in 'snp_7'"):
        biofs.tl.epistasis(study)
    assert "epistasis" not in study.uns


@pytest.mark.parametrize(
    "options",
    [{"order": 5}, {"method": "boost"}, {"rank_by": "p"}, {"alpha": 0}, {"budget": 1}, {"layer": "x"}, {"n_jobs": 0}],
)
def test_bad_options_are_named(study, options):
    with pytest.raises(BiofsError, match=next(iter(options))):
        biofs.tl.epistasis(study, **options)


def test_unusable_studies_are_refused(study):
    with pytest.raises(BiofsError, match="no cases"):
        biofs.tl.epistasis(study[study.obs["label"] == "control"])
    with pytest.raises(BiofsError, match="at least 2 SNPs"):
        biofs.tl.epistasis(study[:, :1])
    study.var_names = ["twin", "twin", *study.var_names[2:]]
    with pytest.raises(BiofsError, match="'twin'"):
        biofs.tl.epistasis(study)


@pytest.mark.parametrize(
    ("model", "maf", "base", "theta"),
    [("additive", 0.2, 0.0679, 0.6897), ("multiplicative", 0.4, 0.0804, 0.5057), ("threshold", 0.2, 0.0913, 1.9119)],
)
def test_the_simulator_solves_for_prevalence_and_heritability(model, maf, base, theta):
    penetrance = simulate_snps(5, 5, 2, model=model, maf=maf).uns["penetrance"]
    odds = penetrance / (1 - penetrance)
    assert (odds[0, 0], odds[1, 1] / odds[0, 1] - 1) == pytest.approx((base, theta), abs=1e-4)


@pytest.mark.parametrize(("model", "marginal"), [("xor", 0), ("diagonal", 0), ("velez", 0), ("threshold", 1)])
def test_simulated_marginal_effects(model, marginal):
    assert list(pack(simulate_snps(5000, 5000, 2, model=model)).own_pvals() < 1e-3) == [marginal] * 2


def test_the_command_line(study, tmp_path, capsys):
    bed, folder = write_bed(study, tmp_path / "s.bed"), tmp_path / "out"
    command = ["epistasis", str(bed), "-o", str(folder), "--n-jobs", "1"]
    assert main([*command, "--rank-by", "interaction", "--min-maf", "0.1"]) == 0
    table = pd.read_csv(folder / "interactions.tsv", sep="\t")
    assert members(table.iloc[0]) == causal(study)
    assert anndata.read_h5ad(folder / "result.h5ad").var["maf"].min() >= 0.1
    bed.write_bytes(bed.read_bytes()[:-9])
    assert main(command) == 1
    assert "truncated" in capsys.readouterr().err
