"""Stratified folds that keep each subject's samples together."""

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from biofs._errors import BiofsError
from biofs._matrix import Array

Split = tuple[Array, Array]


def count_subjects(y: Array, subjects: Array, n_classes: int = 0) -> Array:
    """The number of distinct subjects in each class."""
    n_classes = max(n_classes, y.max(initial=0) + 1)
    return np.bincount(np.unique(subjects * n_classes + y) % n_classes, minlength=n_classes)


def stratified_folds(
    y: Array, subjects: Array, n_folds: int, random: np.random.RandomState, *, quick: bool = False
) -> Array:
    """Each sample's fold. There are no more folds than the smallest class has subjects.

    Without subjects they are those of ``StratifiedKFold`` or, if ``quick``, just as even but dealt in turn.
    """
    subjects = pd.factorize(subjects)[0]
    n_folds = min(n_folds, count_subjects(y, subjects).min())
    if n_folds < 2:
        raise BiofsError(
            "A class has only 1 sample or subject, and cross-validation needs at least 2. "
            "Leave that class out or merge it with another."
        )
    if subjects.max() + 1 < len(y):
        return _deal_subjects(y, subjects, n_folds, random)[subjects]
    fold_of = np.empty(len(y), np.intp)
    if quick:
        fold_of[np.lexsort((random.permutation(len(y)), y))] = np.arange(len(y)) % n_folds
        return fold_of
    for fold, (_, test) in enumerate(StratifiedKFold(n_folds, shuffle=True, random_state=random).split(y, y)):
        fold_of[test] = fold
    return fold_of


def _deal_subjects(y: Array, subjects: Array, n_folds: int, random: np.random.RandomState) -> Array:
    """Deal the subjects out, rarest class first, each to the fold that has the fewest of its classes.

    StratifiedGroupKFold balances samples, not subjects: it can hold out all the subjects of a small class at
    once, and with subjects of unequal size every repeat gets the same folds.
    """
    has_class = np.zeros((subjects.max() + 1, y.max() + 1))
    has_class[subjects, y] = 1
    rarity = has_class / has_class.sum(axis=0)
    shuffled = random.permutation(len(has_class))
    dealt, fold_of = np.zeros((n_folds, has_class.shape[1])), np.empty(len(has_class), np.intp)
    for subject in shuffled[np.argsort(-rarity.max(axis=1)[shuffled], kind="stable")]:
        rarest = rarity[subject].argmax()
        fold_of[subject] = np.lexsort((dealt.sum(axis=1), dealt @ rarity[subject], dealt[:, rarest]))[0]
        dealt[fold_of[subject]] += has_class[subject]
    return fold_of


def inner_folds(y: Array, groups: Array | None, n_folds: int, random: np.random.RandomState) -> Array:
    """Folds for a selector's own use. Samples that a class cannot spare get fold -1: always in training."""
    subjects = np.arange(len(y)) if groups is None else pd.factorize(groups, use_na_sentinel=False)[0]
    fold_of = stratified_folds(y, subjects, n_folds, random, quick=True)
    for label in range(y.max() + 1):
        if np.ptp(fold_of[y == label]) == 0:
            fold_of[np.isin(subjects, subjects[y == label])] = -1
    return fold_of


def splits_of(fold_of: Array) -> list[Split]:
    """Training and test rows of each fold."""
    folds = np.unique(fold_of[fold_of >= 0])
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in folds]


def balanced_weights(y: Array) -> Array:
    """Sample weights that average 1 and give every class the same total."""
    sizes = np.bincount(y)
    return len(y) / (np.count_nonzero(sizes) * sizes[y])


def thinned(rows: Array, y: Array, limit: int) -> Array:
    """About ``limit`` of the rows at most, evenly spaced within each class. Small classes are kept whole."""
    if len(rows) <= limit:
        return rows
    by_class = [rows[y[rows] == label] for label in np.unique(y[rows])]
    return np.sort(np.concatenate([own[:: -(-len(own) * len(by_class) // limit)] for own in by_class]))
