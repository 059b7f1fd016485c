"""Linear SVM-RFE, one gene a step.

Dropping a gene seldom changes which samples are on the margin. So the inverse of the kernel matrix among those is
kept up to date, and a Newton step leaves the solver little to do.
"""

from typing import TypeAlias

import numpy as np

from biofs._kernels import Array, kernel, summing_kernel
from biofs._kernels.deferred import Deferred, add_outer, clear, multiply, settle
from biofs._kernels.smo import gradient_range, optimise
from biofs._kernels.vectors import add, dot

_MAX_ATTEMPTS = 2_000
_LEAST_PIVOT = 1e-6
_MAX_REMEMBERED = 64

Machine: TypeAlias = tuple[Array, Array, Array, Array]
"""The lower and upper bounds, the dual and the gradient."""
Genes: TypeAlias = tuple[Array, Array, Array, Array]
"""The genes' values end to end, where each gene starts, their means, and their norms about those."""


@kernel
def _track_margin(K: Deferred, machine: Machine, inverse: Deferred, tracked: Array, work: Array, stop: Array) -> None:
    """Keep ``inverse`` that of K among the samples on the margin, by one update for each that comes or goes."""
    (low, high, dual, _), given, u = machine, work[0], work[1]
    for i in range(len(dual)):
        if tracked[i] == (low[i] < dual[i] < high[i]) or stop[0]:
            continue
        if tracked[i]:
            for t in range(len(given)):
                given[t] = t == i
            multiply(inverse, work[:1], tracked, work[1:2])
            add_outer(inverse, -1 / u[i], u)
            clear(inverse, i)
            tracked[i] = False
        else:
            row = settle(K)[i : i + 1]
            multiply(inverse, row, tracked, work[1:2])
            pivot = row[0, i] - dot(row[0], u)
            if pivot > _LEAST_PIVOT * row[0, i]:
                u[i] = -1.0
                add_outer(inverse, 1 / pivot, u)
                tracked[i] = True


@kernel
def _newton_step(K: Deferred, machine: Machine, inverse: Deferred, tracked: Array, work: Array) -> None:
    """Move the tracked samples to their joint optimum, or as far towards it as their bounds allow."""
    (low, high, dual, gradient), change, move, unit = machine, work[0], work[2], work[3]
    for t in range(len(dual)):
        work[0, t], work[1, t] = gradient[t], 1.0
    multiply(inverse, work[:2], tracked, work[2:])
    excess, unit_total = dot(move, work[1]), dot(unit, work[1])
    if not unit_total > 0:
        return
    length = 1.0
    for t in range(len(dual)):
        move[t] -= unit[t] * excess / unit_total  # the dual must still sum to 0
        if move[t]:
            length = min(length, ((high[t] if move[t] > 0 else low[t]) - dual[t]) / move[t])
    multiply(K, work[2:3], tracked, work[:1])
    if dot(gradient, move) > length * dot(change, move) / 2:  # rounding may have spoilt the inverse
        for t in range(len(dual)):
            dual[t] = min(max(dual[t] + length * move[t], low[t]), high[t])
        add(gradient, -length, change)


@summing_kernel
def _weight(genes: Genes, samples: Array | None, gene: int, dual: Array) -> float:
    """A dual sums to 0, so the gene's mean does not matter."""
    start, total = genes[1][gene], 0.0
    values = genes[0][start : genes[1][gene + 1]]
    for m in range(len(dual)):
        weight = 0.0
        for k in range(len(values)):
            weight += values[k] * dual[m, k if samples is None else samples[start + k]]
        total += weight * weight
    return np.sqrt(total)


@kernel
def _centred(genes: Genes, samples: Array | None, gene: int, out: Array) -> None:
    values, starts, means, _ = genes
    for t in range(len(out)):
        out[t] = -means[gene]
    for k in range(starts[gene], starts[gene + 1]):
        out[k - starts[gene] if samples is None else samples[k]] += values[k]


