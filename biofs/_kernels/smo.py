"""A support vector machine on a precomputed kernel matrix.

The dual is held signed (``dual = y * alpha``). A sample whose bounds are both 0 takes no part in the fit, yet
its gradient stays current. So folds and pairs of classes share one matrix, and held-out decisions come free.
"""

from typing import Any

import numpy as np

from biofs._kernels import Array, kernel
from biofs._kernels.vectors import add

_TOP_KEY = 2**31 - 1
_MAX_STEPS = 10_000_000


@kernel
def _key(value: float, index: int, mask: np.int32) -> Any:
    """An integer that sorts like ``value`` and has ``index`` under the mask: an argmax becomes a vectorised max."""
    bits = np.float32(value).view(np.int32)
    return np.int32(((bits ^ (_TOP_KEY if bits < 0 else 0)) & ~mask) | index)


@kernel
def _key_limits(dual: float, low: float, high: float) -> tuple[int, int]:
    """A ceiling that shuts out a sample that cannot rise, and a floor for one that cannot fall."""
    return _TOP_KEY if dual < high else -_TOP_KEY, -_TOP_KEY if dual > low else _TOP_KEY


@kernel
def optimise(K: Array, low: Array, high: Array, dual: Array, gradient: Array, tol: float, max_steps: int) -> bool:
    """Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin 2005).

    Pairs are chosen in single precision, by the gradient less the middle of its range. The steps are exact.
    """
    n, mask = len(dual), np.int32(1)
    while mask < n:
        mask = np.int32(2 * mask + 1)
    blur = (mask + 2) * 2.0**-23  # the relative error of a key
    whole, real = np.empty((3, n), np.int32), np.empty((2, n), np.float32)
    places, ceilings, floors, offsets, diagonal = whole[0], whole[1], whole[2], real[0], real[1]
    for t in range(n):
        places[t], diagonal[t] = t, K[t, t]
        ceilings[t], floors[t] = _key_limits(dual[t], low[t], high[t])
    i: Any = 0
    j: Any = 0
    middle = step = 0.0
    for steps_left in range(max_steps, -1, -1):
        for t in range(n):
            gradient[t] -= step * (np.float64(K[i, t]) - K[j, t])
            offsets[t] = gradient[t] - middle
        rising, falling = np.int32(-_TOP_KEY), np.int32(_TOP_KEY)
        for t in range(n):
            key = _key(offsets[t], places[t], mask)
            rising, falling = max(rising, min(key, ceilings[t])), min(falling, max(key, floors[t]))
        if rising == -_TOP_KEY or falling == _TOP_KEY:
            return True
        i, j, step = rising & mask, falling & mask, 0.0
        top, bottom = gradient[i], gradient[j]
        if top - bottom + blur * (abs(top - middle) + abs(bottom - middle)) < tol:
            return True
        middle = (top + bottom) / 2
        if top - bottom < tol / 2 or not steps_left:
            continue

        best, own, peak = np.int32(-_TOP_KEY), diagonal[i], offsets[i]
        for t in range(n):
            gap, curvature = peak - offsets[t], own + diagonal[t] - np.float32(2) * np.float32(K[i, t])
            gain = _key(gap * abs(gap) / max(curvature, np.float32(1e-12)), places[t], mask)
            best = max(best, min(gain, np.int32(-floors[t])))
        if gradient[best & mask] < top:
            j = best & mask

        room_i, room_j = high[i] - dual[i], dual[j] - low[j]
        step = min((top - gradient[j]) / max(np.float64(K[i, i]) + K[j, j] - 2.0 * K[i, j], 1e-12), room_i, room_j)
        dual[i] = high[i] if step == room_i else dual[i] + step
        dual[j] = low[j] if step == room_j else dual[j] - step
        ceilings[i], floors[i] = _key_limits(dual[i], low[i], high[i])
        ceilings[j], floors[j] = _key_limits(dual[j], low[j], high[j])
    return False


@kernel
def gradient_range(low: Array, high: Array, dual: Array, gradient: Array) -> tuple[float, float]:
    """The greatest gradient of a sample that can rise, and the least of one that can fall."""
    top, bottom = -np.inf, np.inf
    for t in range(len(dual)):
        top = max(top, gradient[t] if dual[t] < high[t] else -np.inf)
        bottom = min(bottom, gradient[t] if dual[t] > low[t] else np.inf)
    return top, bottom


@kernel
def _converge(K: Array, low: Array, high: Array, dual: Array, gradient: Array, tol: float, stop: Array) -> bool:
    """Optimise to the end. A long solve is mostly among a few samples, so it goes on in a copy of just those."""
    n = n_steps = len(dual)
    for _ in range(_MAX_STEPS // n):
        if stop[0] or optimise(K, low, high, dual, gradient, tol, n_steps):
            return True
        top, bottom = gradient_range(low, high, dual, gradient)
        active, m, middle = np.empty(n, np.uint32), 0, (top + bottom) / 2
        for t in range(n):
            active[m] = t
            m += (dual[t] < high[t] and gradient[t] >= middle) or (dual[t] > low[t] and gradient[t] <= middle)
        n_steps = n if 2 * m > n else 2
        if 2 * m > n or not m:
            continue
        part, own = np.empty((m, m), np.float32), np.empty((4, m))
        for a in range(m):
            t = active[a]
            own[0, a], own[1, a], own[2, a], own[3, a] = low[t], high[t], dual[t], gradient[t]
            for b in range(m):
                part[a, b] = K[t, active[b]]
        optimise(part, own[0], own[1], own[2], own[3], tol, n)
        for a in range(m):
            if own[2, a] != dual[active[a]]:
                add(gradient, dual[active[a]] - own[2, a], K[active[a]])
                dual[active[a]] = own[2, a]
    return False


@kernel
def _bias(low: Array, high: Array, dual: Array, gradient: Array) -> float:
    total, free, floor, ceiling = 0.0, 0, -np.inf, np.inf
    for t in range(len(dual)):
        if low[t] < dual[t] < high[t]:
            total += gradient[t]
            free += 1
        elif dual[t] < high[t]:
            floor = max(floor, gradient[t])
        elif dual[t] > low[t]:
            ceiling = min(ceiling, gradient[t])
    return total / free if free else (floor + ceiling) / 2


@kernel
def solve(
    K: Array, low: Array, high: Array, dual: Array, gradient: Array, tol: float, stop: Array
) -> tuple[float, bool]:
    """Solve in place, from ``gradient = signs - dual @ K``. Return the bias, and whether it converged.

    ``K`` is in single precision, as libsvm's is. The solver gives up once ``stop[0]`` is true.
    """
    converged = _converge(K, low, high, dual, gradient, tol, stop)
    return _bias(low, high, dual, gradient), converged
