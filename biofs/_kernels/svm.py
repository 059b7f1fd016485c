"""A support vector machine on a precomputed kernel matrix, and the loops that call it thousands of times.

The dual is held signed (``dual = y * alpha``). A sample whose bounds are both 0 takes no part in the fit, yet
its gradient stays current. So folds and pairs of classes share one matrix, and held-out decisions come free.
"""

from math import factorial
from typing import TypeAlias

import numpy as np

from biofs._kernels import Array, kernel, summing_kernel

_INDEX_BITS = 0xFFFF
_MAGNITUDE_BITS = 0x7FFFFFFFFFFFFFFF
_NO_KEY = -_MAGNITUDE_BITS
_MAX_STEPS = 10_000_000
_MAX_ATTEMPTS = 2_000
_LEAST_PIVOT = 1e-6
_EXP_SERIES = np.array([1 / factorial(power) for power in range(11, -1, -1)])

Problem: TypeAlias = tuple[Array, Array, Array, Array, Array, Array, Array, float]
"""Labels, folds, each sample's credit, class pairs, signs, the two bounds (folds x pairs x samples), tolerance."""


@kernel
def _key(value: float, index: int) -> int:
    """An integer that sorts like ``value`` and carries ``index``: an argmax becomes a vectorised max."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & _MAGNITUDE_BITS)) & ~_INDEX_BITS) | index  # type: ignore[return-value]


@kernel
def _optimise(
    K: Array, diagonal: Array, low: Array, high: Array, dual: Array, gradient: Array, tol: float, max_steps: int
) -> bool:
    """Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin 2005)."""
    n = len(dual)
    for _ in range(max_steps):
        rising = falling = _NO_KEY
        for t in range(n):
            up, down = _key(gradient[t], t), _key(-gradient[t], t)
            rising = max(rising, up if dual[t] < high[t] else _NO_KEY)
            falling = max(falling, down if dual[t] > low[t] else _NO_KEY)
        if rising == _NO_KEY or falling == _NO_KEY:
            return True
        i = rising & _INDEX_BITS
        top, own = gradient[i], diagonal[i]
        if top - gradient[falling & _INDEX_BITS] < tol:
            return True

        best = _NO_KEY
        for t in range(n):
            gap = top - gradient[t]
            gain = _key(gap * abs(gap) / max(own + diagonal[t] - 2 * K[i, t], 1e-12), t)
            best = max(best, gain if dual[t] > low[t] else _NO_KEY)
        j = best & _INDEX_BITS

        room_i, room_j = high[i] - dual[i], dual[j] - low[j]
        step = min((top - gradient[j]) / max(own + diagonal[j] - 2 * K[i, j], 1e-12), room_i, room_j)
        dual[i] = high[i] if step == room_i else dual[i] + step
        dual[j] = low[j] if step == room_j else dual[j] - step
        for t in range(n):
            gradient[t] -= step * (K[i, t] - K[j, t])
    return False


@kernel
def _converge(K: Array, diagonal: Array, low: Array, high: Array, dual: Array, gradient: Array, tol: float) -> bool:
    """Optimise to the end. A long solve is mostly among a few samples, so it goes on in a copy of just those."""
    n = n_steps = len(dual)
    for _ in range(_MAX_STEPS // n):
        if _optimise(K, diagonal, low, high, dual, gradient, tol, n_steps):
            return True
        top, bottom = -np.inf, np.inf
        for t in range(n):
            top = max(top, gradient[t] if dual[t] < high[t] else -np.inf)
            bottom = min(bottom, gradient[t] if dual[t] > low[t] else np.inf)
        active, m, middle = np.empty(n, np.uint32), 0, (top + bottom) / 2
        for t in range(n):
            active[m] = t
            m += (dual[t] < high[t] and gradient[t] >= middle) or (dual[t] > low[t] and gradient[t] <= middle)
        n_steps = n if 2 * m > n else 1
        if 2 * m > n:
            continue
        part, own = np.empty((m, m)), np.empty((5, m))
        for a in range(m):
            t = active[a]
            own[0, a], own[1, a], own[2, a], own[3, a], own[4, a] = diagonal[t], low[t], high[t], dual[t], gradient[t]
            for b in range(m):
                part[a, b] = K[t, active[b]]
        _optimise(part, own[0], own[1], own[2], own[3], own[4], tol, n)
        for a in range(m):
            row, change = K[active[a]], own[3, a] - dual[active[a]]
            dual[active[a]] = own[3, a]
            if change:
                for t in range(n):
                    gradient[t] -= change * row[t]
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
def _diagonal(K: Array) -> Array:
    diagonal = np.empty(len(K))
    for t in range(len(K)):
        diagonal[t] = K[t, t]
    return diagonal


@kernel
def solve(K: Array, low: Array, high: Array, dual: Array, gradient: Array, tol: float) -> tuple[Array, bool]:
    """Solve one machine per row, in place, from ``gradient = signs - dual @ K``.

    Returns the biases, and whether all converged.
    """
    diagonal, bias, converged = _diagonal(K), np.empty(len(dual)), True
    for m in range(len(dual)):
        converged &= _converge(K, diagonal, low[m], high[m], dual[m], gradient[m], tol)
        bias[m] = _bias(low[m], high[m], dual[m], gradient[m])
    return bias, converged


@summing_kernel
def _fill_kernel(genes: Array, subset: Array, gamma: float, K: Array) -> None:
    """``gamma`` 0 gives the linear kernel."""
    members = np.flatnonzero(subset)
    values = np.empty((len(members), len(K)))
    for place, gene in enumerate(members):
        for t in range(len(K)):
            values[place, t] = genes[gene, t]
    np.dot(values.T, values, K)
    if gamma:
        norms = _diagonal(K)
        for i in range(len(K)):
            row, own = K[i], norms[i]
            for t in range(len(row)):
                row[t] = _decay(gamma * (own + norms[t] - 2 * row[t]))


@kernel
def _cross_validate(K: Array, cost: float, floor: float, problem: Problem) -> float:
    """1 less the credit of each sample that the votes get wrong. It is abandoned once under ``floor``."""
    y, fold_of, credit, pairs, signs, unit_low, unit_high, tol = problem
    n, diagonal, score = len(y), _diagonal(K), 1.0
    work, votes = np.empty((4, n)), np.zeros((n, pairs[-1, 1] + 1), np.int64)
    dual, gradient, low, high = work[0], work[1], work[2], work[3]
    for fold in range(len(unit_low)):
        for m in range(len(pairs)):
            for t in range(n):
                dual[t], gradient[t] = 0.0, signs[m, t]
                low[t], high[t] = cost * unit_low[fold, m, t], cost * unit_high[fold, m, t]
            _converge(K, diagonal, low, high, dual, gradient, tol)
            bias = _bias(low, high, dual, gradient)
            for t in range(n):
                if fold_of[t] == fold:
                    votes[t, pairs[m, 0 if signs[m, t] - gradient[t] + bias > 0 else 1]] += 1
        for t in range(n):
            if fold_of[t] == fold and votes[t].argmax() != y[t]:
                score -= credit[t]
        if score < floor:
            break
    return score


@kernel
def score_subsets(genes: Array, subsets: Array, gammas: Array, floors: Array, problem: Problem) -> Array:
    """Cross-validate each subset, for as long as it can reach its floor."""
    K, scores = np.empty((genes.shape[1], genes.shape[1])), np.empty(len(subsets))
    for s in range(len(subsets)):
        _fill_kernel(genes, subsets[s], gammas[s], K)
        scores[s] = _cross_validate(K, 1.0, floors[s], problem)
    return scores


@summing_kernel
def _decay(x: float) -> float:
    """``exp(-x)`` to 14 digits, for x up to 200. Unlike a call to libm, it can be vectorised."""
    x = min(x, 200.0)
    halvings = np.floor(x * 1.4426950408889634 + 0.5)
    rest, series = halvings * 0.6931471805599453 - x, 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((1023 - np.int64(np.int32(halvings))) << 52).view(np.float64)


@summing_kernel
def fill_rbf(distances: Array, gamma: float, K: Array) -> None:
    """The RBF kernel from squared distances."""
    for t in range(K.size):
        K.flat[t] = _decay(gamma * distances.flat[t])


@kernel
def score_settings(distances: Array, costs: Array, gammas: Array, floors: Array, problem: Problem) -> Array:
    """Cross-validate an RBF machine at each cost and gamma, for as long as it can reach its floor."""
    K, scores = np.empty_like(distances), np.empty(len(costs))
    for s in range(len(costs)):
        if s == 0 or gammas[s] != gammas[s - 1]:
            fill_rbf(distances, gammas[s], K)
        scores[s] = _cross_validate(K, costs[s], floors[s], problem)
    return scores


@summing_kernel
def add_margin_changes(
    X: Array, distances: Array, products: Array, gamma: float, start: int, stop: int, changes: Array
) -> None:
    """Add each gene's ``products[i, j] * (K[i, j] - K[i, j] without it)`` over j < i, for i in a range."""
    for i in range(start, stop):
        for j in range(i):
            product, distance = products[i, j], distances[i, j]
            if product:
                whole = _decay(gamma * distance)
                for g in range(len(changes)):
                    changes[g] += product * (whole - _decay(gamma * (distance - (X[i, g] - X[j, g]) ** 2)))


