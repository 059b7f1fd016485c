"""Gaussian naive Bayes."""

from dataclasses import dataclass

import numpy as np

from biofs._matrix import Array

_SMOOTHING = 1e-9


@dataclass(frozen=True, eq=False)
class NaiveBayesModel:
    """A fitted naive Bayes classifier."""

    mean: Array
    """Classes x genes."""
    variance: Array
    """Classes x genes."""
    log_prior: Array

    def log_densities(self, X: Array) -> Array:
        """Samples x classes x genes."""
        return -((X[:, None] - self.mean) ** 2 / self.variance + np.log(2 * np.pi * self.variance)) / 2

    def class_scores(self, X: Array) -> Array:
        """Samples x classes. Their softmax gives the probabilities."""
        return self.log_densities(X).sum(axis=2) + self.log_prior


@dataclass(frozen=True)
class NaiveBayes:
    """scikit-learn's ``GaussianNB``, with each gene's variances smoothed on its own scale.

    So what a gene adds to a score does not depend on the other genes.
    """

    def fit(self, X: Array, y: Array) -> NaiveBayesModel:
        X, sizes = np.asarray(X, np.float64), np.bincount(y)
        classes = [X[y == label] for label in range(len(sizes))]
        floor = _SMOOTHING * np.where(np.ptp(X, axis=0) > 0, X.var(axis=0), 1)
        mean, variance = (np.stack([of(rows, axis=0) for rows in classes]) for of in (np.mean, np.var))
        return NaiveBayesModel(mean, variance + floor, np.log(sizes / len(y)))
