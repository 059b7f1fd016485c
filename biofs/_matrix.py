"""Operations that read the same on dense and on CSR matrices of samples x genes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from biofs._errors import BiofsError
from biofs._interrupts import batches
from biofs._kernels import csr, moments

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A C-ordered float array or a float CSR matrix."""

MAX_PAIRWISE_SAMPLES = 5_000
MAX_DENSIFIED_CELLS = 250_000_000
_OPERATIONS_PER_VALUE = 40


def stored_values(X: Matrix) -> Array:
    return X.data if sparse.issparse(X) else X


def dense(X: Matrix) -> Array:
    if not sparse.issparse(X):
        return X
    if X.shape[0] * X.shape[1] > MAX_DENSIFIED_CELLS:
        raise BiofsError(
            f"This step needs a dense matrix, and {X.shape[0]:,} x {X.shape[1]:,} is past the limit of "
            f"{MAX_DENSIFIED_CELLS:,} values. Use fewer genes, or the method 'distill' or 'ftest'."
        )
    return X.toarray()


def take_columns(X: Matrix, columns: Array) -> Matrix:
    return X[:, columns] if sparse.issparse(X) else X.take(columns, axis=1)


def dense_columns(X: Matrix, columns: Array) -> Array:
    """A float64 copy of some columns."""
    return dense(take_columns(X, columns)).astype(np.float64, copy=False)


def column_blocks(X: Matrix) -> Iterator[tuple[slice, Array]]:
    """Runs of columns, small enough to be dense, and not to be written to."""
    columns = X.tocsc() if sparse.issparse(X) else X
    for part in batches(X.shape[1], _OPERATIONS_PER_VALUE * X.shape[0]):
        yield part, columns[:, part].toarray(order="C") if sparse.issparse(X) else columns[:, part]


def map_columns(change: Callable[[Array], Array], X: Matrix) -> Matrix:
    """A new matrix of the same form, changed a run of columns at a time."""
    if sparse.issparse(X):
        return sparse.hstack([sparse.csc_array(change(block)) for _, block in column_blocks(X)]).tocsr()
    changed = np.empty_like(X)
    for part, block in column_blocks(X):
        changed[:, part] = change(block)
    return changed


def gram(X: Matrix) -> Array:
    """The products of all pairs of samples about the genes' means, in double precision."""
    products = np.zeros((X.shape[0], X.shape[0]))
    for _, block in column_blocks(X):
        centred = block - block.mean(axis=0, dtype=np.float64)
        products += centred @ centred.T
    return products


def append_means(X: Matrix, groups: list[Array]) -> Matrix:
    """Add a column for each group of columns: their mean, skipping gaps."""
    if not groups:
        return X
    members = pd.DataFrame(dense_columns(X, np.concatenate(groups)).T)
    group_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    means = members.groupby(group_of).mean().to_numpy(X.dtype).T
    whole = ~(members.to_numpy() % 1 > 0).any(axis=0)
    means = np.where(whole[:, None], means.round(), means)  # so that counts stay counts
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(means)], format="csr")
    return np.ascontiguousarray(np.hstack([X, means]))


def has_gaps(X: Matrix) -> bool:
    return bool(np.isnan(stored_values(X).max(initial=0)))


def require_pairwise_size(n_samples: int, step: str) -> None:
    if n_samples > MAX_PAIRWISE_SAMPLES:
        raise BiofsError(
            f"{step} compares all pairs of samples and takes at most {MAX_PAIRWISE_SAMPLES:,}, but there "
            f"are {n_samples:,}. Use the method 'distill' or 'ftest', which have no such limit."
        )


def largest(values: Array, count: int) -> Array:
    """Positions of the ``count`` largest values, best first. Ties go to the lower position."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    contenders = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]


def column_range(X: Matrix) -> tuple[Array, Array]:
    """Each gene's least and greatest value, skipping gaps."""
    if sparse.issparse(X):
        return X.nanmin(axis=0).toarray().ravel(), X.nanmax(axis=0).toarray().ravel()
    return np.fmin.reduce(X), np.fmax.reduce(X)


def column_quantiles(X: Array, levels: list[float]) -> Array:
    """``np.nanquantile(X, levels, axis=0)`` without its Python loop over the columns."""
    ordered = np.sort(X, axis=0)
    positions = np.outer(levels, np.maximum(len(X) - np.isnan(X).sum(axis=0) - 1, 0))
    below = np.take_along_axis(ordered, np.floor(positions).astype(np.intp), axis=0)
    above = np.take_along_axis(ordered, np.ceil(positions).astype(np.intp), axis=0)
    return below + (above - below) * (positions % 1)


@dataclass(frozen=True)
class Moments:
    """Per-gene means and sums of squares of a matrix without gaps, overall and by class."""

    class_sizes: Array
    class_means: Array
    mean: Array
    between: Array
    total: Array
    """The sum of squares about the mean: exactly 0 for a constant gene."""

    @classmethod
    def of(cls, X: Matrix, y: Array | None = None) -> "Moments":
        y = np.zeros(X.shape[0], np.intp) if y is None else y
        sizes = np.bincount(y)
        sums, squares = np.zeros((len(sizes), X.shape[1])), np.zeros(X.shape[1])
        # Sums are taken about the first sample, so that a large offset cannot swamp a small spread.
        origin = dense(X[:1])[0].astype(np.float64)
        if sparse.issparse(X):
            moments.add_sparse(X.data, X.indices, X.indptr, y, origin, sizes, sums, squares)
        else:
            moments.add_dense(X, y, origin, sums, squares)
        return cls(sizes, sums, *moments.finish(origin, sizes, sums, squares))

    @property
    def sd(self) -> Array:
        return np.sqrt(self.total / self.class_sizes.sum())

    @property
    def fisher(self) -> Array:
        """Scatter between the classes over scatter within them; 0 for a constant gene."""
        within = np.maximum(self.total - self.between, 1e-12 * self.total)
        return self.between / np.where(within > 0, within, np.inf)

    @property
    def f_statistic(self) -> Array:
        n_classes = len(self.class_sizes)
        return self.fisher * (max(self.class_sizes.sum() - n_classes, 1) / (n_classes - 1))


def zscores(X: Array) -> Array:
    """Standardise the columns of a dense matrix. Constant ones become 0."""
    spread = Moments.of(X)
    sd = spread.sd
    centred = X - spread.mean
    centred /= np.where(sd > 0, sd, np.inf)
    return centred


def standardised(X: Matrix) -> Matrix:
    """z-scores, but a sparse matrix is not centred, and so stays sparse."""
    if not sparse.issparse(X):
        return zscores(X)
    sd, values = Moments.of(X).sd, X.data.astype(np.float64)
    csr.divide_columns(values, X.indices, np.where(sd > 0, sd, np.inf))
    return sparse.csr_array((values, X.indices, X.indptr), X.shape)
