"""Random forests of unpruned Gini trees, for their importances and their votes on held-out samples.

No tree is stored: held-out samples travel down each tree as it grows. Each gene is sorted once, beforehand.
Indices are unsigned where it matters, which spares the test for negative ones.
"""

from typing import TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from biofs._kernels import Array, kernel

Stored: TypeAlias = tuple[Array, Array, Array, Array, Array]
"""Sparse genes: where each starts; its entries' samples, values and ranks; and the rank of sample 0 if it is zero."""


@kernel
def _load(stored: Stored | None, gene: int, wanted: Array, values: Array, ranks: Array) -> int:
    """The row of ``values`` and ``ranks`` that has the gene. A sparse one is unpacked there for the wanted samples."""
    if stored is None:
        return gene
    starts, samples, entries, places, first_zero = stored
    start, stop = starts[gene], starts[gene + 1]
    for i in wanted:
        values[0, i], ranks[0, i] = 0, first_zero[gene] + i
    if 16 * len(wanted) > stop - start:
        for k in range(start, stop):
            values[0, samples[k]], ranks[0, samples[k]] = entries[k], places[k]
        return 0
    own = samples[start:stop]
    for i in wanted:
        k = start + np.searchsorted(own, i)
        if k < stop and samples[k] == i:
            values[0, i], ranks[0, i] = entries[k], places[k]
    return 0


@kernel
def rank_stored(starts: Array, entries: Array, n: int) -> tuple[Array, Array]:
    """The last two arrays of ``Stored``. Each gene's ranks leave a gap of ``n`` for its zeros."""
    places, first_zero = np.empty(len(entries), np.uint32), np.zeros(len(starts) - 1, np.uint32)
    for gene in range(len(first_zero)):
        for rank, k in enumerate(starts[gene] + np.argsort(entries[starts[gene] : starts[gene + 1]])):
            places[k] = rank if entries[k] < 0 else rank + n
            first_zero[gene] += entries[k] < 0
    return places, first_zero


@kernel
def _best_split(
    values: Array,
    ranks: Array,
    stored: Stored | None,
    y: Array,
    copies: Array,
    members: Array,
    totals: Array,
    genes: Array,
    n_tries: int,
    rng: np.random.Generator,
    room: tuple[Array, Array, Array, Array],
) -> tuple[int, float, float]:
    """The gene, threshold and fall in impurity of a node's best split; gene -1 if no gene varies there."""
    marks, sample_at, ordered, left = room
    size = squares = 0
    for count in totals:
        size += count
        squares += count * count
    best, chosen, threshold, one = -1.0, -1, 0.0, np.uint64(1)
    for tried in range(len(genes)):
        if tried >= n_tries and chosen >= 0:
            break
        drawn = tried + int(rng.random() * (len(genes) - tried))
        gene = genes[drawn]
        genes[drawn], genes[tried] = genes[tried], gene
        row = _load(stored, gene, members, values, ranks)

        if len(members) ** 2 < 2 * len(marks):
            for m in range(len(members)):
                at = m
                while at and ranks[row, ordered[at - 1]] > ranks[row, members[m]]:
                    ordered[at] = ordered[at - 1]
                    at -= 1
                ordered[at] = members[m]
        else:  # setting one bit per rank and reading the bits back sorts without comparing
            for m in range(len(members)):
                rank = np.uint64(ranks[row, members[m]])
                marks[rank >> np.uint64(6)] |= one << (rank & np.uint64(63))
                sample_at[rank] = members[m]
            filled = np.uint64(0)
            for word in range(len(marks)):
                bits, marks[word] = marks[word], 0
                while bits:
                    ordered[filled] = sample_at[np.uint64(64 * word) + trailing_zeros(bits)]
                    filled += one
                    bits &= bits - one

        for label in range(len(left)):
            left[label] = 0
        n_left, left_squares, overlap = 0, 0, 0
        for m in range(len(members) - 1):
            label, count = y[ordered[m]], copies[ordered[m]]
            left_squares += count * (2 * left[label] + count)
            overlap += count * totals[label]
            left[label] += count
            n_left += count
            # The purity, sum(left^2) / n_left + sum(right^2) / n_right, over a common denominator.
            purity = left_squares * size + (squares - 2 * overlap) * n_left
            if purity > best * (n_left * (size - n_left)):
                below, above = values[row, ordered[m]], values[row, ordered[m + 1]]
                if below < above:
                    best, chosen = purity / (n_left * (size - n_left)), gene
                    threshold = (np.float64(below) + np.float64(above)) / 2
    return chosen, threshold, max(best - squares / size, 0.0)


@kernel
def _partition(samples: Array, start: int, stop: int, values: Array, threshold: float) -> int:
    """Move those at or under the threshold to the front of the range, and return where the others begin."""
    middle = start
    for at in range(start, stop):
        sample = samples[at]
        samples[at], samples[middle] = samples[middle], sample
        middle += values[sample] <= threshold
    return middle


@kernel
def grow(
    values: Array,
    ranks: Array,
    stored: Stored | None,
    y: Array,
    rows: Array,
    held_out: Array,
    genes: Array,
    n_tries: int,
    bootstrap: bool,
    n_trees: int,
    rng: np.random.Generator,
    importance: Array,
    votes: Array,
) -> None:
    """Add each tree's shares of the fall in impurity to ``importance``, and its probabilities to ``votes``.

    ``values`` and ``ranks`` are genes x samples or, if the genes are ``stored``, one row of room.
    ``votes`` is samples x classes. ``rows`` may hold copies. ``genes`` and ``held_out`` are shuffled in place.
    """
    n, n_classes = votes.shape
    copies, members, totals = np.zeros(n, np.int64), np.zeros(n, np.uint32), np.zeros(n_classes, np.int64)
    n_ranks = n if stored is None else 2 * n
    room = np.zeros(n_ranks // 64 + 1, np.uint64), np.zeros(n_ranks, np.uint32), np.zeros(n, np.uint32), totals.copy()
    split_genes, falls = np.zeros(n, np.int64), np.zeros(n)
    for _ in range(n_trees):
        for i in range(n):
            copies[i] = 0
        for i in range(len(rows)):
            copies[rows[int(rng.random() * len(rows)) if bootstrap else i]] += 1
        n_members = 0
        for i in range(n):
            members[n_members] = i
            n_members += copies[i] > 0

        nodes, n_splits, total_fall = [(0, n_members, 0, len(held_out))], 0, 0.0
        while nodes:
            start, stop, first, last = nodes.pop()
            for label in range(n_classes):
                totals[label] = 0
            size, gene = 0, -1
            for at in range(start, stop):
                totals[y[members[at]]] += copies[members[at]]
                size += copies[members[at]]
            if totals[y[members[start]]] < size:
                gene, threshold, fall = _best_split(
                    values, ranks, stored, y, copies, members[start:stop], totals, genes, n_tries, rng, room
                )
            if gene < 0:
                for at in range(first, last):
                    for label in range(n_classes):
                        votes[held_out[at], label] += totals[label] / size
                continue
            split_genes[n_splits], falls[n_splits] = gene, fall
            n_splits += 1
            total_fall += fall
            row = _load(stored, gene, members[start:stop], values, ranks)
            middle = _partition(members, start, stop, values[row], threshold)
            row = _load(stored, gene, held_out[first:last], values, ranks)
            between = _partition(held_out, first, last, values[row], threshold)
            nodes.append((start, middle, first, between))
            nodes.append((middle, stop, between, last))
        if total_fall > 0:
            for split in range(n_splits):
                importance[split_genes[split]] += falls[split] / total_fall
