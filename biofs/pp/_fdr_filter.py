"""Differential expression on all samples, for exploring."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from biofs._annotations.labels import Groups, Label
from biofs._annotations.results import (
    FDR_COLUMNS,
    FDR_KEY,
    column_prefix,
    header,
    log2_per_unit,
    require_writable,
    result_keys,
    write_result,
)
from biofs._annotations.task import Task, to_json
from biofs._errors import BiofsError, listing, plural
from biofs._parallel import single_blas_thread
from biofs._settings import note
from biofs.transforms import FDRFilter, prepare

_TOOL = "pp.fdr_filter"


def fdr_filter(
    adata: AnnData,
    groupby: str | None = None,
    *,
    test: str = "auto",
    fdr: float | None = None,
    covariates: Sequence[str] = (),
    groups: Groups = None,
    reference: Label | None = None,
    scale: str = "auto",
    layer: str | None = None,
    key_added: str = FDR_KEY,
    copy: bool = False,
) -> AnnData | None:
    """Test every gene between the classes, and mark those that pass a false discovery rate.

    This sees the labels of all samples. To select among the genes that pass, do not cut the data down to them:
    give ``tl.select`` a ``prefilter``, or ``mask_var="fdr_pass"``, and the test is redone inside each fold.

    Parameters
    ----------
    adata, groupby, groups, reference, scale, layer, copy
        As in :func:`biofs.tl.select`.
    test, fdr, covariates
        As in :class:`biofs.transforms.FDRFilter`. Covariates are ``.obs`` columns.
    key_added
        Where the result goes. Under another key than the default, the three columns of numbers start with
        it, so that several tests can stand side by side.

    Returns
    -------
    ``None``, or the copy. It sets:

    ``.var[key_added]``
        Whether the gene passed.
    ``.var["pvals"]``, ``.var["pvals_adj"]``, ``.var["logfoldchanges"]``
        NaN for genes that were not tested. Fold changes are log2, against the reference class. For
        ``scale="none"`` they are the differences of the means.
    ``.uns[key_added]``
        ``genes``, those that passed, best first; ``params``; and ``details`` of the test, with R's versions.

    Examples
    --------
    >>> import biofs
    >>> adata = biofs.datasets.leukemia()
    >>> biofs.pp.fdr_filter(adata, test="bh")
    >>> bool((adata.var["fdr_pass"] == (adata.var["pvals_adj"] < 0.05)).all())
    True
    """
    require_writable(adata, key_added, _TOOL, copy)
    prefix = column_prefix(key_added)
    taken = [prefix + name for name in FDR_COLUMNS if prefix + name in adata.var]
    if taken and key_added not in result_keys(adata, _TOOL):
        raise BiofsError(f".var already has {listing(taken)}. Rename or drop them, or choose another key_added.")
    task = Task.of(adata, groupby, groups=groups, reference=reference, subject_key=False, layer=layer)
    study, X = task.study, task.study.X.astype(np.float64, copy=False)
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    tester = FDRFilter(test, fdr=fdr, covariates=covariates, min_genes=0)
    with single_blas_thread():
        prepared = prepare(X, scale)
        tester.fit_prepared(X, prepared, study.y, study.reference, study.obs, with_changes=True)

    table = tester.table_.set_axis(study.genes).rename_axis("gene")
    details = tester.details_ | {"scale": prepared.normalisation.scale}
    table["logfoldchanges"] *= log2_per_unit(adata, prepared.normalisation.scale, layer)
    uns = header(_TOOL) | {
        "genes": table[tester.support_].sort_values("pvals", kind="stable"),
        "data": {"n_vars": adata.n_vars},
        "params": task.params | {"scale": scale, "test": test, "fdr": fdr, "covariates": to_json(covariates)},
        "filter": to_json(tester.get_params()),
        "details": details,
    }
    result = write_result(adata, key_added, uns, var={"": tester.support_[task.column_of]}, copy=copy)
    for name in FDR_COLUMNS:
        (adata if result is None else result).var[prefix + name] = table[name].to_numpy()[task.column_of]
    adjusted = f", adjusted for {details['covariates']}" if covariates else ""
    note(
        f"{details['n_passed']:,} of {plural(details['n_tested'], 'tested gene')} pass {details['test']} at an FDR of "
        f"{details['fdr']:g}{adjusted}. Scale: {details['scale']}. Reference: {task.params['reference']}."
    )
    return result
