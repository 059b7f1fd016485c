"""GEO's tables of numbers, and the AnnData that holds one with its metadata."""

import io
from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, listing
from biofs._files import PathLike
from biofs._kernels.fields import COMMA, EMPTY, GROUPED, TEXT
from biofs.io.geo._samples import other_fields, sample_table
from biofs.io.geo._soft import Fields, as_text, damaged, first
from biofs.io.tables.grid import TextGrid

_NOT_PLAIN = [TEXT, COMMA, GROUPED]
_SERIES_FIELDS = ("title", "summary", "description", "type", "value_type", "pubmed_id", "supplementary_file")


def cells(line: bytes) -> list[str]:
    return [cell.strip().removeprefix('"').removesuffix('"').strip() for cell in as_text(line).split("\t")]


def header_of(table: bytes) -> list[str]:
    return cells(io.BytesIO(table).readline().rstrip())


def read_values(
    table: bytes, source: PathLike, *, numbers: list[int], text: list[int], quoted: bool = False
) -> pd.DataFrame:
    """Some columns of a table, by position. The first column, as text, is the index."""
    header, content = header_of(table), table if table.isascii() else as_text(table).encode()
    grid = TextGrid(content, f"The table of {source}", "\t", quote='"' if quoted else None)
    if len(header) > grid.widths[0]:
        raise damaged(source, "its header has a stray quote or line break")
    texts = grid.texts(np.arange(1, len(grid.lines)), [0, *text])
    named = texts[:, 0] != ""
    rows, texts = np.flatnonzero(named) + 1, texts[named]
    counts = grid.kinds_by_column(rows)
    if 1 + len(text) + len(numbers) == len(header) and (counts[EMPTY, len(header) :] < len(rows)).any():
        raise damaged(source, "a row has more fields than the header")
    if spoilt := [column for column in numbers if counts[_NOT_PLAIN, column].any()]:
        row = rows[np.isin(grid.kinds[rows, spoilt[0]], _NOT_PLAIN).argmax()]
        probe, cell = grid.texts([row], [0, spoilt[0]])[0]
        raise damaged(source, f"{probe[:40]!r} has {cell[:40]!r} under {header[spoilt[0]]}, which is not a number")
    values = grid.numbers(rows, np.array(numbers, np.int64), transpose=True).T
    frame = pd.DataFrame(values, pd.Index(texts[:, 0], dtype=object), [header[at] for at in numbers], copy=False)
    for place, column in enumerate(text):
        frame.insert(place, header[column], texts[:, place + 1], allow_duplicates=True)
    return frame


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
