"""Could the score have come from labels that mean nothing?"""

import json
from dataclasses import replace

from anndata import AnnData

from biofs._annotations.results import require_writable, write_result
from biofs._annotations.task import Task
from biofs._errors import BiofsError, require_number
from biofs._settings import settings
from biofs.get._selection import selection
from biofs.get._summary import permutation_line
from biofs.get._values import labels_changed
from biofs.tl._design import batch_codes
from biofs.tl._recipes import Method, Seed, as_seed, configure, rebuild
from biofs.validation._permutation import permutation_scores


def permutation_test(
    adata: AnnData,
    *,
    n_permutations: int = 199,
    key: str = "selected",
    method: Method | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Repeat a selection and its validation on shuffled labels, for a p-value of the whole procedure.

    A subject's samples change class together or, if they are of several classes, among themselves. Labels never
    cross a batch of the selection's ``batch_key``. The true labels and each shuffle are scored alike, by
    held-out balanced accuracy over one set of folds. Read the result with :func:`biofs.get.permutation_test`.

    Parameters
    ----------
    adata
        The data that :func:`select` was run on.
    n_permutations
        The smallest possible p-value is ``1 / (n_permutations + 1)``.
    key
        The selection's ``key_added``.
    method
        Needed only if the selection used a selector that is not biofs's own, since that is not stored.
    rng, n_jobs, copy
        As for :func:`select`.
    """
    result = selection(adata, key, validated=True)
    require_writable(adata, key, "tl.select", copy)
    require_number("n_permutations", n_permutations, 1, whole=True)
    params, described = result["params"], json.loads(result["recipe"])
    task = Task.again(adata, params)
    study = task.study
    if adata.shape != (result["data"]["n_obs"], result["data"]["n_vars"]) or labels_changed(adata, key):
        raise BiofsError(f"The data have changed since the result {key!r} was made. Run biofs.tl.select again first.")
    recipe = rebuild(described | ({} if method is None else {"selector": None}), study.genes, "Pass it as method.")
    if method is not None:
        recipe = replace(recipe, selector=configure(method, params.get("n_genes"), len(study.genes), params["rng"]))
    n_folds = 5 if isinstance(params["cv"], str) else int(params["cv"])
    batches, seed = batch_codes(study, params.get("batch_key")), as_seed(rng)
    scores = permutation_scores(recipe, study, batches, n_permutations, n_folds, seed, n_jobs)
    test = {"observed": scores[0], "null": scores[1:], "pval": (scores >= scores[0] - 1e-12).mean(), "rng": seed}
    if settings.verbose:
        print(permutation_line(test))
    return write_result(adata, key, dict(result) | {"permutation": test}, var={}, copy=copy)
