"""Sparse and backed matrices give the dense answer, in little memory."""

import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import biofs
from biofs._expression import Expression
from biofs.cli import main
from biofs.transforms import Normalisation

STORES = [np.asarray, sparse.csr_matrix, sparse.csc_matrix]


@pytest.fixture
def backed(tmp_path):
    opened = []

    def reopen(adata):
        path = tmp_path / f"{len(opened)}.h5ad"
        adata.write_h5ad(path)
        opened.append(anndata.read_h5ad(path, backed="r"))
        return opened[-1]

    yield reopen
    for adata in opened:
        adata.file.close()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("biofs._backed._OPERATIONS_PER_VALUE", 1_000_000)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def cells(n_obs, n_vars, filled):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n_obs, n_vars), density=filled, format="csr", dtype=np.float32, rng=rng)
    X.data = np.ceil(20 * X.data)
    symbols = [f"G{number}" for number in np.r_[: n_vars - 100, :100]]
    return anndata.AnnData(X, obs={"label": np.array(["a", "b"])[np.arange(n_obs) % 2]}, var={"symbol": symbols})


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.uint8, bool])
@pytest.mark.parametrize("rows", [np.arange(40), np.r_[3, 4, 9:20, 39], np.array([17])])
def test_backed_rows_are_those_in_memory(backed, store, dtype, rows):
    X = np.random.default_rng(0).poisson(0.5, (40, 30)).astype(dtype)
    X[10:14], X[:, 5:12] = 0, 0
    adata = anndata.AnnData(store(X))
    found, expected = (Expression.of(own, rows=rows).X for own in (backed(adata), adata))
    assert (type(found), found.dtype) == (type(expected), expected.dtype)
    np.testing.assert_array_equal(sparse.csr_array(found).toarray(), X[rows])


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("store", STORES)
def test_a_large_count_in_a_late_block_stays_exact(backed, store):
    X = np.ones((40, 30), np.int32)
    X[-1, -1] = 2**24 + 1
    found = Expression.of(backed(anndata.AnnData(store(X)))).X
    np.testing.assert_array_equal(sparse.csr_array(found).toarray(), X)


@pytest.mark.parametrize("store", STORES)
def test_unused_rows_stay_on_disk(backed, store, monkeypatch):
    monkeypatch.setattr("biofs._backed._OPERATIONS_PER_VALUE", 10_000)
    adata = backed(anndata.AnnData(store(np.ones((1000, 1000), np.float32))))
    assert peak_bytes(lambda: Expression.of(adata, rows=np.arange(0, 1000, 20))) < 1_300_000


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("simulate", [biofs.datasets.simulate_counts, biofs.datasets.simulate_array])
def test_expression_read_in_parts_is_that_of_the_whole(backed, store, simulate, monkeypatch):
    monkeypatch.setattr("biofs.transforms._normalise.BLOCK_ROWS", 25)
    monkeypatch.setattr("biofs.get._values.BLOCK_ROWS", 25)
    adata = simulate(70, 1200)
    X, y = adata.X.astype(np.float64), (adata.obs["label"] != adata.obs["label"].iloc[0]).to_numpy(np.intp)
    adata.X = store(X)
    biofs.tl.select(adata, n_genes=3, cv=None)
    table = biofs.get.expression(backed(adata))
    pd.testing.assert_frame_equal(table, biofs.get.expression(adata), check_exact=True)
    whole, anchors = Normalisation.learn(X, adata.uns["selected"]["data"]["scale"], y)
    shifts = table.to_numpy() - whole.to_log(whole.corrected(X, adata.var_names.get_indexer(table.columns), anchors))
    assert np.ptp(shifts) < 1e-9


@pytest.mark.parametrize("store", STORES[1:])
@pytest.mark.parametrize("method", ["sum", "mean", "median", "max"])
def test_collapse_keeps_a_sparse_matrix_sparse(store, method, monkeypatch):
    monkeypatch.setattr("biofs.pp._collapse._OPERATIONS_PER_VALUE", 1_000_000)
    rng = np.random.default_rng(0)
    X, symbols = rng.choice([0, 0, 0, -1.5, 2, 7, np.nan], (30, 40)), rng.integers(0, 25, 40).astype(str)
    merged = biofs.pp.collapse(anndata.AnnData(store(X), var={"symbol": symbols}), method=method)
    groups = pd.DataFrame(X.T).groupby(symbols)
    expected = groups.agg(method).where(groups.count() > 0).loc[merged.var_names].T
    np.testing.assert_allclose(merged.X.toarray(), expected)


@pytest.mark.parametrize("store", STORES)
def test_genotype_counts_of_a_backed_file(backed, store):
    adata = biofs.datasets.simulate_snps(100, 100, 20)
    biofs.tl.epistasis(adata)
    expected, adata.X = biofs.get.genotype_counts(adata), store(adata.X)
    pd.testing.assert_frame_equal(biofs.get.genotype_counts(backed(adata)), expected)


def test_nothing_builds_the_dense_matrix(tmp_path):
    adata, path = cells(8000, 12_000, 0.003), str(tmp_path / "cells.h5ad")
    adata.X = adata.X.tocsc()
    adata.write_h5ad(path)

    def work():
        biofs.pp.fdr_filter(adata, test="bh")
        biofs.pp.collapse(adata, method="median")
        assert main(["select", path, "-o", str(tmp_path), "--n-genes", "2", "--cv", "0"]) == 0

    work()  # imports and compiling are not what is measured
    assert peak_bytes(work) < 2 * adata.n_obs * adata.n_vars  # half of the dense matrix
