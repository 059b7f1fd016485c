"""The table of metrics, with intervals.

Folds and repeats reuse the same samples, so their spread says little about the error of their mean. The
intervals are Wilson's instead, on the number of independent subjects, which is discounted because every
held-out sample also trains the other folds' models. They also reach further up, because a fold's model learns
from fewer samples than the panel does.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from biofs._matrix import Array
from biofs.scoring._metrics import METRICS, Predictions, chance_levels, scored_classes

_Z = 1.959964
_OVERLAP_DISCOUNT = 1.25
_LEARNING_GAIN = 0.8


def performance_table(
    held_out: Predictions | None, y: Array, subjects: Array, reference: int, *, external: bool = False
) -> pd.DataFrame:
    """``external`` samples trained no model, so they are not discounted."""
    table = pd.DataFrame(np.nan, index=pd.Index(METRICS, name="metric"), columns=["held_out", "low", "high"])
    if held_out is not None:
        table[:] = estimates(held_out, subjects, reference, external=external)
    return table.assign(chance=pd.Series(chance_levels(np.bincount(y), reference)))


def estimates(predictions: Predictions, subjects: Array, reference: int, *, external: bool) -> Array:
    """Metrics x (estimate, low, high)."""
    terms, sizes = predictions.terms(reference), _effective_sizes(predictions, subjects, reference)
    rows = []
    for name in METRICS:
        floor = -1 if name == "mcc" else 0
        shares = (terms[name] - floor) / (1 - floor)
        interval = (
            _wilson_of_mean(shares, sizes[name]) if external else _cross_validated(shares, sizes[name], predictions)
        )
        rows.append(floor + (1 - floor) * interval)
    return np.array(rows)


def balanced_accuracy_interval(held_out: Predictions, subjects: Array) -> Array:
    """The table's first row alone, which is much quicker."""
    truth, subjects = _tested_once(held_out, subjects)
    sizes = np.array([_kish(subjects[truth == label]) for label in range(len(held_out.confusion))])
    return _cross_validated(held_out.confusion.diagonal() / held_out.confusion.sum(axis=1), sizes, held_out)


def _cross_validated(shares: Array, sizes: Array, held_out: Predictions) -> Array:
    estimate, low, high = _wilson_of_mean(shares, sizes / _OVERLAP_DISCOUNT)
    chance = 1 / len(held_out.confusion)
    skill = max(held_out.balanced_accuracy - chance, 0) / (1 - chance)
    # More samples help only if there is something to learn, and less once there are many.
    return np.array([estimate, low, high + min(_LEARNING_GAIN * skill * (1 - high), 2 * (high - estimate))])


def _tested_once(predictions: Predictions, subjects: Array) -> tuple[Array, Array]:
    samples, first = np.unique(predictions.sample, return_index=True)
    return predictions.truth[first], subjects[samples]


def _effective_sizes(predictions: Predictions, subjects: Array, reference: int) -> dict[str, Array]:
    """How many independent trials stand behind each term of each metric."""
    (truth, subjects), confusion = _tested_once(predictions, subjects), predictions.confusion
    classes, scored = range(len(confusion)), scored_classes(len(confusion), reference)
    inside = np.array([_kish(subjects[truth == label]) for label in classes])
    outside = np.array([_kish(subjects[truth != label]) for label in classes])
    called = _kish(subjects) * confusion.sum(axis=0) / confusion.sum()
    auc = predictions.class_aucs
    # Newcombe 2006, method 5.
    crowding = 1 + ((inside + outside) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return {
        "balanced_accuracy": inside,
        "accuracy": np.array([_kish(subjects)]),
        "auc": (inside * outside / crowding)[scored],
        "f1": np.minimum(inside + called, _kish(subjects))[scored],
        "precision": called[scored],
        "recall": inside[scored],
        "specificity": outside[scored],
        "mcc": np.array([len(inside) ** 2 / (1 / inside).sum()]),
    }


def _kish(subjects: Array) -> float:
    """The number of subjects, or fewer if some have many more samples than others."""
    return len(subjects) ** 2 / (np.bincount(subjects) ** 2).sum()


def _wilson_of_mean(shares: Array, sizes: Array) -> Array:
    """The mean of independent shares, and its interval (Zou and Donner's combination of Wilson's)."""
    shares, sizes = np.clip(shares, 0, 1), np.maximum(sizes, 1e-9)
    centre = (sizes * shares + _Z**2 / 2) / (sizes + _Z**2)
    reach = _Z * np.sqrt(sizes * shares * (1 - shares) + _Z**2 / 4) / (sizes + _Z**2)
    below, above = np.linalg.norm(shares - centre + reach), np.linalg.norm(centre + reach - shares)
    return np.clip(shares.mean() + np.array([0, -below, above]) / len(shares), 0, 1)


def paired_difference(first: Predictions, second: Predictions, n_samples: int) -> tuple[float, float, float]:
    """The first's gain in balanced accuracy on the same folds, with Nadeau and Bengio's corrected 95% interval."""
    gain = first.balanced_accuracy - second.balanced_accuracy
    by_fold = first.fold_balanced_accuracies() - second.fold_balanced_accuracies()
    if len(by_fold) < 2:
        return gain, np.nan, np.nan
    n_test = len(first.sample) / len(by_fold)
    variance = by_fold.var(ddof=1) * (1 / len(by_fold) + n_test / (n_samples - n_test))
    reach = stdtrit(len(by_fold) - 1, 0.975) * np.sqrt(variance)
    return gain, gain - reach, gain + reach
