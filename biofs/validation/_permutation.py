"""The whole procedure on shuffled labels."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from biofs._errors import BiofsError
from biofs._matrix import Array
from biofs._parallel import affordable_jobs, run_tasks
from biofs.panel import Recipe, Study
from biofs.scoring import inner_folds, splits_of
from biofs.validation._nested import collect, fit_fold


def permutation_scores(
    recipe: Recipe, study: Study, batches: Array, n_permutations: int, n_folds: int, seed: int, n_jobs: int | None
) -> Array:
    """Held-out balanced accuracy with the true labels, and then with each shuffle."""
    rng = np.random.default_rng(seed)
    labellings = [study.y, *(shuffled_labels(study.y, study.subjects, batches, rng) for _ in range(n_permutations))]
    if all((y == study.y).all() for y in labellings) and n_permutations >= 10:
        raise BiofsError(
            "No label can be exchanged without crossing a batch, so batch and class cannot be told apart. "
            "To ignore the batches, select again without batch_key."
        )
    tasks = [partial(_score, recipe, study, y, n_folds, seed) for y in labellings]
    return np.array(run_tasks(tasks, affordable_jobs(n_jobs, study.nbytes), "Shuffles"))


def shuffled_labels(y: Array, subjects: Array, batches: Array, rng: np.random.Generator) -> Array:
    """Subjects of one class swap it with others of the same batches; the rest shuffle their own labels."""
    samples = pd.DataFrame({"y": y, "subject": subjects, "batch": batches})
    mixed = samples.groupby("subject")["y"].transform("nunique").to_numpy() > 1
    shuffled = y.copy()
    shuffled[mixed] = _shuffle_within(y[mixed], (subjects * (batches.max() + 1) + batches)[mixed], rng)
    _, first, subject_of = np.unique(subjects[~mixed], return_index=True, return_inverse=True)
    presence = np.zeros((len(first), batches.max() + 1), dtype=bool)
    presence[subject_of, batches[~mixed]] = True
    strata = np.unique(presence, axis=0, return_inverse=True)[1]
    shuffled[~mixed] = _shuffle_within(y[~mixed][first], strata, rng)[subject_of]
    return shuffled


def _shuffle_within(values: Array, strata: Array, rng: np.random.Generator) -> Array:
    shuffled = np.empty_like(values)
    shuffled[np.argsort(strata, kind="stable")] = values[np.lexsort((rng.random(len(values)), strata))]
    return shuffled


def _score(recipe: Recipe, study: Study, y: Array, n_folds: int, seed: int) -> float:
    study = replace(study, y=y)
    splits = splits_of(inner_folds(y, study.subjects, n_folds, np.random.RandomState(seed)))
    return collect(study, [fit_fold(recipe, study, *split) for split in splits]).balanced_accuracy
