"""``mask_var``, and the guards that keep genes chosen with the labels from leaking into the estimate."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.results import column_prefix, result_keys
from biofs._annotations.task import Task
from biofs._errors import BiofsError, listing, warn
from biofs._matrix import Array
from biofs.panel import Recipe
from biofs.tl._recipes import rebuild
from biofs.transforms import FDRFilter

_TOOLS = ("tl.select", "tl.compare", "tl.epistasis", "pp.fdr_filter")
_SAME_TASK = ("groupby", "groups", "layer", "scale")
# No set of this many genes, made without the labels, has all its p-values so small or its changes so large.
_TELLING_COUNT, _SMALL_PVAL, _LARGE_CHANGE = 10, 0.25, 0.1


def resolve_mask(
    adata: AnnData, mask_var: Any, task: Task, params: dict[str, Any], *, validating: bool
) -> tuple[Array, Recipe | FDRFilter | None]:
    """Which of the study's genes are allowed and, if biofs made the mask from the labels, how to make it again."""
    if validating:
        _refuse_cut_data(adata)
    everything = np.ones(len(task.study.genes), dtype=bool)
    if mask_var is None:
        return everything, None
    mask = _as_booleans(adata, mask_var)
    key = _origin(adata, mask) if validating else None
    if key is None:
        return np.bincount(task.column_of, weights=mask) > 0, None
    earlier = adata.uns[key]
    same_task = all(earlier["params"].get(name) == params[name] for name in _SAME_TASK)
    if not same_task or not _is_whole_result(adata, key, mask):
        raise BiofsError(
            f"The mask comes from the result {key!r}, which saw these samples' labels. Only a whole selection or FDR "
            f"filter, with the same groupby, groups, layer and scale, can be redone inside each fold. {_remedy(key)}"
        )
    if "filter" in earlier:
        return everything, FDRFilter(**json.loads(earlier["filter"]))
    return everything, rebuild(json.loads(earlier["recipe"]), task.study.genes, "Give it as prefilter instead.")


def refuse_learnt_lists(adata: AnnData, include: Array, exclude: Array) -> None:
    """Both are gene identifiers."""
    if (key := _origin(adata, ~adata.var_names.isin(exclude))) and 2 * len(exclude) > adata.n_vars:
        raise BiofsError(
            f"exclude leaves only genes that the result {key!r} singled out with these samples' labels. {_remedy(key)}"
        )
    for key in result_keys(adata, "tl.select"):
        chosen = set(adata.uns[key]["genes"].index) - set(json.loads(adata.uns[key]["recipe"])["include"])
        learnt = [gene for gene in include if gene in chosen]
        cause = f"include names {listing(learnt)}, which the result {key!r} chose with these samples' labels"
        # A single gene may well be a known marker that the earlier run found too.
        if len(learnt) > 1:
            raise BiofsError(f"{cause}, so the estimate would be too high. Leave them out. {_remedy(key)}")
        if learnt:
            warn(f"{cause}. Unless it was known beforehand, the estimate is too high.")


def _as_booleans(adata: AnnData, mask_var: Any) -> Array:
    if isinstance(mask_var, str):
        if mask_var not in adata.var:
            raise BiofsError(f"mask_var {mask_var!r} is not in .var, whose columns are: {listing(adata.var, 30)}.")
        mask_var = adata.var[mask_var]
    if isinstance(mask_var, pd.Series) and not mask_var.index.equals(adata.var_names):
        raise BiofsError("mask_var is not indexed like the genes. Reindex it to adata.var_names, or give an array.")
    mask = np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,):
        raise BiofsError(f"mask_var must hold True or False for each of the {adata.n_vars} genes, without gaps.")
    if not mask.any():
        raise BiofsError("mask_var keeps no gene. Loosen it, or leave it out.")
    return mask


def _is_whole_result(adata: AnnData, key: str, mask: Array) -> bool:
    return "genes" in adata.uns[key] and bool((adata.var_names.isin(adata.uns[key]["genes"].index) == mask).all())


def _label_made(adata: AnnData, key: str) -> Array:
    """The genes that a stored result singled out, on all samples or in any fold."""
    result = adata.uns[key]
    names = list(result["genes"].index) if "genes" in result else []
    for table in ("fold_genes", "panels"):
        names.extend(result[table]["gene"] if table in result else ())
    return adata.var_names.isin(names)


def _evidence(adata: AnnData, key: str) -> Iterator[tuple[Array, float]]:
    """Each of the result's per-gene figures, higher for stronger genes, and the level that only strong ones pass."""
    prefix = column_prefix(key)
    bars = dict.fromkeys(("pval", "pvals", "pvals_adj"), -_SMALL_PVAL) | {"logfoldchanges": _LARGE_CHANGE}
    for name, bar in (bars | {"score": adata.uns[key]["data"].get("median_score", np.inf)}).items():
        if prefix + name in adata.var:
            values = adata.var[prefix + name].to_numpy(dtype=np.float64)
            values = -values if name.startswith("pval") else np.abs(values) if name == "logfoldchanges" else values
            yield np.nan_to_num(values, nan=-np.inf, neginf=-np.inf), bar


def _are_all_strong(adata: AnnData, key: str, mask: Array) -> bool:
    return mask.sum() >= _TELLING_COUNT and any(values[mask].min() > bar for values, bar in _evidence(adata, key))


def _origin(adata: AnnData, mask: Array) -> str | None:
    """The stored result that the mask was taken from, if any."""
    keys = result_keys(adata, *_TOOLS) if mask.any() and not mask.all() else []
    for key in keys:
        if _is_whole_result(adata, key, mask):
            return key
    for key in keys:
        made = _label_made(adata, key)
        # Where a result chose most of the genes, any mask might lie within them.
        is_part = made[mask].all() and 2 * made.sum() < adata.n_vars
        is_top = any(values[mask].min() > values[~mask].max() > -np.inf for values, _ in _evidence(adata, key))
        if is_part or is_top or (2 * mask.sum() < adata.n_vars and _are_all_strong(adata, key, mask)):
            return key
    return None


def _refuse_cut_data(adata: AnnData) -> None:
    everything = np.ones(adata.n_vars, dtype=bool)
    for key in result_keys(adata, *_TOOLS):
        kept = adata.n_vars / adata.uns[key]["data"]["n_vars"]
        if (kept < 1 and _label_made(adata, key).all()) or (kept < 0.5 and _are_all_strong(adata, key, everything)):
            redo = f" with mask_var={key!r}, which is redone inside each fold" * (key in adata.var)
            raise BiofsError(
                f"These data were cut down to genes that the result {key!r} chose with the labels of all samples. "
                f"No sample is left unseen, so no honest estimate is possible. Give the full data{redo}. {_remedy(key)}"
            )


def _remedy(key: str) -> str:
    return f"Or skip the estimate with cv=None. If the genes were chosen on other samples, delete adata.uns[{key!r}]."
