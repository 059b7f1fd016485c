"""Several methods on the same folds."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.base import BaseEstimator, is_classifier

from biofs import get
from biofs._annotations.labels import Groups, Label
from biofs._annotations.results import header, require_writable, write_result
from biofs._annotations.subjects import SubjectKey
from biofs._annotations.task import Task
from biofs._errors import BiofsError, listing
from biofs._settings import settings
from biofs.scoring._performance import paired_difference
from biofs.selectors._foreign import seeded
from biofs.tl._design import Design, Names
from biofs.tl._recipes import Method, Seed, method_name
from biofs.tl._record import performance
from biofs.validation import Outcome, fit_and_validate
from biofs.validation._probes import other_classifiers
from biofs.validation._stability import stability

_BASELINE = "ftest"


def compare(
    adata: AnnData,
    groupby: str | None = None,
    *,
    methods: Iterable[Method] | Mapping[str, Method] = ("distill", "ef_bdba", "svm_rfe", "mrmr", "lasso"),
    classifiers: Iterable[Any] | Mapping[str, Any] = (),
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
    key_added: str = "comparison",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Run several methods on the same outer folds, with the F-test as the baseline.

    Read the result with :func:`biofs.get.comparison` and :func:`biofs.get.agreement`. The best of many
    held-out scores is itself optimistic, so prefer a method for its gain only if the gain's interval excludes 0.

    Parameters
    ----------
    methods
        Names or selectors, or a mapping from your own names to them.
    classifiers
        Also score each panel with these: ``"logistic"``, ``"svm"``, ``"random_forest"``, ``"bagging"`` or
        scikit-learn classifiers, or a mapping from your own names to them.

    Notes
    -----
    The other parameters are those of :func:`select`, and apply to every method.
    """
    require_writable(adata, key_added, "tl.compare", copy)
    if cv is None:
        raise BiofsError("A comparison needs folds. Give cv as a number.")
    task = Task.of(adata, groupby, groups=groups, reference=reference, subject_key=subject_key, layer=layer)
    genes = {"mask_var": mask_var, "include": include, "exclude": exclude, "covariates": covariates}
    design = Design.of(adata, task, scale=scale, batch_key=batch_key, cv=cv, n_repeats=n_repeats, rng=rng, **genes)
    named = _named(methods, lambda method: method_name(design.recipe(method, n_genes, prefilter).selector))
    recipes = {
        name: design.recipe(m, n_genes, prefilter)
        for name, m in (named | {_BASELINE: named.get(_BASELINE, _BASELINE)}).items()
    }
    others = _named(classifiers, lambda c: c if isinstance(c, str) else type(c).__name__)
    probe = partial(other_classifiers, {name: seeded(_classifier(c), design.seed) for name, c in others.items()})
    outcomes = {
        name: fit_and_validate(recipe, task.study, design.splits, design.seed, n_jobs, [probe])
        for name, recipe in recipes.items()
    }
    rows = [_row(outcome, outcomes[_BASELINE], task) for outcome in outcomes.values()]
    scored = [
        (name, classifier, predictions.balanced_accuracy)
        for name, outcome in outcomes.items()
        for classifier, predictions in outcome.probed("classifier").items()
    ]
    panels = [(name, gene) for name, outcome in outcomes.items() for gene in outcome.final.panel.genes]
    uns = header("tl.compare") | {
        "params": design.params | {"n_genes": n_genes},
        "data": {"n_vars": adata.n_vars},
        "table": pd.DataFrame(rows, index=pd.Index(list(outcomes), name="method")),
        "panels": pd.DataFrame(panels, columns=["method", "gene"]),
    }
    if scored:
        uns["classifiers"] = pd.DataFrame(scored, columns=["method", "classifier", "balanced_accuracy"])
    result = write_result(adata, key_added, uns, var={}, copy=copy)
    if settings.verbose:
        table = get.comparison(adata if result is None else result, key=key_added)
        hidden = ["accuracy", "f1", "precision", "recall", "specificity", "mcc"]
        print(table.drop(columns=hidden).rename_axis(None).to_string(float_format="{:.2f}".format))
    return result


def _named(items: Any, name_of: Any) -> dict[str, Any]:
    if isinstance(items, Mapping):
        return {str(name): item for name, item in items.items()}
    named: dict[str, Any] = {}
    for item in [items] if isinstance(items, str | BaseEstimator) else items:
        name = name_of(item)
        twins = sum(other.partition(" ")[0] == name for other in named)
        named[f"{name} {twins + 1}" if twins else name] = item
    return named


def _classifier(classifier: Any) -> Any:
    from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC

    known = {
        "logistic": LogisticRegression,
        "svm": SVC,
        "random_forest": RandomForestClassifier,
        "bagging": BaggingClassifier,
    }
    if isinstance(classifier, str) and classifier in known:
        return known[classifier]()
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        raise BiofsError(f"There is no classifier {classifier!r}. Use {listing(known)} or one of scikit-learn.")
    return classifier


def _row(outcome: Outcome, baseline: Outcome, task: Task) -> dict[str, float]:
    assert outcome.held_out is not None
    assert baseline.held_out is not None
    table = performance(outcome, task.study)
    balanced, panels = table.loc["balanced_accuracy"], [fold.columns for fold in outcome.folds]
    gain = paired_difference(outcome.held_out, baseline.held_out, len(task.study.y))
    return {
        "balanced_accuracy": balanced["held_out"],
        **balanced[["low", "high", "chance", "apparent"]],
        **dict(zip(("gain", "gain_low", "gain_high"), gain, strict=True)),
        **table["held_out"].drop("balanced_accuracy"),
        "n_genes": len(outcome.final.columns),
        "stability": stability(panels, len(task.study.genes))["stability"],
        "seconds": float(np.median([fold.seconds for fold in outcome.folds])),
    }
