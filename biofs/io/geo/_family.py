"""The expression values in a SOFT file: a family, a DataSet or single samples."""

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, listing
from biofs._files import PathLike
from biofs._matrix import MAX_DENSIFIED_CELLS
from biofs.io._genes import align
from biofs.io._platforms import platform_genes
from biofs.io.geo._soft import Fields, Record, first, records
from biofs.io.geo._values import assemble, header_of, read_values


def read_soft(path: PathLike, wanted: str | None) -> list[AnnData]:
    """One AnnData for each platform that has samples. If one is ``wanted``, the others come without values."""
    series: Fields = {}
    subsets: list[Fields] = []
    genes: dict[str, pd.DataFrame | None] = {}
    samples: dict[str, Fields] = {}
    values: dict[str, dict[str, pd.Series]] = {}
    probes = pd.Index([])
    for record in records(path):
        if record.kind in ("series", "dataset"):
            series |= record.fields | {"geo_accession": [record.accession]}
            if record.kind == "dataset" and record.table:
                return [_dataset(record, series, subsets, path)]
        elif record.kind == "subset":
            subsets.append(record.fields)
        elif record.kind in ("platform", "annotation") and wanted in (None, record.accession):
            genes[record.accession] = platform_genes(record.table, path)
        elif record.kind == "sample":
            platform = first(record.fields, "platform_id")
            table = record.table if wanted in (None, platform) else b""
            column = _sample_values(table, probes, f"{record.accession} in {path}")
            probes = column.index if len(column) else probes
            samples[record.accession] = record.fields
            values.setdefault(platform, {})[record.accession] = column
    if absent := [name for name in series.get("sample_id", []) if name not in samples]:
        raise BiofsError(f"{path} lacks {listing(absent)}, which its series lists. Download the whole family file.")
    if not samples:
        remedy = "It describes a platform: give it to biofs.pp.annotate." if genes else "Download it again."
        raise BiofsError(f"{path} holds no samples. {remedy}")
    return [_family(columns, genes.get(platform), samples, series) for platform, columns in values.items()]


def _sample_values(table: bytes, usual: pd.Index, source: str) -> pd.Series:
    if not table.strip():
        return pd.Series([], index=pd.Index([], dtype=object), dtype=float)
    header = header_of(table)
    names = [name.upper() for name in header]
    if "VALUE" not in names[1:]:
        raise BiofsError(f"The table of {source} has no column VALUE, only {listing(header)}. Rename the right one.")
    column = read_values(table, source, numbers=[names.index("VALUE")], text=[]).iloc[:, 0]
    if column.index.equals(usual):  # samples nearly always list the same probes, which are then held once
        column.index = usual
    return column if column.index.is_unique else column.groupby(level=0, sort=False).mean()


def _family(
    columns: dict[str, pd.Series], genes: pd.DataFrame | None, samples: dict[str, Fields], series: Fields
) -> AnnData:
    lists = {id(column.index): column.index for column in columns.values()}
    probes = pd.Index(pd.unique(np.concatenate(list(lists.values()))), dtype=object)
    # Probes that no sample lists stay as gaps, unless they are most of the platform, as exons are in gene-level data.
    if genes is not None and len(genes) <= 2 * len(probes) and probes.isin(genes.index).all():
        probes = genes.index
    if len(probes) * len(columns) > MAX_DENSIFIED_CELLS:
        raise BiofsError(f"The family is past the limit of {MAX_DENSIFIED_CELLS:,} values. Read one series of it.")
    positions = {key: probes.get_indexer(listed) for key, listed in lists.items()}
    X = np.full((len(columns), len(probes)), np.nan)
    for row, column in zip(X, columns.values(), strict=True):
        row[positions[id(column.index)]] = column.to_numpy()
    values = pd.DataFrame(X.T, index=probes, columns=list(columns), copy=False)
    adata = assemble(values, samples, series, None if genes is None else align(genes, probes)[0])
    adata.uns["geo"]["annotated"] = genes is not None
    return adata


def _dataset(record: Record, series: Fields, subsets: list[Fields], path: PathLike) -> AnnData:
    header = header_of(record.table)
    numbers = [position for position, name in enumerate(header) if name.startswith("GSM")]
    text = [position for position, name in enumerate(header) if name == "IDENTIFIER"]
    table = read_values(record.table, path, numbers=numbers, text=text)
    samples: dict[str, Fields] = {header[position]: {"characteristics": []} for position in numbers}
    for name, description in record.columns.items():
        if name in samples:
            title, _, source = description.removeprefix(f"Value for {name}: ").partition("; src: ")
            samples[name] |= {"title": [title], "source_name_ch1": [source]}
    for subset in subsets:
        for name in samples.keys() & first(subset, "sample_id").split(","):
            samples[name]["characteristics"].append(f"{first(subset, 'type')}: {first(subset, 'description')}")
    var = table.iloc[:, : len(text)].rename(columns=str.lower)
    return assemble(table.iloc[:, len(text) :], samples, series, var)
