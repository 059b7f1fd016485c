"""An .h5ad file in the encodings that R's readers know."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import anndata
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, listing
from biofs._settings import note


def write_h5ad(adata: AnnData, path: Path) -> None:
    # Writing changes an AnnData's columns, so it is done on a new one that shares the matrices.
    adata = adata.to_memory() if adata.isbacked else adata
    raw = adata.raw and {"X": adata.raw.X, "var": storable(adata.raw.var), "varm": dict(adata.raw.varm)}
    parts = {name: storable(getattr(adata, name)) for name in ("obs", "var", "uns", "obsm", "varm", "obsp", "varp")}
    layers = storable({name: layer for name, layer in adata.layers.items() if name is not None})
    try:
        with anndata.settings.override(allow_write_nullable_strings=False):
            AnnData(adata.X, layers=layers, raw=raw, **parts).write_h5ad(path)
    except OSError:
        raise
    except Exception as error:  # anndata and h5py refuse a value with errors of many types
        cause = " ".join([str(error), *getattr(error, "__notes__", [])])
        raise BiofsError(f"The AnnData holds something that .h5ad cannot: {cause}. Convert or delete it.") from error


def storable(value: Any) -> Any:
    """A copy of nested tables and mappings, without pandas' nullable strings or names that HDF5 refuses."""
    if isinstance(value, Mapping):
        return dict(zip(_names(value), map(storable, value.values()), strict=True))
    if not isinstance(value, pd.DataFrame):
        return value
    columns = dict(zip(_names(value.columns), (_column(column) for _, column in value.items()), strict=True))
    return pd.DataFrame(columns, index=pd.RangeIndex(len(value))).set_axis(_plain_index(value.index))


def _column(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        dtype = pd.CategoricalDtype(_plain_index(column.cat.categories), column.cat.ordered)
        return pd.Series(pd.Categorical.from_codes(column.cat.codes, dtype=dtype))
    if column.dtype == object:
        column = column.convert_dtypes()
    if column.dtype.kind == "f":
        return column.astype(getattr(column.dtype, "numpy_dtype", column.dtype))
    if column.dtype.kind in "biuc":
        return column
    text = column.astype(str).astype(object).mask(column.isna())
    return _column(text.astype("category")) if text.hasnans else text


def _plain_index(index: pd.Index) -> pd.Index:
    return index.astype(object) if isinstance(index.dtype, pd.StringDtype) else index


def _names(names: Iterable[Any]) -> list[str]:
    given = [str(name) for name in names]
    safe: dict[str, None] = {}
    for name in given:
        new = name.replace("/", "_") if name not in ("", ".", "_index") else f"{name}_"
        while new in safe or (new != name and new in given):
            new += "_"
        safe[new] = None
    if changed := [new for old, new in zip(given, safe, strict=True) if old != new]:
        note(f"Renamed for .h5ad, which allows no '/' and no repeats in names: {listing(changed)}.")
    return list(safe)
