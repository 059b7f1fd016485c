"""Holding out whole batches, and telling when batch and class go together."""

import numpy as np
from scipy.stats import chi2_contingency

from biofs._matrix import Array
from biofs.panel import Study
from biofs.scoring import count_subjects
from biofs.scoring._folds import Split

_MAX_FOLDS = 10


def batch_splits(study: Study, batches: Array) -> list[Split]:
    """Each batch in turn, if the others hold two subjects of every class. Empty if some class is never tested."""
    n_classes, fold_of, splits = len(study.classes), batches % _MAX_FOLDS, []
    for fold in np.unique(fold_of):
        test = np.flatnonzero(fold_of == fold)
        train = np.flatnonzero(~np.isin(study.subjects, study.subjects[test]))
        if count_subjects(study.y[train], study.subjects[train], n_classes).min() >= 2:
            splits.append((train, test))
    return splits if len({label for _, test in splits for label in study.y[test]}) == n_classes else []


def confounding(y: Array, batches: Array) -> tuple[float, bool]:
    """Cramér's V between batch and class, and whether it is both strong and beyond chance."""
    table = np.zeros((batches.max() + 1, y.max() + 1))
    np.add.at(table, (batches, y), 1)
    test = chi2_contingency(table, correction=False)
    strength = float(np.sqrt(test.statistic / (len(y) * (min(table.shape) - 1))))
    return strength, bool(strength >= 0.3 and test.pvalue < 0.05)
