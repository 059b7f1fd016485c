"""Per-gene numbers that are read from the AnnData as it is now, and so follow any subsetting."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.labels import labels_now
from biofs._annotations.results import FDR_COLUMNS, FDR_KEY, column_prefix, stored_result
from biofs._annotations.task import stored_groups
from biofs._errors import BiofsError, listing, require_number
from biofs._expression import Expression, symbols_of
from biofs._matrix import Array
from biofs.get._selection import current_symbols, panel, selection
from biofs.transforms import Normalisation
from biofs.transforms._normalise import BLOCK_ROWS
from biofs.transforms._scale import resolve_scale

Genes = int | str | Iterable[str] | None
_MAX_PARTS = 8  # each takes a pass over a CSC matrix


def expression(adata: AnnData, genes: Genes = None, *, key: str = "selected") -> pd.DataFrame:
    """Labelled samples x genes, on the selection's log scale. Gaps and outliers are left as they are.

    The index has the levels ``sample`` and ``class``, and ``.attrs["unit"]`` names the scale.

    Parameters
    ----------
    genes
        Identifiers or symbols of any genes, or how many of the panel's first to take. ``None`` is the whole panel,
        less any genes that have since been dropped from ``adata``.
    """
    result, fitted = selection(adata, key), panel(adata, key=key)
    params = result["params"]
    names = _identifiers(adata, genes, fitted.genes)
    classes = _classes(adata.obs, params, [fitted.reference, *fitted.classes])
    rows = np.flatnonzero(classes.notna())
    read, codes = Expression.reader(adata, params.get("layer")), classes.codes[rows].astype(np.intp)
    logs, normalisation = _logs(read, rows, codes, names, result)
    shift, unit = _unit(normalisation)
    index = pd.MultiIndex.from_arrays(
        [adata.obs_names[rows], classes[rows].remove_unused_categories()], names=["sample", "class"]
    )
    table = pd.DataFrame(logs + shift, index, pd.Index(names, name="gene"))
    table.attrs["unit"] = unit
    return table


def _logs(
    read: Callable[[Array], Expression], rows: Array, y: Array, genes: list[str], result: Mapping[str, Any]
) -> tuple[Array, Normalisation]:
    """The normalisation is learnt from a few thousand samples and treats each alone, so a part at a time will do."""
    step = -(-len(rows) // BLOCK_ROWS)
    typical = read(rows[::step])
    scale = resolve_scale(typical.X, result["params"]["scale"])
    if step > 1 and scale != result["data"]["scale"]:  # the data have changed, or the other samples tipped it
        scale = resolve_scale(read(rows).X, result["params"]["scale"])
    normalisation, anchors = Normalisation.learn(typical.X, scale, y[::step])
    columns = typical.genes.get_indexer(genes)
    parts = [typical] if step == 1 else map(read, np.array_split(rows, min(step, _MAX_PARTS)))
    values = np.vstack([normalisation.corrected(part.X, columns, anchors) for part in parts])
    return normalisation.to_log(values), normalisation


def _identifiers(adata: AnnData, genes: Genes, chosen: list[str]) -> list[str]:
    known = adata.var_names.astype(str)
    if genes is None or isinstance(genes, int | Integral):
        if genes is not None:
            require_number("genes", genes, 1, whole=True)
        if not (left := [gene for gene in chosen if gene in known]):
            raise BiofsError("None of the panel's genes is left in the data. Use the AnnData from before it was cut.")
        return left[:genes]
    found, symbols = [], symbols_of(adata.var)
    for name in [genes] if isinstance(genes, str) else genes:
        matches = [name] if name in known else list(known[symbols == name]) if name else []
        if not matches:
            raise BiofsError(f"genes names {name!r}, which is neither an identifier nor a symbol in these data.")
        found += matches
    if not found:
        raise BiofsError("genes is empty. Name at least one, or leave it out for the panel's own.")
    return list(dict.fromkeys(found))


def labels_changed(adata: AnnData, key: str) -> bool:
    """Whether any sample that a validated result held out now has another label."""
    result, classes = selection(adata, key), panel(adata, key=key).classes
    if "predictions" not in result or result["params"]["groupby"] not in adata.obs:
        return False
    try:
        now = set(zip(adata.obs_names, _classes(adata.obs, result["params"], classes).codes, strict=True))
    except BiofsError:
        return True
    then = result["predictions"][result["predictions"]["sample"].isin(adata.obs_names)]
    return not now.issuperset(zip(then["sample"], then["truth"], strict=True))


def _classes(obs: pd.DataFrame, params: Mapping[str, Any], order: list[Any]) -> pd.Categorical:
    order = list(dict.fromkeys(order))
    return pd.Categorical.from_codes(labels_now(obs, params["groupby"], stored_groups(params), order), order)


def _unit(normalisation: Normalisation) -> tuple[float, str]:
    """The constant that makes the softened log meet log2 for bright genes, and the name of the result."""
    soft = normalisation.softening
    if normalisation.scale == "counts":
        return np.log2(soft), f"log2({'normalised ' * (normalisation.statistic != 'none')}count + {soft:g})"
    if normalisation.scale == "linear":
        return np.log2(soft / 2), "Generalised log2 expression"
    return 0.0, "Log expression" if normalisation.scale == "log" else "Value"


def differential(adata: AnnData, *, key: str = FDR_KEY) -> pd.DataFrame:
    """The genes that ``pp.fdr_filter`` tested, best first.

    The columns are ``symbol``, ``logfoldchanges``, ``pvals``, ``pvals_adj`` and ``passed``.
    """
    stored_result(adata, key, "pp.fdr_filter")
    columns = {column_prefix(key) + name: name for name in sorted(FDR_COLUMNS)} | {key: "passed"}
    if lost := [name for name in columns if name not in adata.var]:
        raise BiofsError(f".var no longer has {listing(lost)}. Run biofs.pp.fdr_filter again.")
    table = adata.var.loc[~adata.var_names.duplicated(), list(columns)].rename(columns=columns).rename_axis("gene")
    table.insert(0, "symbol", current_symbols(adata, table.index))
    return table.dropna(subset="pvals").sort_values("pvals", kind="stable")
