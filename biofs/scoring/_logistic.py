"""Logistic regression, the classifier of every method that has none of its own."""

from dataclasses import dataclass

import numpy as np

from biofs._kernels import logistic
from biofs._matrix import Array
from biofs.scoring._folds import thinned

_MAX_SAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A fitted linear classifier."""

    coef: Array
    """Classes x genes."""
    intercept: Array

    def class_scores(self, X: Array) -> Array:
        """Samples x classes. Their softmax gives the probabilities."""
        return X @ self.coef.T + self.intercept


@dataclass(frozen=True, eq=False)
class Logistic:
    """scikit-learn's ``LogisticRegression(C=C, class_weight="balanced")``, without its cost per call.

    Of more than 10,000 samples it uses about that many, evenly from each class: ample for a panel's few weights.
    """

    C: float = 0.3
    tol: float = 1e-6
    directions: Array | None = None
    """Directions x genes. If given, the regression is on the standardised projections of the samples."""

    def fit(self, X: Array, y: Array) -> LinearModel:
        if len(y) > _MAX_SAMPLES:
            rows = thinned(np.arange(len(y)), y, _MAX_SAMPLES)
            X, y = X[rows], y[rows]
        directions = np.empty((0, X.shape[1])) if self.directions is None else self.directions
        tol = self.tol * max(1, len(y) / 100)  # the ridge fades with many samples, and the last digits come slowly
        return LinearModel(*logistic.fit(np.ascontiguousarray(X, np.float64), y, directions, float(self.C), tol))
