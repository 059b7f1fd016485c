"""Metrics of cross-validated predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from biofs._matrix import Array

METRICS = ("balanced_accuracy", "accuracy", "auc", "f1", "precision", "recall", "specificity", "mcc")


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row for each time that a sample was held out."""

    fold: Array
    sample: Array
    truth: Array
    scores: Array
    """Rows x classes of log probabilities, up to a constant per row."""

    @classmethod
    def collect(cls, y: Array, tests: Sequence[Array], scores: Sequence[Array]) -> "Predictions":
        fold = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        sample = np.concatenate(tests)
        return cls(fold, sample, y[sample], np.concatenate(scores))

    @cached_property
    def proba(self) -> Array:
        return softmax(self.scores, axis=1)

    @cached_property
    def confusion(self) -> Array:
        """True x predicted, pooled over the folds."""
        k = self.scores.shape[1]
        return np.bincount(self.truth * k + self.scores.argmax(axis=1), minlength=k * k).reshape(k, k)

    @property
    def balanced_accuracy(self) -> float:
        return float((self.confusion.diagonal() / self.confusion.sum(axis=1)).mean())

    def fold_balanced_accuracies(self) -> Array:
        """Each over the classes that the fold holds."""
        hits, totals = np.zeros((2, self.fold.max() + 1, self.scores.shape[1]))
        np.add.at(totals, (self.fold, self.truth), 1)
        np.add.at(hits, (self.fold, self.truth), self.scores.argmax(axis=1) == self.truth)
        return _ratio(hits, totals).sum(axis=1) / np.count_nonzero(totals, axis=1)

    @cached_property
    def class_aucs(self) -> Array:
        """Each class against the rest."""
        return np.array([self._auc(label) for label in range(self.scores.shape[1])])

    def _auc(self, label: int) -> float:
        # Each fold has its own model, so samples are compared within folds, unless no fold has both sides.
        for blocks in (self.fold, np.zeros_like(self.fold)):
            wins = pairs = 0.0
            for rows in np.split(np.arange(len(blocks)), np.flatnonzero(np.diff(blocks)) + 1):
                proba, positive = self.proba[rows, label], self.truth[rows] == label
                others = np.sort(proba[~positive])
                wins += (others.searchsorted(proba[positive]) + others.searchsorted(proba[positive], "right")).sum() / 2
                pairs += len(others) * positive.sum()
            if pairs:
                return wins / pairs
        return np.nan

    def terms(self, reference: int) -> dict[str, Array]:
        """For each metric, the values whose mean it is."""
        return confusion_terms(self.confusion, self.class_aucs, reference)

    def metrics(self, reference: int) -> dict[str, float]:
        return {name: float(terms.mean()) for name, terms in self.terms(reference).items()}


def scored_classes(n_classes: int, reference: int) -> Array:
    """Two classes are scored by the one that is not the reference, more by the mean over all."""
    return np.array([1 - reference]) if n_classes == 2 else np.arange(n_classes)


def confusion_terms(confusion: Array, class_aucs: Array, reference: int) -> dict[str, Array]:
    confusion = confusion / confusion.sum()
    hits, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    scored = scored_classes(len(confusion), reference)
    spread = np.sqrt(max((1 - called @ called) * (1 - actual @ actual), 0))
    return {
        "balanced_accuracy": _ratio(hits, actual),
        "accuracy": np.array([hits.sum()]),
        "auc": class_aucs[scored],
        "f1": _ratio(2 * hits, actual + called)[scored],
        "precision": _ratio(hits, called)[scored],
        "recall": _ratio(hits, actual)[scored],
        "specificity": 1 - _ratio(called - hits, 1 - actual)[scored],
        "mcc": np.clip(_ratio(np.array([hits.sum() - called @ actual]), np.array([spread])), -1, 1),
    }


def chance_levels(class_sizes: Array, reference: int) -> dict[str, float]:
    """What a uniform guess scores; for accuracy, always naming the largest class, which does better."""
    k = len(class_sizes)
    terms = confusion_terms(np.outer(class_sizes, np.ones(k)), np.full(k, 0.5), reference)
    levels = {name: float(values.mean()) for name, values in terms.items()}
    return levels | {"accuracy": float(class_sizes.max() / class_sizes.sum()), "mcc": 0.0}


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole > 1e-7, whole, np.inf)