@summing_kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for t in range(len(a)):
        total += a[t] * b[t]
    return total


@kernel
def _add_outer(matrix: Array, factor: float, vector: Array) -> None:
    for i in range(len(vector)):
        own = factor * vector[i]
        if own:
            for t in range(len(vector)):
                matrix[i, t] += own * vector[t]


@kernel
def _multiply(symmetric: Array, vector: Array, rows: Array, product: Array) -> None:
    """The product with ``vector``, taken as 0 outside the marked ``rows``."""
    for t in range(len(product)):
        product[t] = 0.0
    for i in range(len(vector)):
        if rows[i]:
            own = vector[i]
            for t in range(len(product)):
                product[t] += own * symmetric[i, t]


@kernel
def _track_margin(K: Array, low: Array, high: Array, dual: Array, inverse: Array, tracked: Array, u: Array) -> None:
    """Keep ``inverse`` that of K among the samples on the margin, by one update for each that comes or goes."""
    for i in range(len(dual)):
        on_margin = low[i] < dual[i] < high[i]
        if tracked[i] and not on_margin:
            for t in range(len(u)):
                u[t] = inverse[i, t]
            _add_outer(inverse, -1 / u[i], u)
            for t in range(len(u)):
                inverse[i, t] = inverse[t, i] = 0.0
            tracked[i] = False
        elif on_margin and not tracked[i]:
            _multiply(inverse, K[i], tracked, u)
            pivot = K[i, i] - _dot(K[i], u)
            if pivot > _LEAST_PIVOT * K[i, i]:
                u[i] = -1.0
                _add_outer(inverse, 1 / pivot, u)
                tracked[i] = True


