"""Every method on the accuracy suite. Finished runs are kept in build/, so an interrupted table resumes."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from joblib import Memory

import biofs
from benchmarks.common import CONFIRMATION, DEVELOPMENT, Row, expression
from biofs.selectors import METHODS

_finished = Memory("build/benchmarks", verbose=0)


@_finished.cache(ignore=["data"])
def _compare(data: Path, study: str, method: str, version: str) -> pd.Series:
    adata = expression(data, study)
    with warnings.catch_warnings(action="ignore"):
        biofs.tl.compare(adata, methods=[method], n_repeats=1)
    return biofs.get.comparison(adata).loc[method]


def run(data: Path) -> Iterator[Row]:
    for method in METHODS:
        table = pd.DataFrame(_compare(data, study, method, biofs.__version__) for study in DEVELOPMENT + CONFIRMATION)
        yield {
            "Method": f"`{method}`",
            "Held-out": table["balanced_accuracy"].mean(),
            "Apparent": table["apparent"].mean(),
            "Genes": int(table["n_genes"].median()),
            "Stability": f"{table['stability'].mean():.2f}",
            "Seconds a fit": f"{table['seconds'].median():.2g}",
        }
