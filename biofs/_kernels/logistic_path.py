"""Logistic regression on ever fewer genes. Each fit starts near its optimum, where Newton's method is quickest.

``design`` is terms x samples and ``coef`` terms x classes; the first term is the unpenalised intercept. Two
classes take one column, for class 1. Samples of weight 0 take no part in the fit, but get their scores.
"""

import numpy as np

from biofs._kernels import Array, kernel, summing_kernel

_MAX_STEPS = 100


@kernel
def _to_samples(design: Array, coef: Array, scores: Array) -> None:
    if len(scores) == 1:
        np.dot(coef.reshape(-1), design, scores[0])
    else:
        np.dot(coef.T, design, scores)


@kernel
def _to_terms(design: Array, pulls: Array, coef: Array, ridge: float, result: Array) -> None:
    """``design @ pulls.T``, plus the penalty's pull on ``coef``."""
    flat, own = result.reshape(-1), coef.reshape(-1)
    if len(pulls) == 1:
        np.dot(design, pulls[0], flat)
    else:
        np.dot(design, pulls.T, result)
    _blend(flat[len(pulls) :], 1.0, own[len(pulls) :], ridge)


@kernel
def _blend(target: Array, keep: float, source: Array, factor: float) -> None:
    for t in range(target.size):
        target.flat[t] = np.float32(keep) * target.flat[t] + np.float32(factor) * source.flat[t]


@summing_kernel
def _inner(a: Array, b: Array) -> float:
    total = 0.0
    for t in range(a.size):
        total += np.float64(a.flat[t]) * b.flat[t]
    return total


@kernel
def _residuals(scores: Array, y: Array, weights: Array, proba: Array, pulls: Array) -> None:
    k = len(scores)
    for i in range(len(y)):
        if k == 1:
            proba[0, i] = 1 / (1 + np.exp(min(-scores[0, i], np.float32(30))))
            pulls[0, i] = weights[i] * (proba[0, i] - y[i])
            continue
        top, total = scores[0, i], np.float32(0)
        for c in range(k):
            top = max(top, scores[c, i])
        for c in range(k):
            proba[c, i] = np.exp(max(scores[c, i] - top, np.float32(-30)))  # subnormal numbers are slow
            total += proba[c, i]
        for c in range(k):
            proba[c, i] /= total
            pulls[c, i] = weights[i] * (proba[c, i] - (y[i] == c))


@kernel
def _curve(change: Array, proba: Array, weights: Array, mean: Array, pulls: Array) -> None:
    """How the residuals answer a small change in the scores."""
    for i in range(len(mean)):
        mean[i] = 0
    for c in range(len(change)):
        for i in range(len(mean)):
            mean[i] += proba[c, i] * change[c, i]
    for c in range(len(change)):
        for i in range(len(mean)):
            pulls[c, i] = weights[i] * proba[c, i] * (change[c, i] - mean[i])


@kernel
def _fit(design: Array, y: Array, weights: Array, ridge: float, tol: float, coef: Array, scores: Array) -> None:
    """Newton's method in place, each step by conjugate gradients."""
    terms, samples = np.zeros((4, *coef.shape), np.float32), np.zeros((4, *scores.shape), np.float32)
    gradient, step, direction, product = terms[0], terms[1], terms[2], terms[3]
    proba, pulls, change, shift = samples[0], samples[1], samples[2], samples[3]
    mean = np.zeros(len(y), np.float32)
    _to_samples(design, coef, scores)
    _residuals(scores, y, weights, proba, pulls)
    for _ in range(_MAX_STEPS):
        _to_terms(design, pulls, coef, ridge, gradient)
        left = _inner(gradient, gradient)
        if left < tol * tol:
            return
        goal, fall = max(left / 100, tol * tol / 2), 0.0
        _blend(direction, 0.0, gradient, -1.0)
        _blend(step, 0.0, gradient, 0.0)
        _blend(shift, 0.0, scores, 0.0)
        for _ in range(_MAX_STEPS):
            _to_samples(design, direction, change)
            _curve(change, proba, weights, mean, pulls)
            _to_terms(design, pulls, direction, ridge, product)
            # The floor bounds a step of the intercepts, which have no penalty to curve them.
            length = left / max(_inner(direction, product), 1e-3 * ridge * _inner(direction, direction))
            fall += length * left
            _blend(step, 1.0, direction, length)
            _blend(shift, 1.0, change, length)
            _blend(gradient, 1.0, product, length)
            before, left = left, _inner(gradient, gradient)
            if left < goal:
                break
            _blend(direction, left / before, gradient, -1.0)

        # Back off while the loss climbs steeply at the step's end. Slopes survive rounding; losses do not.
        move = length = 1.0
        for _ in range(30):
            _blend(coef, 1.0, step, move)
            _blend(scores, 1.0, shift, move)
            _residuals(scores, y, weights, proba, pulls)
            if _inner(pulls, shift) + ridge * _inner(coef[1:], step[1:]) < fall / 4:
                break
            length /= 2
            move = -length


@kernel
def eliminate(
    design: Array,
    coef: Array,
    order: Array,
    sizes: Array,
    y: Array,
    weights: Array,
    credit: Array,
    ridge: float,
    tol: float,
) -> Array:
    """Fit on each size but the last, and each time move the genes of least weight behind the next size.

    Gene ``order[g]`` is term ``g + 1`` throughout. Returns the summed ``credit`` of the samples that each fit
    gets right.
    """
    k = coef.shape[1]
    scores, earned, strength = np.zeros((k, len(y)), np.float32), np.zeros(len(sizes) - 1), np.zeros(sizes[0])
    for s in range(len(earned)):
        size = sizes[s]
        _fit(design[: size + 1], y, weights, ridge, tol, coef[: size + 1], scores)
        for i in range(len(y)):
            if credit[i]:
                called = int(k == 1 and scores[0, i] > 0)
                for c in range(1, k):
                    if scores[c, i] > scores[called, i]:
                        called = c
                earned[s] += credit[i] * (called == y[i])
        for g in range(size):
            strength[g] = 0.0
            for c in range(k):
                strength[g] += coef[g + 1, c] ** 2
        for last in range(size - 1, sizes[s + 1] - 1, -1):
            worst, least = 0, np.inf
            for g in range(last + 1):
                if strength[g] <= least and (strength[g] < least or order[g] > order[worst]):
                    worst, least = g, strength[g]
            order[worst], order[last], strength[worst] = order[last], order[worst], strength[last]
            for i in range(len(y)):
                design[worst + 1, i] = design[last + 1, i]
            for c in range(k):
                coef[worst + 1, c] = coef[last + 1, c]
    return earned