@kernel
def _newton_step(
    K: Array, low: Array, high: Array, dual: Array, gradient: Array, inverse: Array, tracked: Array, work: Array
) -> None:
    """Move the tracked samples to their joint optimum, or as far towards it as their bounds allow."""
    move, unit, change = work[0], work[1], work[2]
    _multiply(inverse, gradient, tracked, move)
    _multiply(inverse, tracked, tracked, unit)
    excess = unit_total = 0.0
    for t in range(len(dual)):
        excess += move[t]
        unit_total += unit[t]
    if not unit_total > 0:
        return
    length = 1.0
    for t in range(len(dual)):
        move[t] -= unit[t] * excess / unit_total  # the dual must still sum to 0
        if move[t]:
            length = min(length, ((high[t] if move[t] > 0 else low[t]) - dual[t]) / move[t])
    _multiply(K, move, tracked, change)
    if _dot(gradient, move) > length * _dot(change, move) / 2:  # rounding may have spoilt the inverse
        for t in range(len(dual)):
            dual[t] = min(max(dual[t] + length * move[t], low[t]), high[t])
            gradient[t] -= length * change[t]


@summing_kernel
def _weight(genes: Array, gene: int, dual: Array) -> float:
    total = 0.0
    for m in range(len(dual)):
        weight = 0.0
        for t in range(dual.shape[1]):
            weight += genes[gene, t] * dual[m, t]
        total += weight * weight
    return np.sqrt(total)


