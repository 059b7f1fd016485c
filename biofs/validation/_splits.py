"""The outer folds."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from biofs._errors import BiofsError, listing, require_number
from biofs.panel import Study
from biofs.scoring import count_subjects, splits_of, stratified_folds
from biofs.scoring._folds import Split

_MIN_SUBJECTS = 3  # one to hold out, and two for the inner folds


def outer_splits(study: Study, cv: Any, n_repeats: int, seed: int) -> list[Split]:
    """Training and test rows for a number of folds, a scikit-learn splitter, or ``None``."""
    if cv is None:
        return []
    scarce = count_subjects(study.y, study.subjects) < _MIN_SUBJECTS
    if scarce.any():
        raise BiofsError(
            f"Validation needs {_MIN_SUBJECTS} independent samples in each class, and there are fewer in "
            f"{listing(np.array(study.classes)[scarce])} (one subject's samples, or identical ones, count once). "
            "Leave out or merge classes with groups, or skip the estimate with cv=None."
        )
    if isinstance(cv, Integral):
        require_number("cv", cv, 2, whole=True)
        require_number("n_repeats", n_repeats, 1, whole=True)
        random = np.random.RandomState(seed)
        repeats = (stratified_folds(study.y, study.subjects, int(cv), random) for _ in range(n_repeats))
        splits = [split for fold_of in repeats for split in splits_of(fold_of)]
    elif hasattr(cv, "get_n_splits"):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # checked below instead
            splits = list(cv.split(np.zeros((len(study.y), 1)), study.y, study.subjects))
    else:
        raise BiofsError(f"cv is {cv!r}. Give a number of folds, a scikit-learn splitter or None.")
    _check(study, splits)
    return splits


def _check(study: Study, splits: list[Split]) -> None:
    n_classes, tested = len(study.classes), np.zeros(len(study.classes), dtype=bool)
    for train, test in splits:
        tested[study.y[test]] = True
        if np.isin(study.subjects[test], study.subjects[train]).any():
            raise BiofsError(
                "The splitter puts one subject's samples, or identical samples, on both sides of a split, "
                "which flatters the estimate. Give cv as a number, or use StratifiedGroupKFold."
            )
        absent = np.bincount(study.y[train], minlength=n_classes) == 0
        if absent.any():
            raise BiofsError(
                f"A training fold has no sample of {listing(np.array(study.classes)[absent])}. "
                "Use stratified folds, more of them, or leave that class out with groups."
            )
    if not tested.all():
        raise BiofsError(f"The splitter never tests {listing(np.array(study.classes)[~tested])}. Use stratified folds.")
