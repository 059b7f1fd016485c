"""Finding stored results, and writing new ones."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from math import e, log2
from typing import Any

import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, listing
from biofs._expression import require_anndata

FORMAT_VERSION = 1
FDR_KEY = "fdr_pass"
FDR_COLUMNS = ("pvals", "pvals_adj", "logfoldchanges")
_LIBRARIES = ("biofs", "anndata", "numba", "numpy", "pandas", "scikit-learn", "scipy")


def result_keys(adata: AnnData, *tools: str) -> list[str]:
    """The keys of ``.uns`` that these tools wrote or, if none is named, any tool of biofs."""
    names = [f"biofs.{tool}" for tool in tools]
    makers = {key: str(value.get("tool")) for key, value in adata.uns.items() if isinstance(value, Mapping)}
    return [key for key, maker in makers.items() if (maker in names if tools else maker.startswith("biofs."))]


def column_prefix(key: str) -> str:
    """What the names of a result's per-gene figures start with. The default FDR filter's are bare, as in scanpy."""
    return "" if key == FDR_KEY else f"{key}_"


def log2_per_unit(adata: AnnData, scale: str, layer: str | None) -> float:
    """What turns a difference of logs into log2. They are log2 already unless scanpy took them."""
    if scale == "log" and layer is None and "log1p" in adata.uns:
        return log2(adata.uns["log1p"].get("base") or e)
    return 1.0


def stored_result(adata: AnnData, key: str, tool: str) -> Mapping[str, Any]:
    require_anndata(adata)
    keys = result_keys(adata, tool)
    if key not in keys:
        others = f", or pass one of these as key: {listing(keys)}" if keys else ""
        raise BiofsError(f"There is no result under {key!r}. Run biofs.{tool} first{others}.")
    result = adata.uns[key]
    if result["format_version"] > FORMAT_VERSION:
        raise BiofsError(f"The result {key!r} comes from a later biofs. Upgrade biofs to read it.")
    return result


def header(tool: str) -> dict[str, Any]:
    return {"tool": f"biofs.{tool}", "format_version": FORMAT_VERSION, "versions": dict(_versions())}


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def require_writable(adata: AnnData, key: str, tool: str, copy: bool) -> None:
    """Refuse, before any work, a result that could not be stored or would replace the user's own data."""
    require_anndata(adata)
    if not isinstance(key, str) or not key or "/" in key or key in (".", "_index", adata.var.index.name):
        raise BiofsError(f"key_added is {key!r}, which an .h5ad file cannot hold. Use a plain name without '/'.")
    if key not in result_keys(adata, tool) and (key in adata.uns or key in adata.var):
        raise BiofsError(
            f"The AnnData already has something else named {key!r}, in .var or .uns. "
            "Rename or drop it, or choose another key_added."
        )
    if adata.isbacked and adata.is_view and not copy:
        raise BiofsError("A view of a backed file cannot be annotated. Pass copy=True, or use adata.to_memory().")


def write_result(
    adata: AnnData,
    key: str,
    uns: dict[str, Any],
    *,
    var: Mapping[str, Any],
    obs: Mapping[str, Any] = {},
    obsm: Mapping[str, Any] = {},
    copy: bool = False,
) -> AnnData | None:
    """Store the columns under ``key`` plus their suffixes. ``None`` removes what an earlier run left."""
    if copy:
        adata = copy_of(adata)
    # Setting a whole table makes a view into an object of its own, so its parent is never touched.
    adata.var = _with_columns(adata.var, key, var)
    adata.obs = _with_columns(adata.obs, key, obs)
    for suffix, values in obsm.items():
        adata.obsm.pop(key + suffix, None)
        if values is not None:
            adata.obsm[key + suffix] = values
    adata.uns[key] = uns
    return adata if copy else None


def copy_of(adata: AnnData) -> AnnData:
    return adata.to_memory(copy=True) if adata.isbacked else adata.copy()


def _with_columns(table: Any, key: str, columns: Mapping[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(table).drop(columns=[key + suffix for suffix in columns], errors="ignore")
    return table.assign(**{key + suffix: values for suffix, values in columns.items() if values is not None})