@kernel
def eliminate(
    genes: Array,
    alive: Array,
    n_steps: int,
    K: Array,
    low: Array,
    high: Array,
    dual: Array,
    gradient: Array,
    inverse: Array,
    tol: float,
) -> None:
    """Linear SVM-RFE: ``n_steps`` times, move the gene of least weight behind the living ones in ``alive``.

    A weight moves by at most the gene's norm times the distance that the dual has moved. So all weights are
    computed only now and then, and in between just those that could have become the least.

    Dropping a gene seldom changes which samples are on the margin, so a Newton step leaves the solver little
    to do. ``inverse`` is zeroed room for it: machines x samples x samples, or no machines to do without.
    """
    n_alive, n = len(alive), len(K)
    norms, known, diagonal = np.empty(n_alive), np.empty(n_alive), _diagonal(K)
    for a in range(n_alive):
        norms[a] = np.sqrt(_dot(genes[alive[a]], genes[alive[a]]))
    known_at, recomputed = dual.copy(), n_alive
    tracked, work = np.zeros((len(inverse), n), np.bool_), np.empty((3, n))
    for _ in range(n_steps):
        for m in range(len(dual)):
            for attempt in range(1, _MAX_ATTEMPTS):
                if len(inverse):
                    _track_margin(K, low[m], high[m], dual[m], inverse[m], tracked[m], work[0])
                    _newton_step(K, low[m], high[m], dual[m], gradient[m], inverse[m], tracked[m], work)
                if _optimise(K, diagonal, low[m], high[m], dual[m], gradient[m], tol, 4 * attempt):
                    break

        if recomputed >= n_alive:
            for a in range(n_alive):
                known[a] = _weight(genes, alive[a], dual)
            known_at, recomputed = dual.copy(), 0
        moved = 0.0
        for m in range(len(dual)):
            for t in range(n):
                moved += (dual[m, t] - known_at[m, t]) ** 2
        moved = np.sqrt(moved)
        likely = _NO_KEY
        for a in range(n_alive):
            likely = max(likely, _key(-known[a], a & _INDEX_BITS))
        worst = likely & _INDEX_BITS
        least = _weight(genes, alive[worst], dual)
        for a in range(n_alive):
            if known[a] - norms[a] * moved <= least:
                weight = _weight(genes, alive[a], dual)
                recomputed += 1
                if weight < least or (weight == least and alive[a] > alive[worst]):
                    worst, least = a, weight

        gene, u = genes[alive[worst]], work[0]
        for m in range(len(inverse)):
            _multiply(inverse[m], gene, tracked[m], u)
            pivot = 1 - _dot(gene, u)
            if pivot > _LEAST_PIVOT:
                _add_outer(inverse[m], 1 / pivot, u)
            else:
                inverse[m], tracked[m] = 0.0, False
        _add_outer(K, -1.0, gene)
        for t in range(n):
            diagonal[t] = K[t, t]
        for m in range(len(dual)):
            weight = _dot(gene, dual[m])
            for t in range(n):
                gradient[m, t] += weight * gene[t]
        n_alive -= 1
        alive[worst], alive[n_alive] = alive[n_alive], alive[worst]
        known[worst], norms[worst] = known[n_alive], norms[n_alive]
