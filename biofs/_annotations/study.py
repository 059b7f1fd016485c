"""The labelled samples that a recipe is fitted to."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd
from scipy import sparse

from biofs._annotations.labels import Label
from biofs._matrix import Array, Matrix, stored_values


@dataclass(frozen=True, eq=False)
class Study:
    X: Matrix
    """Values as measured, gaps included."""
    y: Array
    """Positions in ``classes``."""
    subjects: Array
    """Samples that share a number must never be parted by a fold."""
    obs: pd.DataFrame
    genes: Array
    name_order: Array
    """The columns in the order of their identifiers."""
    symbols: Array
    """Empty where unknown."""
    classes: tuple[Label, ...]
    reference: int

    @property
    def nbytes(self) -> int:
        return stored_values(self.X).nbytes + (self.X.indices.nbytes if sparse.issparse(self.X) else 0)

    def rows(self, rows: Array) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows], subjects=self.subjects[rows], obs=self.obs.iloc[rows])
