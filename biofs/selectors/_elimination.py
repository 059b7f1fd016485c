"""What the methods that drop genes step by step share."""

import numpy as np

from biofs._matrix import Array

LARGEST_PANEL = 200
"""Among thousands of genes many sizes score alike, and chance alone would often pick a huge one."""


def shrinking_sizes(start: int, stop: int, share: float, above: int) -> Array:
    """Sizes from ``start`` down to ``stop``: less by ``share`` at each step down to ``above``, then by one."""
    sizes = [start]
    while (size := sizes[-1]) > stop:
        sizes.append(max(size - max(int(share * size), 1), above, stop) if size > above else size - 1)
    return np.array(sizes)


def best_size(sizes: Array, accuracy: Array, at_most: int | None = None) -> int:
    """The most accurate size that is allowed, the smallest on a tie."""
    return int(sizes[np.lexsort((sizes, -accuracy.round(10), sizes > (at_most or np.inf)))[0]])


def sort_by_merit(alive: Array, merit: Array) -> None:
    """Sort the living genes in place, best first. Ties go to the lower column."""
    alive[:] = alive[np.lexsort((alive, -merit))]


def share_outlasted(order: Array) -> Array:
    """Each gene's score, from the genes in reverse order of their removal."""
    scores = np.empty(len(order))
    scores[order] = np.linspace(1, 0, len(order))
    return scores
