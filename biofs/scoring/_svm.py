"""The support vector machine: libsvm's problem, one machine for each pair of classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from biofs._errors import BiofsError, warn
from biofs._interrupts import checkpoint, stop_flag
from biofs._kernels import smo
from biofs._matrix import Array, require_pairwise_size
from biofs.scoring._folds import balanced_weights


def class_pairs(n_classes: int) -> Array:
    return np.column_stack(np.triu_indices(n_classes, 1))


def _kernel_matrix(A: Array, B: Array, gamma: float) -> Array:
    return np.exp(-gamma * cdist(A, B, "sqeuclidean")) if gamma else A @ B.T


@dataclass(frozen=True, eq=False)
class SVMModel:
    """A fitted SVM."""

    gamma: float
    """The RBF kernel's width; 0 for the linear kernel."""
    vectors: Array
    """Support vectors or, for the linear kernel, each pair's weights."""
    dual: Array
    """Pairs x vectors."""
    bias: Array

    def decision_function(self, X: Array) -> Array:
        """Samples x pairs (0, 1), (0, 2), ..., (1, 2), ...; positive for the pair's first class."""
        return _kernel_matrix(X, self.vectors, self.gamma) @ self.dual.T + self.bias

    def class_scores(self, X: Array) -> Array:
        """Each class's worst margin against another, so that a class that wins all its pairs leads."""
        n_classes = round((1 + np.sqrt(1 + 8 * len(self.bias))) / 2)
        scores = np.full((len(X), n_classes), np.inf)
        for (first, second), margin in zip(class_pairs(n_classes), self.decision_function(X).T, strict=True):
            scores[:, first] = np.minimum(scores[:, first], margin)
            scores[:, second] = np.minimum(scores[:, second], -margin)
        return scores


@dataclass(frozen=True)
class SVM:
    """The settings of an SVM, with the meanings that they have in scikit-learn's ``SVC``."""

    kernel: Literal["rbf", "linear"] = "rbf"
    C: float = 1.0
    gamma: float | None = None
    """``None`` is 1 over the number of genes, ``SVC``'s ``"auto"``."""
    class_weight: Literal["balanced"] | Mapping[int, float] | None = None
    tol: float = 1e-3

    def __post_init__(self) -> None:
        if self.kernel not in ("rbf", "linear"):
            raise BiofsError(f"kernel is {self.kernel!r}. Use 'rbf' or 'linear'.")
        if not (self.C > 0 and self.tol >= 1e-10 and (self.gamma is None or self.gamma > 0)):
            raise BiofsError("An SVM needs C and gamma above 0, and tol of at least 1e-10.")
        if not (self.class_weight in (None, "balanced") or isinstance(self.class_weight, Mapping)):
            raise BiofsError(f"class_weight is {self.class_weight!r}. Use 'balanced' or None.")

    def gammas(self, sizes: Array) -> Array:
        """The kernel's width for subsets of these sizes; 0 stands for the linear kernel."""
        if self.kernel == "rbf" and self.gamma is None:
            return 1 / sizes
        return np.full(len(sizes), 0.0 if self.kernel == "linear" else self.gamma, dtype=np.float64)

    def problem(self, y: Array, train: Array | slice = slice(None)) -> tuple[Array, Array, Array]:
        """Signs and the dual's lower and upper bounds, each pairs x samples."""
        require_pairwise_size(len(y), "An SVM")
        cost = np.zeros(len(y))
        if isinstance(self.class_weight, Mapping):
            cost[train] = [self.C * self.class_weight.get(label, 1.0) for label in y[train]]
        else:
            cost[train] = self.C * (balanced_weights(y[train]) if self.class_weight else 1.0)
        pairs = class_pairs(y.max() + 1)
        signs = (y == pairs[:, :1]).astype(np.float64) - (y == pairs[:, 1:])
        return signs, np.minimum(signs * cost, 0), np.maximum(signs * cost, 0)

    def solve(self, K: Array, y: Array, start: Array | None = None) -> tuple[Array, Array]:
        """The dual (pairs x samples) and biases for a kernel matrix.

        ``start`` warm-starts from the dual of the same samples under another kernel or another ``C``.
        """
        signs, low, high = self.problem(y)
        dual = np.zeros_like(signs)
        if start is not None:
            # Shrinking a whole row keeps its sum at 0; clipping alone would not.
            excess = (np.abs(start) / np.where(high > low, high - low, np.inf)).max(axis=1, keepdims=True)
            dual = np.clip(start / np.maximum(excess, 1), low, high)
        K = K.astype(np.float32, copy=False)
        machines = zip(low, high, dual, signs if start is None else signs - dual @ K, strict=True)
        bias, converged = np.array([smo.solve(K, *machine, self.tol, stop_flag()) for machine in machines]).T.copy()
        checkpoint()
        if not converged.all():
            warn("The SVM did not converge. Standardise the genes or lower C.")
        return dual, bias

    def fit(self, X: Array, y: Array) -> SVMModel:
        require_pairwise_size(len(y), "An SVM")
        X = np.asarray(X, np.float64)
        gamma = float(self.gammas(np.array([X.shape[1]]))[0])
        dual, bias = self.solve(_kernel_matrix(X, X, gamma), y)
        if not gamma:
            return SVMModel(gamma, dual @ X, np.eye(len(dual)), bias)
        support = dual.any(axis=0)
        return SVMModel(gamma, X[support], np.ascontiguousarray(dual[:, support]), bias)
