"""A study's design: what ``tl.select`` and ``tl.compare`` make of the arguments that they share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData

from biofs._annotations.columns import require_column
from biofs._annotations.subjects import subject_codes
from biofs._annotations.task import Task
from biofs._errors import BiofsError, listing
from biofs._matrix import Array
from biofs.panel import Recipe, Study
from biofs.scoring._folds import Split
from biofs.tl._masks import refuse_learnt_lists, resolve_mask
from biofs.tl._recipes import Method, Seed, as_names, as_seed, configure, configure_prefilter, find_genes
from biofs.validation import outer_splits
from biofs.validation._batches import batch_splits, confounding

Names = str | Iterable[str] | None


@dataclass(frozen=True, eq=False)
class Design:
    task: Task
    splits: list[Split]
    seed: int
    params: dict[str, Any]
    batches: dict[str, Any]
    """What was found about the batches; empty without any."""
    _recipe_parts: dict[str, Any]

    @classmethod
    def of(
        cls,
        adata: AnnData,
        task: Task,
        *,
        scale: str,
        mask_var: Any,
        include: Names,
        exclude: Names,
        covariates: Names,
        batch_key: str | None,
        cv: Any,
        n_repeats: int,
        rng: Seed,
    ) -> "Design":
        study, seed = task.study, as_seed(rng)
        include, exclude, covariates = as_names(include), as_names(exclude), as_names(covariates)
        params = task.params | {
            "scale": scale,
            "mask_var": mask_var if mask_var is None or isinstance(mask_var, str) else "(array)",
            "batch_key": batch_key,
            "cv": cv if cv is None or isinstance(cv, int | np.integer) else repr(cv),
            "n_repeats": n_repeats,
            "rng": seed,
        }
        allowed, mask = resolve_mask(adata, mask_var, task, params, validating=cv is not None)
        forced = find_genes(study, include, "include", one_each=True)
        barred = find_genes(study, exclude, "exclude", one_each=False)
        if len(both := np.intersect1d(forced, barred)):
            raise BiofsError(f"{listing(study.genes[both])} are in both include and exclude. Choose one.")
        if params["groupby"] in covariates:
            raise BiofsError(f"The label column {params['groupby']!r} cannot also be a covariate. Leave it out.")
        if cv is not None and (include or exclude):
            refuse_learnt_lists(adata, study.genes[forced], study.genes[barred])
        allowed[barred] = False
        if "symbol_status" in adata.var:  # a spike-in can tell batches apart, but is no biomarker
            allowed[task.column_of[(adata.var["symbol_status"] == "control").to_numpy(dtype=bool)]] = False

        splits, found = outer_splits(study, cv, n_repeats, seed), {}
        if batch_key is not None:
            batches = batch_codes(study, batch_key)
            strength, confounded = confounding(study.y, batches)
            by_batch = batch_splits(study, batches) if splits else []
            found = {"n_batches": int(batches.max()) + 1, "cramers_v": strength, "confounded": confounded}
            splits, found["held_out"] = by_batch or splits, bool(by_batch)
        parts = {"scale": scale, "allowed": allowed, "mask": mask, "include": forced, "covariates": tuple(covariates)}
        return cls(task, splits, seed, params, found, parts)

    def recipe(self, method: Method, n_genes: int | None, prefilter: Method | None) -> Recipe:
        n_available, n_forced = len(self.task.study.genes), len(self._recipe_parts["include"])
        selector = configure(method, n_genes, n_available, self.seed)
        if selector.n_genes is not None and selector.n_genes <= n_forced:
            raise BiofsError(
                f"n_genes is {selector.n_genes}, which leaves nothing to choose beside the {n_forced} included. "
                "Raise it or, to score a fixed panel, give its genes as mask_var instead."
            )
        screen = configure_prefilter(prefilter, selector, n_available, self.seed)
        return Recipe(selector, prefilter=screen, **self._recipe_parts)


def batch_codes(study: Study, batch_key: str | None) -> Array:
    if batch_key is None:
        return np.zeros(len(study.y), np.intp)
    if (gaps := require_column(study.obs, batch_key, "batch").isna()).any():
        raise BiofsError(
            f"The batch is missing for {listing(study.obs.index[gaps])}. Fill it in, or drop these samples."
        )
    codes = subject_codes(study.obs[batch_key])
    if not codes.any():
        raise BiofsError(f"The column {batch_key!r} holds one batch only. Leave batch_key out.")
    return codes
