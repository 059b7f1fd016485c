"""Sample annotations, such as age or sex, as predictors beside the genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biofs._annotations.columns import require_column
from biofs._errors import BiofsError, listing
from biofs._matrix import Array

_MAX_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Covariate:
    """A number, or a category with one term for each level but the first. Gaps take the training mean."""

    name: str
    levels: list[str]
    """Empty for a number."""
    mean: Array
    sd: Array

    @classmethod
    def learn(cls, obs: pd.DataFrame, name: str) -> "Covariate":
        column = require_column(obs, name, "covariate")
        levels = [] if column.dtype.kind in "iufb" else sorted(_as_text(column).dropna().unique())
        if len(levels) > _MAX_LEVELS:
            raise BiofsError(
                f"The covariate {name!r} has {len(levels)} distinct texts, such as {listing(levels, 3)}. "
                f"Convert it to numbers, or merge it into at most {_MAX_LEVELS} categories."
            )
        if column.isna().all():
            raise BiofsError(f"The covariate {name!r} has no values. Fill it in, or leave it out.")
        terms = _terms(column, levels)
        sd = np.nanstd(terms, axis=0)
        return cls(name, levels, np.nanmean(terms, axis=0), np.where(sd > 0, sd, 1))

    def unknown_levels(self, obs: pd.DataFrame) -> list[str]:
        if not self.levels:
            return []
        return sorted(set(_as_text(require_column(obs, self.name, "covariate")).dropna()) - set(self.levels))


def covariate_zscores(covariates: Sequence[Covariate], obs: pd.DataFrame) -> Array:
    """Samples x terms."""
    parts = [(_terms(require_column(obs, c.name, "covariate"), c.levels) - c.mean) / c.sd for c in covariates]
    return np.nan_to_num(np.hstack([np.empty((len(obs), 0)), *parts]))


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("string").str.strip().replace("", pd.NA)


def _terms(column: pd.Series, levels: list[str]) -> Array:
    if levels:
        codes = pd.Index(levels).get_indexer(_as_text(column).fillna(""))[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(1, len(levels)))
    numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(np.float64)
    if (faulty := column.notna() & ~np.isfinite(numbers)).any():
        raise BiofsError(f"The covariate {column.name!r} must hold numbers, not {listing(column[faulty], 3)}.")
    return numbers.to_numpy()[:, None]
