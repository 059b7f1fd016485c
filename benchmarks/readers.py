"""Other libraries' readers, each up to an AnnData of floats, and R's own handling of .rds files."""

import subprocess
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._matrix import Array

Peers = dict[str, Callable[[], AnnData]]
# Timed inside R, so that starting R and loading packages do not count.
_PLAIN_R = """
suppressMessages(library(SummarizedExperiment))
path <- commandArgs(TRUE)[1]
container <- readRDS(path)
work <- switch(commandArgs(TRUE)[2], readRDS = quote(readRDS(path)), saveRDS = quote(saveRDS(container, tempfile())))
cat(system.time(eval(work))[["elapsed"]])
"""


def seconds_in_r(function: str, path: Path) -> float:
    """What ``readRDS`` or ``saveRDS`` takes over the object in this file."""
    command = ["Rscript", "-", str(path), function]
    return float(subprocess.run(command, input=_PLAIN_R, capture_output=True, text=True, check=True).stdout)


def text_peers(path: Path) -> Peers:
    import scanpy

    peers: Peers = {
        "`pandas.read_csv`": lambda: _from_pandas(pd.read_csv(path, sep="\t", index_col=0)),
        "`scanpy.read_text`": lambda: scanpy.read_text(path, "\t", first_column_names=True, dtype="float64"),
    }
    if find_spec("pyarrow"):
        from pyarrow import csv

        # Its default block holds only a few rows of a wide table.
        options = csv.ReadOptions(block_size=max(2**20, path.stat().st_size // 8)), csv.ParseOptions(delimiter="\t")
        peers["`pyarrow.csv.read_csv`"] = lambda: _from_arrow(csv.read_csv(path, *options))
    if find_spec("polars"):
        import polars

        peers["`polars.read_csv`"] = lambda: _from_polars(polars.read_csv(path, separator="\t"))
    return peers


def workbook_peers(path: Path) -> Peers:
    def with_pandas(engine: Any) -> AnnData:
        return _from_pandas(pd.read_excel(path, index_col=0, engine=engine))

    peers: Peers = {f"`pandas.read_excel`, {e}": partial(with_pandas, e) for e in ("openpyxl", "calamine")}
    if find_spec("polars") and find_spec("fastexcel"):
        import polars

        peers["`polars.read_excel`"] = lambda: _from_polars(polars.read_excel(path))
    return peers


def _from_pandas(table: pd.DataFrame) -> AnnData:
    return _anndata(table.to_numpy(), table.index, table.columns)


def _from_arrow(table: Any) -> AnnData:
    names, *columns = table.columns
    values = np.array([column.to_numpy() for column in columns], np.float64).T
    return _anndata(values, names.cast("string").to_numpy(), table.column_names[1:])


def _from_polars(table: Any) -> AnnData:
    import polars

    values = table.drop(table.columns[0]).cast(polars.Float64).to_numpy()
    return _anndata(values, table.to_series().cast(str).to_numpy(), table.columns[1:])


def _anndata(values: Array, rows: Iterable[object], columns: Iterable[object]) -> AnnData:
    """A peer is not charged for turning the matrix round, which a view could do."""
    obs, var = (pd.DataFrame(index=pd.Index(names).astype(str)) for names in (rows, columns))
    return AnnData(np.asarray(values, np.float64), obs=obs, var=var)
