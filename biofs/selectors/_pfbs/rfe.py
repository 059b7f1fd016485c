"""Recursive elimination with logistic regression, on samples that may stand for several copies."""

import numpy as np

from biofs._interrupts import batches
from biofs._kernels import logistic_path
from biofs._matrix import Array
from biofs.selectors._elimination import best_size, shrinking_sizes

_TOLERANCE = 1e-4  # LogisticRegression's, though on the gradient's length rather than its largest entry


def eliminate(
    Z: Array, y: Array, copies: Array, credit: Array, sizes: Array, tol: float = _TOLERANCE
) -> tuple[Array, Array]:
    """The columns, last survivors first, and the ``credit`` earned at each size but the last. C is 1."""
    design = np.ones((Z.shape[1] + 1, len(y)), np.float32)
    design[1:] = Z.T
    coef = np.zeros((len(design), 1 if y.max() == 1 else y.max() + 1), np.float32)
    order, earned = np.arange(Z.shape[1]), np.zeros(len(sizes) - 1)
    problem = y, (copies / copies.sum()).astype(np.float32), credit, 1 / copies.sum(), tol
    for part in batches(len(earned), 5 * coef.size * len(y)):
        earned[part] = logistic_path.eliminate(design, coef, order, sizes[part.start : part.stop + 1], *problem)
    return order, earned


def cross_validated_rfe(
    Z: Array, y: Array, copies: Array, fold_of: Array, at_most: int | None, tol: float = _TOLERANCE
) -> tuple[Array, float]:
    """The columns left at the most accurate size, and that accuracy.

    A sample's copies are its weight, so they cannot part: all are trained on, or all are held out.
    """
    sizes = shrinking_sizes(Z.shape[1], 0, 0.1, 100)
    tests = [test for fold in np.unique(fold_of[fold_of >= 0]) if not (test := fold_of == fold).all()]
    accuracy = np.zeros(len(sizes) - 1)
    for test in tests:
        accuracy += eliminate(Z, y, copies * ~test, copies * test / copies[test].sum(), sizes, tol)[1] / len(tests)
    size = best_size(sizes[:-1], accuracy, at_most)
    order = eliminate(Z, y, copies, np.zeros(len(y)), sizes[sizes >= size], tol)[0]
    return order[:size], float(accuracy[sizes[:-1] == size][0])