@summing_kernel
def _distance(a: Array, b: Array) -> float:
    total = 0.0
    for t in range(a.size):
        total += (a.flat[t] - b.flat[t]) ** 2
    return np.sqrt(total)


@kernel
def eliminate(
    genes: Genes,
    samples: Array | None,
    alive: Array,
    n_steps: int,
    K: Deferred,
    machines: Machine,
    inverses: Deferred,
    tol: float,
    stop: Array,
) -> None:
    """``n_steps`` times, move the gene of least weight behind the living ones in ``alive``.

    ``samples`` are those of the genes' values, or ``None`` if every gene has all. The arrays of ``machines`` and of
    the zeroed ``inverses`` have a first axis over the machines; without any inverses, the solver does all the work.

    A weight moves by at most the gene's norm times the distance that the dual has moved. So all weights are
    computed only now and then, and in between just those that could have become the least.
    """
    low, high, dual, gradient = machines
    n_alive, n, n_inverses = len(alive), dual.shape[1], len(inverses[0])
    tracked, work = np.zeros((n_inverses, n), np.bool_), np.empty((4, n))
    earlier, moved = np.empty((_MAX_REMEMBERED, *dual.shape)), np.empty(_MAX_REMEMBERED)
    norms, first, latest, age = np.empty(n_alive), np.empty(n_alive), np.empty(n_alive), np.empty(n_alive, np.int64)
    for a in range(n_alive):
        norms[a] = genes[3][alive[a]]
    now, recomputed = 0, n_alive
    for _ in range(n_steps):
        for m in range(len(dual)):
            machine = low[m], high[m], dual[m], gradient[m]
            for attempt in range(1, _MAX_ATTEMPTS):
                if n_inverses:
                    inverse = inverses[0][m], inverses[1][m], inverses[2][m]
                    _track_margin(K, machine, inverse, tracked[m], work, stop)
                    _newton_step(K, machine, inverse, tracked[m], work)
                if stop[0]:
                    return
                top, bottom = gradient_range(*machine)
                if top - bottom < tol or optimise(settle(K), *machine, tol, 4 * attempt):
                    break

        now += 1
        if recomputed >= n_alive or now == _MAX_REMEMBERED:
            now = recomputed = 0
            for a in range(n_alive):
                first[a] = latest[a] = _weight(genes, samples, alive[a], dual)
                age[a] = 0
        for t in range(dual.size):
            earlier[now].flat[t] = dual.flat[t]
        for then in range(now + 1):
            moved[then] = _distance(dual, earlier[then])
        worst, least = 0, np.inf
        for a in range(n_alive):
            if first[a] - norms[a] * moved[0] <= least and latest[a] - norms[a] * moved[age[a]] <= least:
                weight = _weight(genes, samples, alive[a], dual)
                latest[a], age[a], recomputed = weight, now, recomputed + 1
                if weight < least or (weight == least and alive[a] > alive[worst]):
                    worst, least = a, weight

        gene, u = work[0], work[1]
        _centred(genes, samples, alive[worst], gene)
        for m in range(n_inverses):
            inverse = inverses[0][m], inverses[1][m], inverses[2][m]
            multiply(inverse, work[:1], tracked[m], work[1:2])
            pivot = 1 - dot(gene, u)
            if pivot > _LEAST_PIVOT:
                add_outer(inverse, 1 / pivot, u)
            else:
                inverse[0][:], inverse[2][:], tracked[m] = 0.0, 0.0, False
        add_outer(K, -1.0, gene)
        for m in range(len(dual)):
            add(gradient[m], dot(gene, dual[m]), gene)
        n_alive -= 1
        alive[worst], alive[n_alive] = alive[n_alive], alive[worst]
        norms[worst], first[worst] = norms[n_alive], first[n_alive]
        latest[worst], age[worst] = latest[n_alive], age[n_alive]
