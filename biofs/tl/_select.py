"""The main job."""

from functools import partial
from typing import Any

from anndata import AnnData

from biofs import get
from biofs._annotations.labels import Groups, Label
from biofs._annotations.results import header, require_writable, write_result
from biofs._annotations.subjects import SubjectKey
from biofs._annotations.task import Task, to_json
from biofs._settings import settings
from biofs.tl import _record
from biofs.tl._design import Design, Names
from biofs.tl._recipes import Method, Seed, describe, method_name
from biofs.validation import _probes, fit_and_validate


def select(
    adata: AnnData,
    groupby: str | None = None,
    *,
    method: Method = "distill",
    n_genes: int | None = None,
    prefilter: Method | None = None,
    groups: Groups = None,
    reference: Label | None = None,
    subject_key: SubjectKey = None,
    batch_key: str | None = None,
    include: Names = None,
    exclude: Names = None,
    covariates: Names = None,
    scale: str = "auto",
    cv: Any = 5,
    n_repeats: int = 3,
    layer: str | None = None,
    mask_var: Any = None,
    key_added: str = "selected",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Choose a small panel of genes, and estimate how it does on new samples.

    The whole procedure, from normalisation to the panel's size, is run once on all samples to make the panel,
    and again in each outer fold to score it on samples that it has not seen.

    Parameters
    ----------
    adata
        Samples x genes, dense or sparse. Genes that share an identifier are averaged.
    groupby
        The ``.obs`` column of classes. ``None`` takes ``"label"``, else the only column that could be one.
        Samples without a label are left out.
    method
        A name from ``biofs.selectors.METHODS``, a configured selector such as ``EFBDBA(alpha=0.8)``,
        or any selector of scikit-learn.
    n_genes
        Exactly this many from a ranking, at most this many from a search. ``None`` lets the method choose.
    prefilter
        Run inside each fold, before the method: ``"qvalue"``, ``"edger"`` or ``"limma"`` (in R), ``"bh"``, a
        configured ``FDRFilter``, a method's name (which keeps 100 genes), any selector, or ``"none"``.
        ``None`` is the method's own.
    groups
        The classes to keep; or a mapping that merges and renames them, as ``{"old": "new"}`` or
        ``{"new": ["old", ...]}``. Classes that it does not name are left out.
    reference
        The control class. ``None`` takes one named like control, normal, healthy or NEG, else the first.
    subject_key
        Samples that share this ``.obs`` value stay in one fold. ``None`` takes a column with repeats that is
        named like patient, donor, subject or individual; ``False`` none. Identical samples always stay together.
    batch_key
        An ``.obs`` column of batches or sites. The outer folds then hold out whole batches, and the summary says
        if batch and class are confounded.
    include, exclude
        Identifiers or symbols that the panel must, or must not, hold. Included genes count towards ``n_genes``,
        and must have been chosen without these samples' labels.
    covariates
        ``.obs`` columns, such as age, that the classifier uses beside the genes. Genes are chosen for what they add.
    scale
        ``"counts"``, ``"linear"``, ``"log"``, ``"none"`` (use as is), or ``"auto"`` to decide from the values.
    cv
        The number of outer folds, or a scikit-learn splitter of the labelled samples. ``None`` skips the estimate.
    n_repeats
        How often a number of folds is drawn afresh.
    layer
        Use this instead of ``.X``.
    mask_var
        The genes that may be chosen: a boolean array or ``.var`` column. One that biofs made from the labels is
        redone inside each fold. Any other must have been made without these samples' labels.
    key_added
        Where the result goes.
    rng
        Seeds the folds and the method.
    n_jobs
        How many folds run at once. ``None`` uses every core, or one for a matrix of over 500 MB, since each
        fold holds a copy. It never changes the result.
    copy
        Return an annotated copy instead of annotating ``adata``.

    Returns
    -------
    ``None``, or the copy. With ``key`` for ``key_added``, it sets:

    ``.var[key]``, ``.var[key_rank]``, ``.var[key_score]``, ``.var[key_frequency]``
        Chosen or not; the rank from 1; the method's score; the share of outer folds that chose the gene.
    ``.obs[key_predicted]``, ``.obsm[key_proba]``
        Out-of-fold predictions, averaged over the repeats. The columns follow ``get.panel(adata).classes``.
    ``.uns[key]``
        All that :mod:`biofs.get` reads.

    Examples
    --------
    >>> import biofs
    >>> adata = biofs.datasets.leukemia()
    >>> biofs.tl.select(adata, n_genes=5)  # doctest: +ELLIPSIS
    Panel of 5 genes...
    >>> int(adata.var["selected"].sum())
    5
    """
    require_writable(adata, key_added, "tl.select", copy)
    task = Task.of(adata, groupby, groups=groups, reference=reference, subject_key=subject_key, layer=layer)
    genes = {"mask_var": mask_var, "include": include, "exclude": exclude, "covariates": covariates}
    design = Design.of(adata, task, scale=scale, batch_key=batch_key, cv=cv, n_repeats=n_repeats, rng=rng, **genes)
    study, recipe = task.study, design.recipe(method, n_genes, prefilter)
    probes: list[Any] = [_probes.other_sizes, partial(_probes.random_panels, design.seed), _probes.covariates_alone]
    outcome = fit_and_validate(recipe, study, design.splits, design.seed, n_jobs, probes)

    per_gene = _record.per_gene(outcome, len(study.genes))
    uns = header("tl.select") | _record.tables(outcome, study, per_gene, adata.shape)
    uns["params"] = design.params | {
        "method": method_name(recipe.selector),
        "n_genes": recipe.selector.n_genes,
        "prefilter": None if recipe.prefilter is None else method_name(recipe.prefilter),
    }
    uns |= {"recipe": to_json(describe(recipe, study.genes)), "batches": design.batches}
    predicted, proba = _record.per_sample(outcome, study, task.rows, adata.n_obs)
    var = {suffix: None if values is None else values[task.column_of] for suffix, values in per_gene.items()}
    result = write_result(
        adata, key_added, uns, var=var, obs={"_predicted": predicted}, obsm={"_proba": proba}, copy=copy
    )
    if settings.verbose:
        print(get.summary(adata if result is None else result, key=key_added))
    return result
