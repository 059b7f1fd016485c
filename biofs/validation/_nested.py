"""Fitting a recipe on all samples and in each outer fold."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from biofs._matrix import Array
from biofs._parallel import run_tasks
from biofs.panel import Fit, Panel, Recipe, Study
from biofs.scoring import Predictions, inner_folds, splits_of
from biofs.scoring._folds import Split


@dataclass(frozen=True, eq=False)
class Fold:
    panel: Panel
    columns: Array
    test: Array
    scores: Array


@dataclass(frozen=True, eq=False)
class Outcome:
    final: Fit
    apparent: Predictions
    folds: list[Fold]
    held_out: Predictions | None


def fit_and_validate(recipe: Recipe, study: Study, splits: list[Split], seed: int, n_jobs: int | None) -> Outcome:
    tasks: list[Any] = [
        partial(_fit_all, recipe, study, seed),
        *(partial(_fit_fold, recipe, study, *split) for split in splits),
    ]
    (final, apparent), *folds = run_tasks(tasks, n_jobs, "Fitting folds")
    tests, scores = [fold.test for fold in folds], [fold.scores for fold in folds]
    return Outcome(final, apparent, folds, Predictions.collect(study.y, tests, scores) if folds else None)


def _fit_fold(recipe: Recipe, study: Study, train: Array, test: Array) -> Fold:
    fit = recipe.fit(study.rows(train), exact_size=False)
    return Fold(fit.panel, fit.columns, test, fit.class_scores(study.X[test]))


def _fit_all(recipe: Recipe, study: Study, seed: int) -> tuple[Fit, Predictions]:
    """Also the papers' protocol: choose on all samples, then cross-validate only the classifier."""
    fit = recipe.fit(study)
    fold_of = fit.selector.folds_
    if fold_of is None:
        fold_of = inner_folds(study.y, study.subjects, fit.selector.cv, np.random.RandomState(seed))
    values, classifier, splits = fit.training_values, fit.selector.classifier(), splits_of(fold_of)
    scores = [classifier.fit(values[train], study.y[train]).class_scores(values[test]) for train, test in splits]
    return fit, Predictions.collect(study.y, [test for _, test in splits], scores)
