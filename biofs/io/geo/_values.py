"""GEO's tables of numbers, and the AnnData that holds one with its metadata."""

import csv
import io
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, listing
from biofs._files import PathLike
from biofs._matrix import MAX_DENSIFIED_CELLS
from biofs.io.geo._samples import other_fields, sample_table
from biofs.io.geo._soft import Fields, as_text, first, parsing_table

_MISSING = ["", "NA", "N/A", "na", "null", "NULL", "Null", "NaN", "nan", "NAN", "#N/A", "#NUM!", "#DIV/0!", "#VALUE!"]
_SERIES_FIELDS = ("title", "summary", "description", "type", "value_type", "pubmed_id", "supplementary_file")


def cells(line: bytes) -> list[str]:
    return [cell.strip().removeprefix('"').removesuffix('"').strip() for cell in as_text(line).split("\t")]


def split_header(table: bytes) -> tuple[list[str], BinaryIO]:
    stream = io.BytesIO(table)
    return cells(stream.readline().rstrip()), stream


def read_values(
    rows: BinaryIO, header: list[str], source: PathLike, *, numbers: list[int], text: list[int], quoted: bool = False
) -> pd.DataFrame:
    """Some columns of a table, by position. The first column, as text, is the index."""
    most_rows = MAX_DENSIFIED_CELLS // len(header)
    with parsing_table(source):
        table = pd.read_csv(
            rows,
            sep="\t",
            names=range(len(header)),
            index_col=False,
            nrows=most_rows + 1,
            usecols=None if 1 + len(text) + len(numbers) == len(header) else [0, *text, *numbers],
            dtype=dict.fromkeys(range(len(header)), "object") | dict.fromkeys(numbers, "float64"),
            keep_default_na=False,
            na_values=dict.fromkeys(numbers, _MISSING),
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            encoding_errors="replace",
        )
    if len(table) > most_rows:
        raise BiofsError(f"The table of {source} is past the limit of {MAX_DENSIFIED_CELLS:,} values. Split it.")
    table = table.set_index(0).rename_axis(None)
    table.columns = [header[position] for position in table.columns]
    named = table.index != ""
    return table if named.all() else table[named]


def assemble(
    values: pd.DataFrame, samples: Mapping[str, Fields], series: Fields, var: pd.DataFrame | None = None
) -> AnnData:
    """``values`` is probes x samples."""
    if values.columns.has_duplicates:
        repeats = listing(values.columns[values.columns.duplicated()])
        raise BiofsError(f"The table has more than one column for {repeats}. Keep one of each.")
    samples = {name: samples.get(name, {}) for name in values.columns}
    one = next(iter(samples.values()), {})
    geo = {
        "accession": first(series, "geo_accession") or first(one, "series_id"),
        "platform": first(one, "platform_id") or first(series, "platform", "platform_id"),
        "organism": first(one, "taxid_ch1", "organism_ch1") or first(series, "sample_organism"),
        **{name: "\n".join(series[name]) for name in _SERIES_FIELDS if name in series},
        "samples": other_fields(samples),
    }
    var = (values[[]] if var is None else var).set_axis(values.index.astype(str))
    X = np.array(values.to_numpy(np.float64).T, order="C")
    return AnnData(X, obs=sample_table(samples), var=var, uns={"geo": geo})
