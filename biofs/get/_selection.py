"""Readers of ``tl.select``'s result. ``key`` is its ``key_added``."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.results import log2_per_unit, stored_result
from biofs._errors import BiofsError
from biofs._expression import symbols_of
from biofs.panel import Panel


def selection(adata: AnnData, key: str, *, validated: bool = False) -> Mapping[str, Any]:
    result = stored_result(adata, key, "tl.select")
    if validated and "folds" not in result:
        raise BiofsError(f"The result {key!r} was made with cv=None and has no folds. Select again with cv=5.")
    return result


def panel(adata: AnnData, *, key: str = "selected") -> Panel:
    """The panel that was fitted on all samples."""
    stored = Panel.from_json(selection(adata, key)["panel"])
    symbols = current_symbols(adata, stored.genes, stored.symbols)
    return replace(
        stored, symbols=symbols, anchor_symbols=current_symbols(adata, stored.anchors, stored.anchor_symbols)
    )


def current_symbols(adata: AnnData, genes: Collection[str], earlier: list[str] | None = None) -> list[str]:
    """The genes' symbols in ``.var``, which may have been annotated since the result was made."""
    wanted = adata.var_names.isin(genes)
    current = dict(zip(adata.var_names[wanted], symbols_of(adata.var[wanted]), strict=True))
    return [current.get(gene) or symbol for gene, symbol in zip(genes, earlier or [""] * len(genes), strict=True)]


def genes(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """The panel's genes, best first.

    The statistics describe the very samples that chose the genes, so they overstate what a new cohort will show.

    Returns
    -------
    ``symbol``, ``rank``, ``score``, ``frequency``
        The symbol is empty where unknown. The score is the method's own, and the frequency is the share of outer
        folds that chose the gene.
    ``group``
        The class that the next four columns compare with all other samples. Of two classes it is the one that is
        not the reference; of more, the one that the gene sets apart best.
    ``logfoldchanges``
        log2. Values that were already logs are taken to be log2, unless ``scanpy.pp.log1p`` made them.
    ``auc``
        Of the gene alone. Below 0.5, it is lower in ``group``.
    ``t``, ``pval_descriptive``
        Welch's test on the selection's log scale. The gene was chosen for differing, so this is no valid p-value.
    ``mean_<class>``
        In the data's own units. Counts are corrected for depth.
    """
    result, fitted = selection(adata, key), panel(adata, key=key)
    table = result["genes"].rename(columns={f"mean_{i}": f"mean_{name}" for i, name in enumerate(fitted.classes)})
    table.insert(0, "symbol", fitted.symbols)
    table["group"] = [fitted.classes[label] for label in table["group"]]
    table["logfoldchanges"] *= log2_per_unit(adata, result["data"]["scale"], result["params"].get("layer"))
    return table


def performance(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """One row per metric.

    ``held_out`` is the estimate for new samples, and ``low`` and ``high`` its 95% interval. ``chance`` is what
    guessing scores. ``apparent`` scores the genes on the samples that chose them, as many papers do: it is
    optimistic, and only for comparison with those.
    """
    return selection(adata, key)["performance"].copy()


def history(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """The steps of the search on all samples, or the sizes that a ranking tried."""
    return selection(adata, key)["history"].copy()


def folds(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """One row per outer fold: its size, scores and ``genes``."""
    result = selection(adata, key, validated=True)
    chosen = result["fold_genes"].astype({"gene": object}).groupby("fold")["gene"].agg(list)
    return result["folds"].set_index("fold").assign(genes=chosen)


def predictions(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """One row for each time that a sample was held out: ``fold``, ``truth``, ``predicted``, ``proba_<class>``."""
    result = selection(adata, key, validated=True)
    classes, table = np.array(panel(adata, key=key).classes), result["predictions"]
    named = {name: classes[table[name]] for name in ("truth", "predicted")}
    proba = {f"proba_{name}": values for name, values in zip(classes, result["proba"].T, strict=True)}
    return table.assign(**named, **proba).set_index("sample")
