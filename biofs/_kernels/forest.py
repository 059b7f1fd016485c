"""Random forests of unpruned Gini trees, for their importances and their votes on held-out samples.

No tree is stored: held-out samples travel down each tree as it grows. Each gene is sorted once, beforehand.
Indices are unsigned where it matters, which spares the test for negative ones.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from biofs._kernels import Array, kernel


@kernel
def _best_split(
    values: Array,
    ranks: Array,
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

        if len(members) ** 2 < 2 * len(marks):
            for m in range(len(members)):
                at = m
                while at and ranks[gene, ordered[at - 1]] > ranks[gene, members[m]]:
                    ordered[at] = ordered[at - 1]
                    at -= 1
                ordered[at] = members[m]
        else:  # setting one bit per rank and reading the bits back sorts without comparing
            for m in range(len(members)):
                rank = np.uint64(ranks[gene, members[m]])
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
                below, above = values[gene, ordered[m]], values[gene, ordered[m + 1]]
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

    ``values`` and ``ranks`` are genes x samples, ``votes`` samples x classes. ``rows`` may hold copies.
    ``genes`` and ``held_out`` are shuffled in place.
    """
    n, n_classes = votes.shape
    copies, members, totals = np.zeros(n, np.int64), np.zeros(n, np.uint32), np.zeros(n_classes, np.int64)
    room = np.zeros(n // 64 + 1, np.uint64), np.zeros(n, np.uint32), np.zeros(n, np.uint32), totals.copy()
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
                    values, ranks, y, copies, members[start:stop], totals, genes, n_tries, rng, room
                )
            if gene < 0:
                for at in range(first, last):
                    for label in range(n_classes):
                        votes[held_out[at], label] += totals[label] / size
                continue
            split_genes[n_splits], falls[n_splits] = gene, fall
            n_splits += 1
            total_fall += fall
            middle = _partition(members, start, stop, values[gene], threshold)
            between = _partition(held_out, first, last, values[gene], threshold)
            nodes.append((start, middle, first, between))
            nodes.append((middle, stop, between, last))
        if total_fall > 0:
            for split in range(n_splits):
                importance[split_genes[split]] += falls[split] / total_fall
