"""Compiled code cannot be interrupted, so long work is handed to it in pieces."""

from collections.abc import Iterator

from biofs._parallel import checkpoint

_OPERATIONS_PER_CALL = 100_000_000


def batches(count: int, operations_each: float) -> Iterator[slice]:
    """Cut ``range(count)`` into slices that each take well under a second."""
    size = max(int(_OPERATIONS_PER_CALL / max(operations_each, 1)), 1)
    for start in range(0, count, size):
        checkpoint()
        yield slice(start, min(start + size, count))
