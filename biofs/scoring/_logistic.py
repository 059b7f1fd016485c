"""Logistic regression, the classifier of every method that has none of its own."""

from dataclasses import dataclass

import numpy as np

from biofs._kernels import logistic
from biofs._matrix import Array
from biofs.scoring._folds import balanced_weights, thinned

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
    """Genes x directions. If given, the regression is on the standardised projections of the samples."""

    def fit(self, X: Array, y: Array) -> LinearModel:
        if len(y) > _MAX_SAMPLES:
            rows = thinned(np.arange(len(y)), y, _MAX_SAMPLES)
            X, y = X[rows], y[rows]
        if self.directions is None:
            return self._fit(X, y)
        projected = X @ self.directions
        spread = np.sqrt((projected * projected).sum(axis=0) / len(y)) + 1e-300
        model = self._fit(projected / spread, y)
        return LinearModel(model.coef / spread @ self.directions.T, model.intercept)

    def _fit(self, X: Array, y: Array) -> LinearModel:
        n_classes = int(y.max()) + 1
        design = np.ones((X.shape[1] + 1, len(y)))
        design[:-1] = X.T
        # Two softmax rows, -w/2 and w/2, carry half the penalty of the usual single w.
        ridge = (2 if n_classes == 2 else 1) / (self.C * len(y))
        tol = self.tol * max(1, len(y) / 100)  # the ridge fades with many samples, and the last digits come slowly
        coef = logistic.fit(design, y, balanced_weights(y) / len(y), n_classes, ridge, tol)
        coef = coef.reshape(n_classes, -1)
        return LinearModel(coef[:, :-1].copy(), coef[:, -1].copy())
