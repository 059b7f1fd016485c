"""Series matrix files, and NCBI's RNA-seq counts for those without values."""

from typing import BinaryIO

import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError
from biofs._files import PathLike
from biofs.io._text import content_of, open_bytes
from biofs.io.geo._soft import Fields, cut_short
from biofs.io.geo._values import assemble, cells, header_of, read_values


def read_series_matrix(path: PathLike) -> AnnData:
    with open_bytes(path) as stream:
        series, rows = _metadata(stream, path)
        content = stream.read()
    table = _sample_columns(content, path) if any(header_of(content)) else pd.DataFrame()
    if not len(table) or table.index[-1].lower() != "!series_matrix_table_end":
        raise cut_short(path)
    accessions = next((row for field, row in rows if field == "geo_accession"), list(table.columns))
    samples: dict[str, Fields] = {accession: {} for accession in accessions}
    for field, row in rows:
        for accession, value in zip(accessions, row, strict=False):
            samples[accession].setdefault(field, []).append(value)
    if not set(table.columns) <= set(samples):
        raise BiofsError(f"The table of {path} has samples that its !Sample_geo_accession line lacks. Name them alike.")
    return assemble(table.iloc[:-1], samples, series)


def read_counts(path: PathLike) -> pd.DataFrame:
    """Entrez ids x samples."""
    content = content_of(path)
    if header_of(content)[0] != "GeneID":
        raise BiofsError(f"{path} is not a table of counts; it may be a web page.")
    counts = _sample_columns(content, path)
    if counts.empty or counts.isna().any(axis=None):
        raise BiofsError(f"{path} is cut short: some counts are missing.")
    return counts


def _sample_columns(table: bytes, path: PathLike) -> pd.DataFrame:
    return read_values(table, path, numbers=list(range(1, len(header_of(table)))), text=[], quoted=True)


def _metadata(stream: BinaryIO, path: PathLike) -> tuple[Fields, list[tuple[str, list[str]]]]:
    """The fields of the series, and the rows that describe the samples. Stops where the table begins."""
    series: Fields = {}
    rows: list[tuple[str, list[str]]] = []
    for line in stream:
        name, *values = cells(line.rstrip())
        entity, _, field = name.lower().partition("_")
        if field == "matrix_table_begin":
            return series, rows
        if entity == "!series":
            series.setdefault(field, []).extend(values)
        elif entity == "!sample":
            rows.append((field, values))
    raise cut_short(path)
