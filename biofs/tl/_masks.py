"""``mask_var``, and the guards that keep genes chosen with the labels from leaking into the estimate."""

import json
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.results import result_keys
from biofs._annotations.task import Task
from biofs._errors import BiofsError, listing
from biofs._matrix import Array
from biofs.panel import Recipe
from biofs.tl._recipes import rebuild
from biofs.transforms import FDRFilter

_TOOLS = ("tl.select", "tl.compare", "tl.epistasis", "pp.fdr_filter")
_SAME_TASK = ("groupby", "groups", "layer", "scale")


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
    key = _origin(adata, mask) if validating and not mask.all() else None
    if key is None:
        return np.bincount(task.column_of, weights=mask) > 0, None
    earlier = adata.uns[key]
    same_task = all(earlier["params"].get(name) == params[name] for name in _SAME_TASK)
    if not same_task or "genes" not in earlier or (adata.var_names.isin(earlier["genes"].index) != mask).any():
        raise BiofsError(
            f"The mask comes from the result {key!r}, which saw these samples' labels. Only a whole selection or FDR "
            f"filter, with the same groupby, groups, layer and scale, can be redone inside each fold. {_remedy(key)}"
        )
    if "filter" in earlier:
        return everything, FDRFilter(**json.loads(earlier["filter"]))
    return everything, rebuild(json.loads(earlier["recipe"]), task.study.genes, "Give it as prefilter instead.")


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


def _label_made(adata: AnnData, key: str) -> Array:
    """The genes that a stored result singled out, on all samples or in any fold."""
    result = adata.uns[key]
    names = list(result["genes"].index) if "genes" in result else []
    for table in ("fold_genes", "panels"):
        names.extend(result[table]["gene"] if table in result else ())
    return adata.var_names.isin(names)


def _origin(adata: AnnData, mask: Array) -> str | None:
    """The stored result that the mask was taken from, if any."""
    keys = result_keys(adata, *_TOOLS)
    for key in keys:
        if "genes" in adata.uns[key] and (adata.var_names.isin(adata.uns[key]["genes"].index) == mask).all():
            return key
    for key in keys:
        made = _label_made(adata, key)
        # Where a result chose most of the genes, any mask might lie within them.
        if (made[mask].all() and 2 * made.sum() < adata.n_vars) or _is_top_of(adata, key, mask):
            return key
    return None


def _is_top_of(adata: AnnData, key: str, mask: Array) -> bool:
    """Whether the mask is a threshold on one of the result's scores."""
    prefix = "" if key == "fdr_pass" else f"{key}_"
    names = [prefix + name for name in ("score", "pval", "pvals", "pvals_adj", "logfoldchanges")]
    for name in (name for name in names if name in adata.var):
        values = adata.var[name].to_numpy(dtype=np.float64)
        values = -values if name.removeprefix(prefix).startswith("pval") else np.abs(values)
        if values[mask].min() > np.fmax.reduce(values[~mask], initial=-np.inf):
            return True
    return False


def _refuse_cut_data(adata: AnnData) -> None:
    for key in result_keys(adata, *_TOOLS):
        if adata.n_vars < adata.uns[key]["data"]["n_vars"] and _label_made(adata, key).all():
            redo = f" with mask_var={key!r}, which is redone inside each fold" * (key in adata.var)
            raise BiofsError(
                f"These data were cut down to genes that the result {key!r} chose with the labels of all samples. "
                f"No sample is left unseen, so no honest estimate is possible. Give the full data{redo}. {_remedy(key)}"
            )


def _remedy(key: str) -> str:
    return f"Or skip the estimate with cv=None. If the genes were chosen on other samples, delete adata.uns[{key!r}]."
