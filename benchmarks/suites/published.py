"""Our held-out figures for each variant of the published methods, as their pages in the manual show them."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anndata

import biofs
from benchmarks.common import Row, expression
from biofs.selectors import IWD, MRMR, PFBSRFSRFE, RFFS, SVMRFEPO

VARIANTS: dict[str, Any] = {
    **{f'`IWD(local_search="{how}")`': IWD(local_search=how) for how in ("none", "hill_climbing", "tabu", "nlsa")},
    **{f'`SVMRFEPO(tuner="{how}")`': SVMRFEPO(tuner=how) for how in ("none", "grid", "pso", "ga")},
    "`SVMRFEPO(balanced=True)`": SVMRFEPO(balanced=True),
    '`SVMRFEPO(criterion="linear")`': SVMRFEPO(criterion="linear"),
    "`RFFS(grid_search=True, cv=2)`": RFFS(grid_search=True, cv=2),
    "`MRMR()`": MRMR(),
    '`MRMR(criterion="f_correlation")`': MRMR(criterion="f_correlation"),
}
TABLES = {"wdbc.csv": "2", "dermatology.csv": None, "parkinson_speech_by_subject.csv.gz": None}


def _cell(adata: anndata.AnnData, method: Any) -> str:
    with warnings.catch_warnings(action="ignore"):
        biofs.tl.select(adata, method=method, n_repeats=1)
    return f"{biofs.get.performance(adata).loc['accuracy', 'held_out']:.2f} ({adata.var['selected'].sum()})"


def run(data: Path) -> Iterator[Row]:
    studies = {name: expression(data, name) for name in ("colon", "prostate", "srbct")}
    counts = data / "counts" / "tcga_brca_tumour_normal"
    studies["TCGA"] = biofs.read(f"{counts}_counts.tsv.gz", obs=f"{counts}_samples.tsv")
    for name, method in VARIANTS.items():
        yield {"Accuracy (genes)": name} | {study: _cell(adata, method) for study, adata in studies.items()}
    tables = {file.split(".")[0]: biofs.read(data / "tabular" / file, label=label) for file, label in TABLES.items()}
    for position in ("outer", "inner", "both"):
        cells = {study: _cell(adata, PFBSRFSRFE(position=position)) for study, adata in (tables | studies).items()}
        yield {"Accuracy (genes)": f'`PFBSRFSRFE(position="{position}")`'} | cells
