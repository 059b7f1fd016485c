"""HGDE's trials, and the history that keeps them new.

``visited`` lists the tuples in order, and ``slots`` is a hash set of their positions plus one. ``nodes`` is the binary
space partitioning tree. A node is (coordinate, cut, left, right), and a child below zero is the leaf of tuple
``~child``. Tuple ``i`` brings node ``i``; node 0 cuts nothing, and its left child is the root.
"""

import numpy as np

from biofs._kernels import Array, kernel

_DRAWS_PER_BOX = 10


@kernel
def breed(population: Array, n_snps: int, mutation: float, crossover: float, random: np.random.Generator) -> Array:
    """One sorted trial for each individual, by DE/rand/1 mutation and binomial crossover."""
    size, order = population.shape
    trials = population.copy()
    for i in range(size):
        a = b = c = i
        while a == i or b == i or c == i or a == b or a == c or b == c:  # noqa: SIM109
            a, b, c = _below(size, random), _below(size, random), _below(size, random)
        forced = _below(order, random)
        for d in range(order):
            if d == forced or random.random() < crossover:
                value = round(population[a, d] + mutation * (population[b, d] - population[c, d]))
                trials[i, d] = value if 0 <= value < n_snps else _below(n_snps, random)
        _sort(trials[i])
    return trials


@kernel
def visit(
    trials: Array,
    n_snps: int,
    visited: Array,
    n_visited: int,
    slots: Array,
    nodes: Array,
    path: Array,
    divert: bool,
    random: np.random.Generator,
) -> int:
    """Record the new trials, having first made all of them new if ``divert``. Return the length of the history."""
    box = np.empty((trials.shape[1], 2), np.int32)
    for trial in trials:
        slot = _free_slot(trial, visited, slots)
        if slot < 0 and divert:
            slot = _divert(trial, n_snps, visited, slots, nodes, path, box, random)
        if slot >= 0:
            for d in range(len(trial)):
                visited[n_visited, d] = trial[d]
            slots[slot] = n_visited + 1
            _insert(n_visited, n_snps, visited, nodes)
            n_visited += 1
    return n_visited


@kernel
def _below(limit: int, random: np.random.Generator) -> int:
    return int(random.random() * limit)


@kernel
def _sort(values: Array) -> None:
    for i in range(1, len(values)):
        for j in range(i, 0, -1):
            values[j - 1], values[j] = min(values[j - 1], values[j]), max(values[j - 1], values[j])


@kernel
def _free_slot(trial: Array, visited: Array, slots: Array) -> int:
    """Where a new tuple belongs in the hash set; -1 if it was visited or names a SNP twice."""
    code = np.uint64(0)
    for d in range(len(trial)):
        if d and trial[d] == trial[d - 1]:
            return -1
        code = (code ^ (code >> np.uint64(29)) ^ np.uint64(trial[d])) * np.uint64(0x9E3779B97F4A7C15)
    slot = np.int64(code >> np.uint64(32)) & (len(slots) - 1)
    while slots[slot]:
        same = True
        for d in range(len(trial)):
            same &= visited[slots[slot] - 1, d] == trial[d]
        if same:
            return -1
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _insert(new: int, n_snps: int, visited: Array, nodes: Array) -> None:
    """Split the leaf in which a tuple falls, on the coordinate where it differs most from the leaf's own."""
    if not new:
        nodes[0, 0], nodes[0, 1], nodes[0, 2] = 0, n_snps - 1, ~0
        return
    node, side = 0, 2
    while nodes[node, side] >= 0:
        node = nodes[node, side]
        side = 2 + (visited[new, nodes[node, 0]] > nodes[node, 1])
    old, widest = ~nodes[node, side], 0
    for d in range(visited.shape[1]):
        if abs(visited[new, d] - visited[old, d]) > abs(visited[new, widest] - visited[old, widest]):
            widest = d
    right = int(visited[new, widest] > visited[old, widest])
    nodes[new, 0], nodes[new, 1] = widest, (visited[new, widest] + visited[old, widest]) // 2
    nodes[new, 2 + right], nodes[new, 3 - right] = ~new, ~old
    nodes[node, side] = new


@kernel
def _divert(
    trial: Array,
    n_snps: int,
    visited: Array,
    slots: Array,
    nodes: Array,
    path: Array,
    box: Array,
    random: np.random.Generator,
) -> int:
    """Move a trial to a new tuple in its leaf's box, or in the nearest box around it that yields one."""
    box[:, 0], box[:, 1] = 0, n_snps - 1
    node, depth = nodes[0, 2], 0
    while node >= 0:
        d, cut = nodes[node, 0], nodes[node, 1]
        right = int(trial[d] > cut)
        path[depth, 0], path[depth, 1], path[depth, 2] = d, 1 - right, box[d, 1 - right]
        box[d, 1 - right] = cut + right
        node, depth = nodes[node, 2 + right], depth + 1
    while True:  # the budget is below the number of tuples, so the root's box always holds a new one
        for _ in range(_DRAWS_PER_BOX):
            for d in range(len(trial)):
                trial[d] = box[d, 0] + _below(box[d, 1] - box[d, 0] + 1, random)
            _sort(trial)
            slot = _free_slot(trial, visited, slots)
            if slot >= 0:
                return slot
        if depth:
            depth -= 1
            box[path[depth, 0], path[depth, 1]] = path[depth, 2]
