"""Sums of vectors. On short ones a BLAS call costs more than the sum."""

from biofs._kernels import Array, kernel, summing_kernel


@summing_kernel
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for t in range(len(a)):
        total += a[t] * b[t]
    return total


@kernel
def add(target: Array, factor: float, source: Array) -> None:
    for t in range(len(target)):
        target[t] += factor * source[t]
