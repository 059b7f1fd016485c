"""The default method on a single-cell-sized sparse matrix."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import biofs
from benchmarks.common import Row, in_fresh_process, peak_gigabytes

N_GENES, N_CLASSES, FILLED = 20_000, 10, 0.05


def simulate_cells(n_cells: int) -> anndata.AnnData:
    random = np.random.default_rng(0)
    rates = random.lognormal(0, 1.5, N_GENES) * np.where(random.random((N_CLASSES, N_GENES)) < 0.01, 5, 1)
    ends = np.cumsum(rates / rates.sum(axis=1, keepdims=True), axis=1)
    y, blocks = random.integers(N_CLASSES, size=n_cells), []
    for labels in np.array_split(y, n_cells // 500):
        reads = np.round(1.2 * FILLED * N_GENES * random.lognormal(-0.045, 0.3, len(labels))).astype(int)
        genes = np.concatenate(
            [ends[c].searchsorted(np.sort(random.random(n))) for c, n in zip(labels, reads, strict=True)]
        )
        entries = np.ones(len(genes), np.float32), (np.repeat(np.arange(len(labels)), reads), genes)
        blocks.append(sparse.csr_matrix(entries, shape=(len(labels), N_GENES)))
    obs = pd.DataFrame({"label": pd.Categorical(y.astype(str))}).rename(index=str)
    return anndata.AnnData(sparse.vstack(blocks, format="csr"), obs=obs)


def _measure(path: Path, task: str) -> Row:
    biofs.settings.verbose = False
    adata = anndata.read_h5ad(path)
    size = (adata.X.data.nbytes + adata.X.indices.nbytes) / 1e9
    if "wilcoxon" in task:
        import scanpy as sc

        sc.pp.normalize_total(adata)
        sc.pp.log1p(adata)

    def work(data: anndata.AnnData) -> None:
        if "wilcoxon" in task:
            with warnings.catch_warnings(action="ignore"):
                sc.tl.rank_genes_groups(data, "label", method="wilcoxon")
        else:
            biofs.tl.select(data, cv=5 if "folds" in task else None)

    work(adata[:1500].copy())
    start = time.perf_counter()
    work(adata)
    seconds = f"{time.perf_counter() - start:.1f}"
    about = {"Cells": adata.n_obs, "Filled": f"{adata.X.nnz / adata.n_obs / N_GENES:.1%}", "Matrix (GB)": f"{size:.2f}"}
    return about | {"Task": task, "Seconds": seconds, "Peak (GB)": f"{peak_gigabytes():.2f}"}


def run(data: Path) -> Iterator[Row]:
    for n_cells in (10_000, 100_000):
        with TemporaryDirectory() as folder:
            path = Path(folder, "cells.h5ad")
            simulate_cells(n_cells).write_h5ad(path)
            for task in ("`tl.select`, one fit", "`tl.select`, 15 folds", "`rank_genes_groups`, wilcoxon"):
                yield in_fresh_process(_measure, path, task)
