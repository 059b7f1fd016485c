"""In-place changes to a CSR matrix. NumPy would need temporaries as large as the matrix."""

from biofs._kernels import Array, kernel


@kernel
def scale_rows(data: Array, indptr: Array, factors: Array) -> None:
    for i in range(len(factors)):
        for k in range(indptr[i], indptr[i + 1]):
            data[k] *= factors[i]


@kernel
def divide_columns(data: Array, indices: Array, divisors: Array) -> None:
    for k in range(len(data)):
        data[k] /= divisors[indices[k]]


@kernel
def renumber_columns(data: Array, indices: Array, indptr: Array, new_column: Array) -> None:
    """Columns whose new number is negative are dropped, and the rest move to the front of the arrays."""
    kept = start = 0
    for i in range(1, len(indptr)):
        for k in range(start, indptr[i]):
            if new_column[indices[k]] >= 0:
                data[kept], indices[kept] = data[k], new_column[indices[k]]
                kept += 1
        start, indptr[i] = indptr[i], kept
