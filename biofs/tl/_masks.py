"""``mask_var``, and the guards that keep genes chosen with the labels from leaking into the estimate."""

import json
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.results import result_keys, stored_result
from biofs._annotations.task import Task
from biofs._errors import BiofsError, listing
from biofs._matrix import Array
from biofs.panel import Recipe
from biofs.tl._recipes import rebuild

_TOOL = "tl.select"
_SAME_TASK = ("groupby", "groups", "layer")


def resolve_mask(adata: AnnData, mask_var: Any, task: Task, *, validating: bool) -> Array | Recipe | None:
    """A mask over the study's genes or, if biofs made it from the labels, the recipe that makes it again."""
    if validating:
        _refuse_cut_data(adata)
    if mask_var is None:
        return None
    mask = _as_booleans(adata, mask_var)
    key = _origin(adata, mask) if validating and not mask.all() else None
    if key is None:
        return np.bincount(task.column_of, weights=mask) > 0
    earlier = stored_result(adata, key, _TOOL)
    chosen = adata.var_names.isin(earlier["genes"].index)
    if (chosen != mask).any() or any(earlier["params"].get(name) != task.params[name] for name in _SAME_TASK):
        raise BiofsError(
            f"The mask comes from the result {key!r}, which saw these samples' labels. It can be redone inside "
            f"each fold only as mask_var={key!r} with the same groupby, groups and layer. {_remedy(key)}"
        )
    return rebuild(json.loads(earlier["recipe"]), task.study.genes)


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
    """The genes that a stored result chose, on all samples or in any fold."""
    result = adata.uns[key]
    in_folds = list(result["fold_genes"]["gene"]) if "fold_genes" in result else []
    return adata.var_names.isin([*result["genes"].index, *in_folds])


def _origin(adata: AnnData, mask: Array) -> str | None:
    """The stored result that the mask was taken from, if any."""
    keys = result_keys(adata, _TOOL)
    for key in keys:
        if (adata.var_names.isin(adata.uns[key]["genes"].index) == mask).all():
            return key
    for key in keys:
        made = _label_made(adata, key)
        # Where the folds chose most of a narrow table, any mask would lie within their genes.
        if made[mask].all() and 2 * made.sum() < adata.n_vars:
            return key
    return None


def _refuse_cut_data(adata: AnnData) -> None:
    for key in result_keys(adata, _TOOL):
        if adata.n_vars < adata.uns[key]["data"]["n_vars"] and _label_made(adata, key).all():
            raise BiofsError(
                f"These data were cut down to genes that the result {key!r} chose with the labels of all "
                "samples. No sample is left unseen, so no honest estimate is possible. Give the full data with "
                f"mask_var={key!r}, which is redone inside each fold. {_remedy(key)}"
            )


def _remedy(key: str) -> str:
    return f"Or skip the estimate with cv=None. If the genes were chosen on other samples, delete adata.uns[{key!r}]."
