"""The design matrix of a test between classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import qr

from biofs._annotations.columns import require_column
from biofs._errors import BiofsError, listing
from biofs._matrix import Array, zscores

# Whole numbers under such a name tell groups apart; they do not measure anything.
_GROUPING_NAME = re.compile(
    r"batch|plate|patient|donor|subject|individual|participant|replicate"
    r"|(?<![a-z])(id|run|lane|site|cent(er|re)|pair|block|chip|cohort|study|family|litter|mouse|animal)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Design:
    y: Array
    """Class codes without holes, with 0 for the reference."""
    matrix: Array
    """Of full rank: the intercept, the covariates, and last a column for each class but the reference."""
    description: str
    """How each covariate was read."""

    @classmethod
    def of(cls, y: Array, reference: int, obs: pd.DataFrame | None, covariates: Sequence[str]) -> "Design":
        y = np.unique(np.where(y == reference, -1, y), return_inverse=True)[1]
        if not y.any():
            raise BiofsError(
                "The FDR filter needs at least two classes, but there is only one class. Check the labels."
            )
        terms = [_term(obs, name, len(y)) for name in covariates]
        nuisance = _independent(np.column_stack([np.ones(len(y)), *(columns for columns, _ in terms)]))
        matrix = np.column_stack([nuisance, _indicators(y)])
        if terms and _independent(matrix).shape[1] < matrix.shape[1]:
            raise BiofsError(
                f"The classes are confounded with the covariates {listing(covariates)}, so their effects cannot be "
                "told apart. Leave out any covariate whose groups each hold one class."
            )
        if matrix.shape[1] >= len(y):
            raise BiofsError(
                f"{len(y)} samples are too few to test with {matrix.shape[1]} classes and covariate terms. "
                "Use more samples or fewer covariates."
            )
        return cls(y, matrix, ", ".join(description for _, description in terms))

    @property
    def is_adjusted(self) -> bool:
        return bool(self.tested[0] > 1)

    @property
    def tested(self) -> Array:
        return np.arange(self.matrix.shape[1] - self.y.max(), self.matrix.shape[1])


def _term(obs: pd.DataFrame | None, name: str, n_samples: int) -> tuple[Array, str]:
    if obs is None or len(obs) != n_samples:
        raise BiofsError("covariates name columns of obs, a table with a row for each sample. Pass it to fit.")
    column = require_column(obs, name, "covariate")
    gaps = column.isna() | column.astype(str).str.strip().isin(["", "inf", "-inf"])
    if gaps.any():
        raise BiofsError(
            f"The covariate {name!r} is missing for {listing(obs.index[gaps])}. Fill it in, or drop these samples."
        )
    if column.dtype.kind in "iuf":
        values = column.to_numpy(np.float64)
        if (values % 1).any() or not _GROUPING_NAME.search(str(name)):
            return values, f"{name} (continuous)"
    # In the order of R's model.matrix, since edgeR's last digits depend on it.
    codes = pd.factorize(column, sort=True)[0]
    return _indicators(codes), f"{name} ({codes.max() + 1} groups)"


def _indicators(codes: Array) -> Array:
    return (codes[:, None] == np.arange(1, codes.max() + 1)).astype(np.float64)


def _independent(columns: Array) -> Array:
    """Keep the intercept, and drop what other columns imply, as patients nested in batches do."""
    if columns.shape[1] == 1:
        return columns
    triangle, order = qr(zscores(np.ascontiguousarray(columns[:, 1:])), mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > 1e-7)
    return columns[:, np.r_[0, 1 + np.sort(order[:rank])]]
