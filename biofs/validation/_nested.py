"""Fitting a recipe on all samples and in each outer fold."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from biofs._matrix import Array
from biofs._parallel import affordable_jobs, run_tasks
from biofs.panel import Fit, Panel, Recipe, Study
from biofs.scoring import Predictions, inner_folds, splits_of
from biofs.scoring._calibration import best_sharpness
from biofs.scoring._folds import Split
from biofs.validation._gene_statistics import gene_statistics
from biofs.validation._substitutes import find_substitutes

Probe = Callable[[Fit, Array, Study], Mapping[tuple[str, Any], Array]]
"""From a fold's fit, training labels and test samples to the class scores of other models, by kind and name."""


@dataclass(frozen=True, eq=False)
class Final:
    """The fit to all samples. Columns are the study's."""

    panel: Panel
    columns: Array
    candidates: Array
    scores: Array
    """The method's score of each candidate."""
    history: pd.DataFrame
    filter_details: dict[str, Any]
    substitutes: pd.DataFrame
    gene_statistics: pd.DataFrame
    apparent: Predictions
    calibrated: bool


@dataclass(frozen=True, eq=False)
class Fold:
    panel: Panel
    columns: Array
    test: Array
    scores: Array
    probed: Mapping[tuple[str, Any], Array]
    seconds: float


@dataclass(frozen=True, eq=False)
class Outcome:
    final: Final
    folds: list[Fold]
    held_out: Predictions | None

    def probed(self, kind: str) -> dict[Any, Predictions]:
        """The held-out calls of those models of one kind that every fold could make."""
        if self.held_out is None:
            return {}
        keys = [key for key in self.folds[0].probed if key[0] == kind and all(key in f.probed for f in self.folds)]
        return {
            key[1]: replace(self.held_out, scores=np.concatenate([fold.probed[key] for fold in self.folds]))
            for key in keys
        }


def fit_and_validate(
    recipe: Recipe, study: Study, splits: list[Split], seed: int, n_jobs: int | None, probes: Sequence[Probe] = ()
) -> Outcome:
    tasks: list[Callable[[], Any]] = [partial(_fit_all, recipe, study, seed)]
    tasks += [partial(fit_fold, recipe, study, *split, probes) for split in splits]
    final, *folds = run_tasks(tasks, affordable_jobs(n_jobs, study.nbytes), "Fitting folds")
    if not folds:
        return Outcome(final, folds, None)
    held_out = collect(study, folds)
    if not final.calibrated:
        final = replace(final, panel=replace(final.panel, sharpness=best_sharpness(held_out.scores, held_out.truth)))
    return Outcome(final, folds, held_out)


def collect(study: Study, folds: Sequence[Fold]) -> Predictions:
    return Predictions.collect(study.y, [fold.test for fold in folds], [fold.scores for fold in folds])


def fit_fold(recipe: Recipe, study: Study, train: Array, test: Array, probes: Sequence[Probe] = ()) -> Fold:
    start = time.perf_counter()
    fit = recipe.fit(study, train)
    seconds, unseen = time.perf_counter() - start, study.rows(test)
    probed = {
        key: scores == scores.max(axis=1, keepdims=True)  # only the calls are used, and they take far less room
        for probe in probes
        for key, scores in probe(fit, study.y[train], unseen).items()
    }
    return Fold(fit.panel, fit.columns, test, fit.panel.class_scores(fit.values_of(unseen)), probed, seconds)


def _fit_all(recipe: Recipe, study: Study, seed: int) -> Final:
    fit = recipe.fit(study)
    substitutes = find_substitutes(fit, study)
    listed = [substitutes["substitute"][substitutes["gene"] == gene].tolist() for gene in fit.panel.genes]
    return Final(
        panel=replace(fit.panel, substitutes=listed),
        columns=fit.columns,
        candidates=fit.prepared.columns[fit.candidates],
        scores=np.asarray(fit.selector.scores_, dtype=np.float64),
        history=fit.selector.history_,
        filter_details=fit.filter_details,
        substitutes=substitutes,
        gene_statistics=gene_statistics(fit, study),
        apparent=_apparent(fit, study, seed),
        calibrated=fit.calibrated,
    )


def _apparent(fit: Fit, study: Study, seed: int) -> Predictions:
    """The papers' protocol: choose on all samples, then cross-validate only the classifier."""
    fold_of = fit.selector.folds_
    if fold_of is None:
        fold_of = inner_folds(study.y, study.subjects, fit.selector.cv, np.random.RandomState(seed))
    values, splits = fit.values, splits_of(fold_of)
    scores = [fit.classifier.fit(values[train], study.y[train]).class_scores(values[test]) for train, test in splits]
    return Predictions.collect(study.y, [test for _, test in splits], scores)
