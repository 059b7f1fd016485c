"""L2 logistic regression by L-BFGS. Choosing a panel's size takes hundreds of tiny fits."""

import numpy as np

from biofs._kernels import Array, kernel
from biofs._kernels.vectors import add, dot

_MEMORY = 10
_MAX_STEPS = 1000


@kernel
def _loss(design: Array, y: Array, weights: Array, ridge: float, coef: Array, gradient: Array, work: Array) -> float:
    """The penalised loss; fills ``gradient``. ``design`` is terms x samples, and its last term is free."""
    n_terms, n = design.shape
    n_classes = len(work)
    for c in range(n_classes):
        for i in range(n):
            work[c, i] = 0.0
        for j in range(n_terms):
            add(work[c], coef[c * n_terms + j], design[j])
    loss = 0.0
    for i in range(n):
        top, total = -np.inf, 0.0
        for c in range(n_classes):
            top = max(top, work[c, i])
        loss += weights[i] * (top - work[y[i], i])
        for c in range(n_classes):
            work[c, i] = np.exp(work[c, i] - top)
            total += work[c, i]
        loss += weights[i] * np.log(total)
        for c in range(n_classes):
            work[c, i] *= weights[i] / total
        work[y[i], i] -= weights[i]
    for c in range(n_classes):
        for j in range(n_terms):
            at = c * n_terms + j
            pull = ridge * coef[at] if j < n_terms - 1 else 0.0
            gradient[at] = dot(work[c], design[j]) + pull
            loss += pull * coef[at] / 2
    return loss


@kernel
def _minimise(design: Array, y: Array, weights: Array, n_classes: int, ridge: float, tol: float) -> Array:
    """Softmax coefficients, flattened from classes x terms."""
    size = n_classes * len(design)
    coef, gradient, work = np.zeros(size), np.zeros(size), np.zeros((n_classes, len(y)))
    moves, changes = np.zeros((_MEMORY, size)), np.zeros((_MEMORY, size))
    curvatures, shares = np.zeros(_MEMORY), np.zeros(_MEMORY)
    direction, previous = np.zeros(size), np.zeros(size)
    loss, scaling = _loss(design, y, weights, ridge, coef, gradient, work), 1.0
    for step in range(_MAX_STEPS):
        if dot(gradient, gradient) < tol * tol:
            break
        for t in range(size):
            previous[t], direction[t] = gradient[t], -gradient[t]
        oldest = max(step - _MEMORY, 0)
        for past in range(step - 1, oldest - 1, -1):
            m = past % _MEMORY
            shares[m] = dot(moves[m], direction) / curvatures[m]
            add(direction, -shares[m], changes[m])
        for t in range(size):
            direction[t] *= scaling
        for past in range(oldest, step):
            m = past % _MEMORY
            add(direction, shares[m] - dot(changes[m], direction) / curvatures[m], moves[m])

        slope, length, before = dot(direction, previous), 1.0, loss
        add(coef, length, direction)
        while True:
            loss = _loss(design, y, weights, ridge, coef, gradient, work)
            if loss <= before + 1e-4 * length * slope or length < 1e-12:
                break
            length /= 2
            add(coef, -length, direction)

        m = step % _MEMORY
        for t in range(size):
            moves[m, t], changes[m, t] = length * direction[t], gradient[t] - previous[t]
        curvatures[m] = dot(moves[m], changes[m])
        if not curvatures[m] > 0:  # the loss is convex, so only rounding is left
            break
        scaling = curvatures[m] / dot(changes[m], changes[m])
    return coef


@kernel
def fit(X: Array, y: Array, directions: Array, C: float, tol: float) -> tuple[Array, Array]:
    """Coefficients (classes x genes) and intercepts, with all classes weighted equally.

    If there are ``directions`` (rows over the genes), the terms are the samples' scaled projections on them.
    """
    n, n_genes = X.shape
    n_terms, sizes = len(directions) or n_genes, np.zeros(len(y))
    n_classes = 0
    for i in range(n):
        sizes[y[i]] += 1
        n_classes = max(n_classes, y[i] + 1)
    design, weights, spread = np.ones((n_terms + 1, n)), np.empty(n), np.ones(n_terms)
    for i in range(n):
        weights[i] = 1 / (n_classes * sizes[y[i]])
        for t in range(n_terms):
            design[t, i] = dot(X[i], directions[t]) if len(directions) else X[i, t]
    for t in range(len(directions)):
        spread[t] = np.sqrt(dot(design[t], design[t]) / n) + 1e-300
        for i in range(n):
            design[t, i] /= spread[t]
    # Two softmax rows, -w/2 and w/2, carry half the penalty of the usual single w.
    flat = _minimise(design, y, weights, n_classes, (2 if n_classes == 2 else 1) / (C * n), tol)
    coef, intercept = np.zeros((n_classes, n_genes)), np.empty(n_classes)
    for c in range(n_classes):
        intercept[c] = flat[c * (n_terms + 1) + n_terms]
        for t in range(n_terms):
            if len(directions):
                add(coef[c], flat[c * (n_terms + 1) + t] / spread[t], directions[t])
            else:
                coef[c, t] = flat[c * (n_terms + 1) + t]
    return coef, intercept
